/* The memory of a query's answers: each tensor in one piece, so that it can be sent or lent where it lies. */
#include "base/tallies.h"

#include <string.h>

uint64_t results_size(const struct query *query, const struct results *results)
{
    size_t integers = mode_has_lists(query->options.mode) ? query->probes.count : 0;
    struct tally_array tallies[NUM_TALLIES];
    for (size_t i = tallies_list(query, results, tallies); i-- > 0;)
        integers += tallies[i].shape[0] * tallies[i].shape[1];
    return results_rows(query, results) * fields_size(&query->options) + integers * sizeof(int64_t);
}

/* A block of `size` bytes that starts with the first `kept` of `old`. */
static void *enlarged(struct arena *arena, const void *old, size_t kept, size_t size, struct error *err)
{
    void *block = arena_alloc(arena, size, err);
    return block && old ? memcpy(block, old, kept) : block;
}

bool results_reserve(const struct query *query, struct results *results, size_t answered, size_t capacity,
                     bool with_offsets, struct error *err)
{
    struct results next = *results;
    next.memory.newest = NULL;
    next.capacity = capacity;
    bool ok = true;
    if (with_offsets)
        ok = (next.offsets = enlarged(&next.memory, results->offsets, (answered + 1) * sizeof(int64_t),
                                      (query->probes.count + 1) * sizeof(int64_t), err));
    EACH_FIELD (field, query->options.fields) {
        size_t size = shape_of(&query->options, field).size;
        ok = ok && (next.columns[field] = enlarged(&next.memory, results->columns[field], results->hit_count * size,
                                                   capacity * size, err));
        if (ok && !mode_has_lists(query->options.mode)) block_prefault(next.columns[field], capacity * size);
    }
    arena_release(ok ? &results->memory : &next.memory);
    if (ok) *results = next;
    return ok;
}

bool results_extract(const struct query *query, struct results *results, const struct results *batch, size_t first,
                     struct error *err)
{
    bool lists = mode_has_lists(query->options.mode);
    const int64_t *offsets = batch->offsets + first;
    results->hit_count = (uint64_t)(offsets[query->probes.count] - offsets[0]);
    size_t first_row = lists ? (size_t)offsets[0] : first / MAX(query->options.group, 1);
    size_t rows = results_rows(query, results);
    size_t offset_count = lists ? query->probes.count + 1 : 0, size = offset_count * sizeof *offsets;
    size_t row_sizes[NUM_FIELDS];
    EACH_FIELD (field, query->options.fields) {
        row_sizes[field] = shape_of(&query->options, field).size;
        size += roundup(rows * row_sizes[field], sizeof(double));
    }
    int64_t *block = arena_alloc(&results->memory, size, err);
    if (!block) return false;

    results->capacity = rows;
    results->offsets = lists ? block : NULL;
    for (size_t i = 0; i < offset_count; i++) block[i] = offsets[i] - offsets[0];
    char *next = (char *)(block + offset_count);
    EACH_FIELD (field, query->options.fields) {
        const char *column = batch->columns[field];
        results->columns[field] = memcpy(next, column + first_row * row_sizes[field], rows * row_sizes[field]);
        next += roundup(rows * row_sizes[field], sizeof(double));
    }
    return true;
}
