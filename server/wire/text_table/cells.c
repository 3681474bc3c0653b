/* The lines, cells and numbers of a text table. */
#include "wire/text_table/cells.h"

#include "wire/number.h"

#include <string.h>
#include <strings.h>

#define TYPOGRAPHIC_MINUS "\xe2\x88\x92"

static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || c == '\0';
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

/* Most characters of a number, none of which can end a cell. */
static bool is_plain(char c)
{
    return c >= '-' && c <= '9';
}

static bool has_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static bool rest_is_empty(const char *at)
{
    return ends_line(at[strspn(at, SEPARATORS "\"")]);
}

enum line_kind line_classify(const char *line)
{
    /* What a spreadsheet writes for a failed formula. A row that starts so is bad, and must not pass for a comment. */
    static const char *const failures[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                           "#NUM!", "#NAME?",  "#NULL!",  "#ERROR!"};
    while (is_blank(*line)) line++;
    if (is_plain(*line)) return LINE_CONTENT;
    /* A spreadsheet saves a comment that holds a separator as one quoted cell. */
    if (line[0] == '"' && line[1] == '#' && rest_is_empty(line + 1 + strcspn(line + 1, "\"\r\n"))) line++;
    if (*line != '#') return rest_is_empty(line) ? LINE_EMPTY : LINE_CONTENT;
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (has_prefix(line, failures[i])) return LINE_CONTENT;
    return LINE_COMMENT;
}

const char *line_end(const char *line)
{
    return line + strcspn(line, "\r\n");
}

const char *line_next(const char *line)
{
    line = line_end(line);
    if (*line == '\r') line++;
    return *line == '\n' ? line + 1 : line;
}

size_t line_number(const char *text, const char *at)
{
    size_t number = 1;
    for (; line_end(text) < at; text = line_next(text)) number++;
    return number;
}

struct text_cell cell_trim(struct text_cell cell)
{
    while (cell.text < cell.end && is_blank(*cell.text)) cell.text++;
    while (cell.text < cell.end && is_blank(cell.end[-1])) cell.end--;
    return cell;
}

bool cell_equals(struct text_cell one, struct text_cell other)
{
    return cell_length(one) == cell_length(other) && strncasecmp(one.text, other.text, cell_length(one)) == 0;
}

bool cell_is_among(struct text_cell cell, const char *words)
{
    struct text_cell singular = cell;
    if (cell.text < cell.end && (cell.end[-1] == 's' || cell.end[-1] == 'S')) singular.end--;
    struct cell_walk walk = {.at = words, .separator = BLANK_RUNS};
    for (struct text_cell word; cell_next(&walk, &word);)
        if (cell_equals(cell, word) || cell_equals(singular, word)) return true;
    return false;
}

struct text_cell word_at(const char *text)
{
    const char *end = text;
    while ((*end >= 'a' && *end <= 'z') || (*end >= 'A' && *end <= 'Z') || (unsigned char)*end >= 0x80) end++;
    return (struct text_cell){text, end};
}

/* A comment may follow the cells, after a blank. Without the space behind it, # is text, as in "ball #3". */
static bool ends_row(const char *at, const char *cell_start)
{
    return ends_line(*at) || (*at == '#' && at[1] == ' ' && at > cell_start && is_blank(at[-1]));
}

static bool separates(const struct cell_walk *walk, char c)
{
    return c == walk->separator || (walk->separator == BLANK_RUNS && c == '\t');
}

static const char *skip_padding(const struct cell_walk *walk, const char *at)
{
    while (*at == ' ' || (*at == '\t' && walk->separator != '\t')) at++;
    return at;
}

/* The quote that closes the cell which `opening` starts. NULL if there is none, and the opening one is then text. */
static const char *closing_quote(const struct cell_walk *walk, const char *opening)
{
    const char *quote = strchr(opening + 1, '"');
    while (quote && quote[1] == '"') quote = strchr(quote + 2, '"');
    if (!quote) return NULL;
    const char *after = skip_padding(walk, quote + 1);
    return separates(walk, quote[1]) || separates(walk, *after) || ends_row(after, quote) ? quote : NULL;
}

bool cell_next(struct cell_walk *walk, struct text_cell *cell)
{
    if (walk->done) return false;
    const char *text = skip_padding(walk, walk->at);
    const char *quote = *text == '"' ? closing_quote(walk, text) : NULL;
    const char *end = quote ? quote + 1 : text;
    while (is_plain(*end) || (!separates(walk, *end) && !ends_row(end, walk->at))) end++;

    const char *after = skip_padding(walk, end);
    walk->done = ends_row(after, walk->at);
    walk->at = walk->done || walk->separator == BLANK_RUNS ? after : after + 1;

    *cell = cell_trim(quote ? (struct text_cell){text + 1, quote} : (struct text_cell){text, end});
    return true;
}

bool cell_starts_as_number(struct text_cell cell)
{
    return strchr("0123456789+-.", *cell.text) || has_prefix(cell.text, TYPOGRAPHIC_MINUS);
}

static bool parse_plain(struct cell_number *number)
{
    struct text_cell plain = number->plain;
    return plain.text < plain.end && number_parse(plain.text, plain.end, &number->value) == plain.end;
}

static void respell(struct text_cell cell, struct cell_number *number)
{
    char *out = number->respelt;
    if (has_prefix(cell.text, TYPOGRAPHIC_MINUS)) {
        *out++ = '-';
        cell.text += strlen(TYPOGRAPHIC_MINUS);
    }
    for (const char *c = cell.text; c < cell.end; c++, out++) {
        *out = *c == 'd' || *c == 'D' ? 'e' : *c;
        if (*c == ',' && is_digit(c[1])) {
            *out = '.';
            number->decimal_comma = true;
        }
    }
    *out = '\0';
    number->plain = (struct text_cell){number->respelt, out};
}

bool cell_read_number(struct text_cell cell, struct cell_number *number)
{
    if (cell.end - cell.text > 1 && *cell.text == '+' && strchr("0123456789.,", cell.text[1])) cell.text++;
    number->plain = cell;
    number->decimal_comma = false;
    if (parse_plain(number)) return true;
    if (cell.end - cell.text >= CELL_NUMBER_SIZE) return false;
    respell(cell, number);
    return parse_plain(number);
}
