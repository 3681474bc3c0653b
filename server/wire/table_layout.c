/* Finds the table in a text. The danger is a silent misreading: a damaged first row taken for a title, or a header
 * with other names taken for one, so that its diameters are read as radii. A line that may be either is refused. */
#include "wire/table_layout.h"

#include <ctype.h>
#include <string.h>

#define MOST_LINES_ABOVE 10000
#define HEADER_REACH 50 /* How many lines below a doubtful one a header may still turn it into a title. */

static const char separators[] = {';', '\t', ',', BLANK_RUNS};

/* A line's cells by one separator. Empty ones and those in skipped columns are not counted. */
struct census {
    char separator;
    size_t numbers, words;
    bool fits; /* It has as many cells as a row. */
    bool good; /* It fits, and every column that is read has a number. */
};

static struct census take_census(const struct table_columns *columns, const char *line, char separator)
{
    struct table_row row;
    struct cell_number number;
    struct census census = {.separator = separator, .fits = table_row_split(columns, line, separator, &row)};
    struct cell_walk walk = {.at = line, .separator = separator};
    size_t index = 0, picked = 0;
    for (struct cell cell; cell_next(&walk, &cell); index++) {
        bool is_picked = picked < columns->pick_count && columns->picks[picked].index == index;
        picked += is_picked;
        if (cell.text == cell.end || (!is_picked && index < columns->most)) continue;
        if (cell_read_number(cell, &number))
            census.numbers++;
        else
            census.words++;
    }
    census.good = census.fits && census.numbers == columns->pick_count;
    return census;
}

/* By the first separator that makes the line a good row, or else the one that finds most numbers in it. */
static struct census best_census(const struct table_columns *columns, const char *line)
{
    struct census best = {0};
    for (size_t i = 0; i < COUNT_OF(separators) && !best.good; i++) {
        struct census census = take_census(columns, line, separators[i]);
        bool better = census.numbers != best.numbers ? census.numbers > best.numbers : census.fits > best.fits;
        if (i == 0 || census.good || better) best = census;
    }
    return best;
}

/* "1,2,3" and "1,NA,NA,4" do; "Packed bed, run 3" and "Step 100 time 0.5" do not. */
static bool resembles_row(struct census census)
{
    return (census.numbers >= 3 && census.numbers > census.words) ||
           (census.numbers >= 2 && census.fits && census.separator != BLANK_RUNS);
}

/* Where names would start: past a comment's mark, and past a label in it such as "Columns: ". */
static const char *names_start(const char *line)
{
    if (line_classify(line) != LINE_COMMENT) return line;
    line += strspn(line, "# \t");
    const char *colon = line + strcspn(line, ":,;\r\n");
    return colon[0] == ':' && colon[1] == ' ' ? colon + 2 : line;
}

/* Reads the line as names, by the separator that finds most, and returns where they end. */
static const char *read_names(const char *line, struct table_columns *best)
{
    const char *end = NULL;
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        struct cell_walk walk = {.at = names_start(line), .separator = separators[i]};
        struct table_columns columns;
        table_columns_read(&walk, &columns);
        if (end && (table_columns_suffice(best) || columns.pick_count <= best->pick_count)) continue;
        *best = columns;
        end = walk.at;
    }
    return end;
}

static bool has_letter(const char *line, char letter)
{
    size_t length = (size_t)(line_end(line) - line);
    return memchr(line, letter, length) || memchr(line, toupper(letter), length);
}

/* Above four unnamed columns, "x y z d", "a,b,c,d" and "xc yc zc size" do; "Bed of glass beads" does not. */
static bool resembles_header(const struct table_layout *layout, const char *line, const struct table_columns *names)
{
    if (names->pick_count >= 2) return true;
    bool suggestive = names->pick_count || (has_letter(line, 'x') && has_letter(line, 'y') && has_letter(line, 'z'));
    for (size_t i = 0; i < COUNT_OF(separators); i++) {
        struct census census = take_census(&layout->columns, names_start(line), separators[i]);
        bool delimited = separators[i] != BLANK_RUNS && line_classify(line) == LINE_CONTENT;
        if (census.fits && census.words == layout->columns.pick_count && (delimited || suggestive)) return true;
    }
    return false;
}

