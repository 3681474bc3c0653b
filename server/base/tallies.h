/* The results of paths that are counted for each sphere or each pair: named arrays of integers, with no row for a
 * probe. */
#pragma once

#include "base/query.h"

struct tally_array {
    const char *name;
    const int64_t *values;
    size_t rank, shape[2]; /* A missing axis has length 1. */
};

static inline bool query_has_tallies(const struct query *query)
{
    return query->options.per != PER_RAY;
}

/* The rows of the matrix of pairs, or else the set's spheres. */
static inline size_t tallied_spheres(const struct query *query, size_t sphere_count)
{
    return query->options.per == PER_PAIR ? query->probes.count / query->probes.source.samples : sphere_count;
}

/* Fills in the arrays that the query gives, and returns their number. */
size_t tallies_list(const struct query *query, const struct results *results, struct tally_array arrays[NUM_TALLIES]);

/* Makes the arrays, with no pairs yet. For a query without probes they are the answer. */
bool tallies_open(const struct query *query, size_t sphere_count, struct results *results, struct error *err);

/* Makes room for `capacity` pairs, and keeps what the arrays hold. */
bool tallies_reserve(const struct query *query, struct results *results, size_t capacity, struct error *err);

/* Makes one of the source's pairs, the last so far, which are two rising runs with the second beginning at `middle`. */
bool tallies_merge_pairs(struct results *results, size_t source, size_t middle, struct error *err);
