/* The shapes and the memory of tallies. */
#include "base/tallies.h"

#include <string.h>

static const char *const tally_names[NUM_TALLIES] = {"absorbed", "offsets",    "row",   "count",
                                                     "escaped",  "unfinished", "buried"};

static bool has_tally(const struct query *query, enum tally_kind kind)
{
    return kind >= TALLY_ESCAPED || (kind == TALLY_ABSORBED) == (query->options.per == PER_SPHERE);
}

static struct tally_array array_of(const struct query *query, const struct results *results, enum tally_kind kind)
{
    struct tally_array array = {tally_names[kind], results->tallies[kind], 1, {results->tallied_spheres, 1}};
    if (kind == TALLY_OFFSETS) array.shape[0]++;
    if (kind == TALLY_ROW || kind == TALLY_COUNT) array.shape[0] = results->pair_count;
    if (kind < TALLY_ESCAPED || query->options.per == PER_PAIR) return array;
    return kind == TALLY_ESCAPED ? (struct tally_array){array.name, array.values, 2, {3, 2}}
                                 : (struct tally_array){array.name, array.values, 1, {1, 1}};
}

size_t tallies_list(const struct query *query, const struct results *results, struct tally_array arrays[NUM_TALLIES])
{
    size_t count = 0;
    for (enum tally_kind kind = 0; kind < NUM_TALLIES && query_has_tallies(query); kind++)
        if (has_tally(query, kind)) arrays[count++] = array_of(query, results, kind);
    return count;
}

bool tallies_reserve(const struct query *query, struct results *results, size_t capacity, struct error *err)
{
    struct results next = *results;
    next.memory.newest = NULL;
    next.capacity = capacity;
    bool ok = true;
    for (enum tally_kind kind = 0; kind < NUM_TALLIES && ok; kind++) {
        if (!has_tally(query, kind)) continue;
        struct tally_array old = array_of(query, results, kind);
        size_t size = old.shape[0] * old.shape[1] * sizeof(int64_t);
        size_t room = kind == TALLY_ROW || kind == TALLY_COUNT ? capacity * sizeof(int64_t) : size;
        ok = (next.tallies[kind] = arena_alloc(&next.memory, room, err));
        if (ok && old.values) memcpy(next.tallies[kind], old.values, size);
        if (ok && !old.values && !query->probes.count) memset(next.tallies[kind], 0, size);
        if (ok) block_prefault(next.tallies[kind], room);
    }
    arena_release(ok ? &results->memory : &next.memory);
    if (ok) *results = next;
    return ok;
}

bool tallies_open(const struct query *query, size_t sphere_count, struct results *results, struct error *err)
{
    results->tallied_spheres = tallied_spheres(query, sphere_count);
    if (!tallies_reserve(query, results, 0, err)) return false;
    if (query->options.per == PER_PAIR) results->tallies[TALLY_OFFSETS][0] = 0;
    return true;
}

bool tallies_merge_pairs(struct results *results, size_t source, size_t middle, struct error *err)
{
    int64_t *rows = results->tallies[TALLY_ROW], *counts = results->tallies[TALLY_COUNT];
    size_t to = (size_t)results->tallies[TALLY_OFFSETS][source], length = middle - to, end = results->pair_count;
    int64_t *old_rows = block_new(2 * length * sizeof *old_rows, err);
    if (!old_rows) return false;
    int64_t *old_counts = mempcpy(old_rows, rows + to, length * sizeof *rows);
    memcpy(old_counts, counts + to, length * sizeof *counts);

    for (size_t old = 0, added = middle; old < length || added < end; to++) {
        int64_t row = MIN(old < length ? old_rows[old] : INT64_MAX, added < end ? rows[added] : INT64_MAX), count = 0;
        if (old < length && old_rows[old] == row) count += old_counts[old++];
        if (added < end && rows[added] == row) count += counts[added++];
        rows[to] = row;
        counts[to] = count;
    }
    block_free(old_rows);
    results->pair_count = to;
    results->tallies[TALLY_OFFSETS][source + 1] = (int64_t)to;
    return true;
}
