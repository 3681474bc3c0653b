/* The pull reader of JSON and of URL parameters. */
#include "wire/json/reader.h"

#include "wire/json/token.h"
#include "wire/number.h"

#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define END_OF_TEXT (-1)

void reader_open(struct reader *reader, const char *root, const char *text, const char *end, struct error *err)
{
    *reader = (struct reader){.start = text, .at = text, .end = end, .root = root, .err = err};
}

void reader_open_parameter(struct reader *reader, const char *name, const char *value, struct error *err)
{
    reader_open(reader, name, value, value + strlen(value), err);
    reader->bare = true;
    reader->levels[reader->depth++].key = name;
}

/* The next byte after any blanks. */
static inline int peek(struct reader *reader)
{
    reader->at = json_skip_blanks(reader->at, reader->end);
    return reader->at < reader->end ? (unsigned char)*reader->at : END_OF_TEXT;
}

static inline bool take(struct reader *reader, char c)
{
    if (peek(reader) != c) return false;
    reader->at++;
    return true;
}

/* Where the token ends that starts at the reading position, even a malformed one. */
static const char *token_end(const struct reader *reader)
{
    const char *stop = reader->at + strcspn(reader->at, reader->bare ? "," : ",:[]{} \t\r\n");
    return MIN(stop, reader->end);
}

/* What stands at the reading position, for an error. */
static struct phrase found(struct reader *reader)
{
    char name[JSON_NAME_SIZE];
    int next = peek(reader);
    if (reader->bare) return text_quote(reader->at, token_end(reader));
    if (next == END_OF_TEXT) return (struct phrase){"the end of the text"};
    if (next == '[') return (struct phrase){"a list"};
    if (next == '{') return (struct phrase){"an object"};

    const char *stop = json_string_end(reader->at, reader->end, name);
    if (!stop) stop = token_end(reader);
    return stop > reader->at ? text_excerpt(reader->at, stop) : text_quote(reader->at, reader->at + 1);
}

static struct phrase place(const struct reader *reader)
{
    struct phrase path = {""};
    for (size_t i = 0; i < reader->depth; i++) {
        const struct level *level = &reader->levels[i];
        size_t used = strlen(path.text), room = sizeof path.text - used;
        if (level->key)
            snprintf(path.text + used, room, "%s%s", i ? "." : "", level->key);
        else
            snprintf(path.text + used, room, "[%zu]", level->count - 1);
    }
    if (!reader->depth) snprintf(path.text, sizeof path.text, "%s", reader->root);
    text_mend(path.text); /* A long key is cut, perhaps inside a character. */
    return path;
}

void reader_fail(struct reader *reader, const char *format, ...)
{
    if (reader->failed) return;
    char complaint[sizeof reader->err->detail];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(complaint, sizeof complaint, format, arguments);
    va_end(arguments);
    error_set(reader->err, ERROR_BAD_INPUT, "%s %s", place(reader).text, complaint);
    reader->failed = true;
}

static void fail_value(struct reader *reader, const char *wanted)
{
    reader_fail(reader, "must be %s, not %s", wanted, found(reader).text);
}

static void fail_syntax(struct reader *reader, const char *wanted)
{
    struct phrase culprit = found(reader);
    size_t line = 1, column = 1;
    for (const char *c = reader->start; c < reader->at; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + 1;
    }
    reader_fail(reader, "is not valid JSON: line %zu, column %zu needs %s, not %s", line, column, wanted, culprit.text);
}

bool reader_finish(struct reader *reader)
{
    if (reader->failed || peek(reader) == END_OF_TEXT) return !reader->failed;
    if (reader->bare)
        reader_fail(reader, "takes one value, not %s", text_quote(reader->start, reader->end).text);
    else
        fail_syntax(reader, "the end of the text");
    return false;
}

static void enter(struct reader *reader)
{
    if (reader->failed) return;
    assert(reader->depth < READER_DEPTH); /* The callers' nesting, not the text's. */
    reader->levels[reader->depth++] = (struct level){0};
}

