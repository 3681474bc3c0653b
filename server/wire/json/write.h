/* The frame of a JSON reply that is printed a short step at a time. Names need no escaping, and the engine gives only
 * finite reals, but for the infinite `depth`, which is null. */
#pragma once

#include "wire/wire.h"

#include <string.h>

#define LONGEST_STEP 1024 /* A reply's head, or one hit with every field. */
#define LONGEST_NUMBER 25 /* "-2.2250738585072014e-308" and a comma. */

/* Appends a string literal. */
#define PUT(out, literal) ((char *)mempcpy(out, literal, sizeof(literal) - 1))

/* The first member of each kind of reply's own record. */
struct wire_stream {
    /* Prints the next step and returns its end. NULL after the last. */
    char *(*step)(struct wire_stream *stream, char *out);
    size_t bound;

    /* What has been printed but not yet read: the head, or a step that might not have fitted the reader's buffer. */
    const char *held, *held_end;
    char spare[LONGEST_STEP];
};

/* Prints the members with which every reply starts, and returns their end. The caller may add more, and fills in
 * `held_end`, `step` and `bound`. */
char *wire_stream_begin(struct wire_stream *stream, const char *set, uint64_t version);

/* Likewise, with all that the reply to a query has before its results. */
char *json_begin_results(struct wire_stream *stream, const struct reply_head *head, const struct results *results);

/* wire_results_json, for a query with tallies. */
struct wire_stream *json_tallies(const struct reply_head *head, const struct query *query,
                                 const struct results *results, struct arena *arena, struct error *err);

static inline char *print_key(char *out, const char *key)
{
    *out++ = '"';
    out = stpcpy(out, key);
    return PUT(out, "\":");
}

#define TIMING_TEXT_SIZE 256

/* Prints the object `timing_ms`, which binary replies carry too, with no NUL, and returns its end. */
char *json_print_timing(char *out, const struct query_timing *timing);
