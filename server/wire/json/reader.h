/* A strict pull reader of JSON. The caller asks for the value that it expects next, so nothing is built that the
 * request does not need, and an error can name its place, such as rays[3].direction.
 *
 * The first failure sticks: later calls return zeros and loops end, so a caller may check `failed` once, at the end. */
#pragma once

#include "base/block.h"
#include "wire/json/token.h"
#include "wire/text.h"
#include "wire/values.h"

#define READER_DEPTH 6

struct reader {
    const char *start, *at, *end; /* A NUL follows, at `end` or later. */
    bool bare;                    /* The value of a URL parameter: strings have no quotes and lists no brackets. */
    bool failed;
    const char *root; /* What an error calls the whole text. */
    struct error *err;
    size_t depth;
    struct level {
        const char *key; /* Of the member that is being read; NULL in a list. */
        size_t count;    /* Members or items begun. */
        uint64_t seen;   /* Keys. */
    } levels[READER_DEPTH];
};

void reader_open(struct reader *reader, const char *root, const char *text, const char *end, struct error *err);
void reader_open_parameter(struct reader *reader, const char *name, const char *value, struct error *err);

/* Requires the end of the text, and returns whether all went well. */
bool reader_finish(struct reader *reader);

/* Fails with a sentence that starts with the place of the current value, or of the container that just ended. */
void reader_fail(struct reader *reader, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Enters an object. Each reader_next_key gives the index of a member's key, whose value the caller must then read, or
 * leaves the object and gives -1. An unknown or repeated key fails. */
void reader_enter_object(struct reader *reader);
int reader_next_key(struct reader *reader, struct names keys);

/* The two halves of reader_next_key, for an object with keys of the user's choice. `name` must last until the member's
 * value has been read. */
bool reader_next_name(struct reader *reader, char name[JSON_NAME_SIZE]);
int reader_find_key(struct reader *reader, struct names keys, const char *name);

/* As reader_enter_object and reader_next_key, for a list. */
void reader_enter_list(struct reader *reader);
bool reader_next_item(struct reader *reader);

double reader_number(struct reader *reader, const struct quantity *quantity);

/* For whole quantities from 0 up that a double may not hold exactly. */
uint64_t reader_unsigned(struct reader *reader, const struct quantity *quantity);

/* Whether the next value begins as a number does. */
bool reader_at_number(struct reader *reader);

bool reader_boolean(struct reader *reader);

/* The index of the name that the next string spells. */
int reader_choice(struct reader *reader, struct names choices);

/* The next string, cut to fit. */
void reader_name(struct reader *reader, char name[JSON_NAME_SIZE]);

/* The text of a URL parameter that has a syntax of its own. */
const char *reader_rest(struct reader *reader);

/* Passes over any one value. */
void reader_skip(struct reader *reader);

/* Reads a short list of reals. */
void reader_row(struct reader *reader, const struct row_type *type, double *row);

/* Takes JSON's null, if that comes next. */
bool reader_null(struct reader *reader);

/* Reads a list of rows into the arena. */
struct column reader_column(struct reader *reader, const struct row_type *type, struct arena *arena);

/* Room for the items of the list that comes next, so that its column is allocated once. Every complete item lies
 * before `stop`, has a `mark`, and takes `shortest` bytes or more. One more is allowed for an incomplete item. */
size_t reader_list_capacity(const struct reader *reader, char mark, char stop, size_t shortest);

/* arena_alloc, whose failure is the reader's too. */
void *reader_alloc(struct reader *reader, struct arena *arena, size_t size);
