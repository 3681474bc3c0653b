/* Applies the patches of a stored set to its base, all at once, with one sort and one merge. */
#pragma once

#include "base/block.h"
#include "base/spheres.h"

/* What one patch did to one id. */
struct edit {
    int64_t id;
    int64_t version; /* Of the patch. */
    double sphere[4];
    double weight;
    uint32_t layers;
    bool deletes, has_layers, has_weight;
};

/* The rows of `base`, which is in id order, after `edits`, which this sorts. They are in id order and in memory of
 * `arena`, and no column is NULL. */
bool fold_edits(const struct sphere_list *base, struct edit *edits, size_t edit_count, struct arena *arena,
                struct sphere_list *folded, struct error *err);