/* Steps to the next member or item of the innermost container, or else leaves it. */
static inline bool advance(struct reader *reader, char closer)
{
    if (reader->failed) return false;
    bool closed = reader->bare ? peek(reader) == END_OF_TEXT : take(reader, closer);
    if (!closed && (reader->levels[reader->depth - 1].count++ == 0 || take(reader, ','))) return true;
    reader->depth--;
    if (!closed) fail_syntax(reader, closer == ']' ? "a comma or ]" : "a comma or }");
    return false;
}

void reader_enter_object(struct reader *reader)
{
    if (!take(reader, '{')) fail_value(reader, "an object");
    enter(reader);
}

/* Takes a string, if one comes next. One that can be no name stays as it was written, for an error to show. */
static bool take_string(struct reader *reader, char name[JSON_NAME_SIZE])
{
    peek(reader);
    const char *stop = json_string_end(reader->at, reader->end, name);
    if (!stop) return false;
    if (strchr(name, NOT_IN_A_NAME))
        snprintf(name, JSON_NAME_SIZE, "%.*s", (int)MIN(stop - reader->at - 2, JSON_NAME_SIZE), reader->at + 1);
    reader->at = stop;
    return true;
}

bool reader_next_name(struct reader *reader, char name[JSON_NAME_SIZE])
{
    if (!advance(reader, '}')) return false;
    struct level *level = &reader->levels[--reader->depth]; /* Until the key is known, errors name the object. */
    if (!take_string(reader, name))
        fail_syntax(reader, "a key in double quotes");
    else if (!take(reader, ':'))
        fail_syntax(reader, "a colon");
    level->key = name;
    reader->depth++;
    return !reader->failed;
}

int reader_find_key(struct reader *reader, struct names keys, const char *name)
{
    struct level *level = &reader->levels[--reader->depth];
    int key = names_find(keys, name);
    if (key < 0)
        reader_fail(reader, "has the unknown key %s; it takes %s", text_quote(name, strchr(name, '\0')).text,
                    names_list(keys).text);
    else if (level->seen & BIT(key))
        reader_fail(reader, "has the key \"%s\" twice", name);
    if (key < 0 || reader->failed) return -1;

    level->key = keys.table[key];
    level->seen |= BIT(key);
    reader->depth++;
    return key;
}

int reader_next_key(struct reader *reader, struct names keys)
{
    char name[JSON_NAME_SIZE];
    return reader_next_name(reader, name) ? reader_find_key(reader, keys, name) : -1;
}

void reader_enter_list(struct reader *reader)
{
    if (!reader->bare && !take(reader, '[')) fail_value(reader, "a list");
    enter(reader);
}

bool reader_next_item(struct reader *reader)
{
    return advance(reader, ']');
}

/* Whether a URL's number, which was read up to `stop`, is all of its item. */
static bool ends_bare_item(const struct reader *reader, const char *stop)
{
    return stop > reader->at && json_skip_blanks(stop, reader->end) == token_end(reader);
}

double reader_number(struct reader *reader, const struct quantity *quantity)
{
    if (reader->failed) return 0;
    peek(reader);
    double value = 0;
    const char *stop = number_parse(reader->at, reader->end, &value);
    bool well_formed = reader->bare ? ends_bare_item(reader, stop) : json_starts_number(reader->at, reader->end);
    if (!well_formed || !quantity_admits_text(quantity, value, reader->at, stop)) {
        fail_value(reader, quantity->wording);
        return 0;
    }
    reader->at = stop;
    return value;
}

bool reader_at_number(struct reader *reader)
{
    int first = peek(reader);
    return is_digit(first) || first == '-' || first == '+' || first == '.';
}

uint64_t reader_unsigned(struct reader *reader, const struct quantity *quantity)
{
    peek(reader);
    const char *text = reader->at;
    uint64_t value = 0;
    reader_number(reader, quantity);
    if (!reader->failed) number_is_whole(text, reader->at, &value);
    return value;
}

