/* Walks the named parts of a request: its URL parameters, and then the top-level keys of a JSON body. */
#pragma once

#include "wire/json/reader.h"
#include "wire/wire.h"

/* The caller fills in the first four members and zeroes the rest. */
struct request_walk {
    const struct wire_request *request;
    const char *const *names;
    uint64_t in_url, in_json; /* The names that each may hold. */

    uint64_t given; /* The names met so far. */
    size_t steps;
    struct reader reader;
};

/* The index of the next name, whose value the caller must then take from `reader`. At the end, or when `reader` has
 * failed, -1. */
int request_next(struct request_walk *walk, struct error *err);

/* Refuses a body that is a table, which only PUT takes. */
bool request_refuse_table(const struct wire_request *request, struct error *err);

/* Refuses a column that was given, unless it has an entry for each of `count` things. */
bool request_check_length(struct column column, const char *name, size_t count, const char *things, struct error *err);