/* What the lines above the first good row have shown so far. */
struct search {
    const char *stray; /* The first line that must be a row, unless a header follows it. */
    size_t lines_since_stray;
    const char *false_header; /* The last line that resembles a header but lacks a name. */
    bool plain_header;        /* There is a header, and it is not a comment. */
    size_t content_lines;     /* So far, the header too unless it is a comment. */
};

/* Returns where the header ends, or NULL if the line is not one. A comment does not replace a plain header. */
static const char *try_header(struct table_layout *layout, struct search *search, const char *line)
{
    bool comment = line_classify(line) == LINE_COMMENT;
    if (layout->named_in_url || (comment && search->plain_header)) return NULL;
    struct table_columns names;
    const char *end = read_names(line, &names);
    if (!table_columns_suffice(&names)) {
        if (!layout->header && !search->stray && resembles_header(layout, line, &names)) search->false_header = line;
        return NULL;
    }
    layout->columns = names;
    layout->header = line;
    *search = (struct search){.plain_header = !comment, .content_lines = search->content_lines + !comment};
    layout->title_lines = search->content_lines - !comment;
    return comment ? line : end;
}

/* Returns whether the line is a good row, which ends the search. */
static bool try_row(struct table_layout *layout, struct search *search, const char *line)
{
    struct census census = best_census(&layout->columns, line);
    search->content_lines++;
    if (search->stray) {
        search->lines_since_stray++;
    } else if (census.good || layout->header || resembles_row(census)) {
        search->stray = line;
        layout->separator = census.separator;
    } else {
        layout->title_lines++;
    }
    return census.good;
}

/* Returns the line at which the search stopped. */
static const char *search_lines(const char *line, struct table_layout *layout, struct search *search)
{
    for (size_t looked_at = 0; *line && looked_at < MOST_LINES_ABOVE; line = line_next(line)) {
        enum line_kind kind = line_classify(line);
        if (kind == LINE_EMPTY) continue;
        looked_at++;
        const char *header_end = try_header(layout, search, line);
        if (header_end)
            line = header_end;
        else if (kind == LINE_CONTENT && (try_row(layout, search, line) || search->lines_since_stray == HEADER_REACH))
            break;
    }
    return line;
}

static bool refuse_false_header(const char *text, const char *line, struct error *err)
{
    struct table_columns names;
    read_names(line, &names);
    return fail(err, ERROR_BAD_INPUT, "line %zu, %s, looks like a header but has no column %s; rename one, or %s",
                line_number(text, line), text_quote(line, line_end(line)).text, table_columns_missing(&names).text,
                COLUMNS_HINT);
}

bool table_layout_find(const char *text, const char *names, struct table_layout *layout, struct error *err)
{
    *layout = (struct table_layout){.named_in_url = names};
    if (!table_columns_from_parameter(names ? names : "x,y,z,r", &layout->columns, err)) return false;
    struct search search = {0};
    const char *stop = search_lines(text, layout, &search);
    layout->first_row = search.stray ? search.stray : stop;

    if (*text && !*line_end(text) && !search.stray && strpbrk(text, "0123456789"))
        return fail(err, ERROR_BAD_INPUT, "the table has no row of numbers" ONE_LINE_HINT);
    if (!*text) return fail(err, ERROR_BAD_INPUT, "the body is empty; a table needs at least its header");
    if (search.false_header) return refuse_false_header(text, search.false_header, err);
    if (!search.stray && (*stop || !layout->header))
        return fail(err, ERROR_BAD_INPUT,
                    "lines 1 to %zu have no row of numbers; give the table a header with x, y, z and r, or %s",
                    line_number(text, stop - 1), COLUMNS_HINT);
    struct cell repeated = layout->columns.repeated;
    if (repeated.text)
        return fail(err, ERROR_BAD_INPUT, "line %zu: the column %s repeats an earlier one; to choose between them, %s",
                    line_number(text, layout->header), text_quote(repeated.text, repeated.end).text, COLUMNS_HINT);

    /* Where every cell is a number, tabs and spaces may mix. */
    if (layout->separator == '\t' && layout->columns.pick_count == layout->columns.most) layout->separator = BLANK_RUNS;
    return true;
}