static int read_name(struct reader *reader, struct names choices, bool quoted)
{
    char name[JSON_NAME_SIZE];
    peek(reader);
    const char *stop = quoted ? json_string_end(reader->at, reader->end, name) : token_end(reader);
    if (!quoted) snprintf(name, sizeof name, "%.*s", (int)MIN(stop - reader->at, JSON_NAME_SIZE), reader->at);
    int choice = stop ? names_find(choices, name) : -1;
    if (choice < 0) {
        fail_value(reader, names_list(choices).text);
        return 0;
    }
    reader->at = stop;
    return choice;
}

bool reader_boolean(struct reader *reader)
{
    static const char *const literals[] = {"true", "false"};
    return read_name(reader, ALL_NAMES(literals), false) == 0;
}

int reader_choice(struct reader *reader, struct names choices)
{
    if (!reader->bare && peek(reader) != '"') fail_value(reader, "a string");
    return read_name(reader, choices, !reader->bare);
}

void reader_name(struct reader *reader, char name[JSON_NAME_SIZE])
{
    name[0] = '\0';
    if (!reader->bare) {
        if (!take_string(reader, name)) fail_value(reader, "a string");
        return;
    }
    peek(reader);
    const char *stop = token_end(reader);
    snprintf(name, JSON_NAME_SIZE, "%.*s", (int)MIN(stop - reader->at, JSON_NAME_SIZE), reader->at);
    reader->at = stop;
}

const char *reader_rest(struct reader *reader)
{
    const char *rest = reader->at;
    reader->at = reader->end;
    return rest;
}

void reader_skip(struct reader *reader)
{
    const char *stop = json_value_end(reader->at, reader->end);
    if (stop)
        reader->at = stop;
    else
        reader_fail(reader, "is not valid JSON");
}

void reader_row(struct reader *reader, const struct row_type *type, double *row)
{
    if (!reader->bare && !take(reader, '['))
        reader_fail(reader, "must be a list [%s], not %s", type->part_names, found(reader).text);
    enter(reader);
    size_t count = 0;
    for (; reader_next_item(reader); count++) {
        bool surplus = count >= type->width;
        double value = reader_number(reader, surplus ? &any_real : type->parts[count]);
        if (!surplus) row[count] = value;
    }
    if (count != type->width)
        reader_fail(reader, "must have %zu numbers (%s), not %zu", type->width, type->part_names, count);
    else if (type->nonzero && vector_is_zero(row))
        reader_fail(reader, "has length zero");
}

bool reader_null(struct reader *reader)
{
    bool is_null = !reader->bare && peek(reader) == 'n';
    if (is_null) reader_skip(reader);
    return is_null;
}

size_t reader_list_capacity(const struct reader *reader, char mark, char stop, size_t shortest)
{
    const char *end = memchr(reader->at, stop, (size_t)(reader->end - reader->at));
    if (!end) end = reader->end;
    size_t most = (size_t)(end - reader->at) / shortest, count = 0;
    for (const char *c = reader->at; count < most && (c = memchr(c, mark, (size_t)(end - c))); c++) count++;
    return count + 1;
}

void *reader_alloc(struct reader *reader, struct arena *arena, size_t size)
{
    void *memory = reader->failed ? NULL : arena_alloc(arena, size, reader->err);
    reader->failed = !memory;
    return memory;
}

struct column reader_column(struct reader *reader, const struct row_type *type, struct arena *arena)
{
    /* Numbers have no quotes, so the next key ends them. The shortest items are "0," and, say, "[0,0,0],". */
    bool flat = type->width == 1;
    size_t capacity = reader_list_capacity(reader, flat ? ',' : '[', '"', flat ? 2 : 2 * type->width + 2);
    void *data = reader_alloc(reader, arena, capacity * row_size(type));

    size_t count = 0;
    for (reader_enter_list(reader); reader_next_item(reader); count++) {
        if (flat)
            element_store(type->element, data, count, reader_number(reader, type->parts[0]));
        else
            reader_row(reader, type, (double *)data + count * type->width);
        if (reader->failed) error_set_index(reader->err, count);
    }
    return (struct column){.data = data, .count = count};
}
