/* The merge of a base with its sorted edits. */
#include "store/fold.h"

#include <stdlib.h>
#include <string.h>

struct row {
    const double *sphere; /* NULL: the id is not in the set. */
    uint32_t layers;
    double weight;
};

static const struct row absent = {.layers = 1, .weight = 1};

static int by_id_then_version(const void *left, const void *right)
{
    const struct edit *a = left, *b = right;
    if (a->id != b->id) return a->id < b->id ? -1 : 1;
    return (a->version > b->version) - (a->version < b->version);
}

/* Past the end, an id above all others. */
static int64_t base_id(const struct sphere_list *base, size_t index)
{
    if (index == base->count) return INT64_MAX;
    return base->ids ? base->ids[index] : (int64_t)index;
}

static struct row base_row(const struct sphere_list *base, size_t index)
{
    return (struct row){
        .sphere = base->spheres + 4 * index,
        .layers = base->layers ? base->layers[index] : absent.layers,
        .weight = base->weights ? base->weights[index] : absent.weight,
    };
}

static struct row edited(struct row row, const struct edit *edit)
{
    if (edit->deletes) return absent;
    row.sphere = edit->sphere;
    if (edit->has_layers) row.layers = edit->layers;
    if (edit->has_weight) row.weight = edit->weight;
    return row;
}

bool fold_edits(const struct sphere_list *base, struct edit *edits, size_t edit_count, struct arena *arena,
                struct sphere_list *folded, struct error *err)
{
    size_t capacity = base->count + edit_count;
    double(*spheres)[4] = arena_alloc(arena, capacity * sizeof *spheres, err);
    int64_t *ids = arena_alloc(arena, capacity * sizeof *ids, err);
    uint32_t *layers = arena_alloc(arena, capacity * sizeof *layers, err);
    double *weights = arena_alloc(arena, capacity * sizeof *weights, err);
    if (!spheres || !ids || !layers || !weights) return false;

    qsort(edits, edit_count, sizeof *edits, by_id_then_version);
    const struct edit *edit = edits, *end = edits + edit_count;
    size_t count = 0;
    for (size_t next = 0; next < base->count || edit < end;) {
        int64_t id = MIN(base_id(base, next), edit < end ? edit->id : INT64_MAX);
        struct row row = next < base->count && base_id(base, next) == id ? base_row(base, next++) : absent;
        for (; edit < end && edit->id == id; edit++) row = edited(row, edit);
        if (!row.sphere) continue;
        memcpy(spheres[count], row.sphere, sizeof *spheres);
        ids[count] = id;
        layers[count] = row.layers;
        weights[count++] = row.weight;
    }
    *folded = (struct sphere_list){
        .count = count, .spheres = (const double *)spheres, .ids = ids, .layers = layers, .weights = weights};
    return true;
}
