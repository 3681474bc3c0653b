/* The memory of a query's answers: one block for each tensor, so that it can be sent or lent where it lies. */
#include "base/query.h"

#include <string.h>

uint64_t results_size(const struct query *query, const struct results *results)
{
    size_t offsets = mode_has_lists(query->options.mode) ? query->probes.count : 0;
    return results_rows(query, results) * fields_size(&query->options) + offsets * sizeof(int64_t);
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
    if (!results_reserve(query, results, 0, rows, lists, err)) return false;

    for (size_t i = 0; lists && i <= query->probes.count; i++) results->offsets[i] = offsets[i] - offsets[0];
    EACH_FIELD (field, query->options.fields) {
        size_t size = shape_of(&query->options, field).size;
        memcpy(results->columns[field], (char *)batch->columns[field] + first_row * size, rows * size);
    }
    return true;
}
