/* The hierarchy over a table, built on the device. A tree never changes once it is built. */
#pragma once

#include "device/set/table.h"

/* From a ray's origin to the last cell that it may reach. Farther on, rounding would outgrow the bounds' margins. */
#define MOST_CELLS_AWAY 1e8

struct tree {
    struct cell cell;
    struct basis basis;
    double cell_low[3], cell_high[3]; /* The bounds of all the parts, along the cell's normals. */
    struct extent extent;             /* Of the spheres as they were given, before any wrapping. */
    size_t part_count, nested_count;  /* The nested parts follow the others. */
    size_t node_count;
    cl_mem parts, nodes;
    /* In tree order: */
    cl_mem rows;     /* Each sphere's row in the table. */
    cl_mem exact;    /* double4, with the centre wrapped. */
    cl_mem rough;    /* float4, in its part's frame. */
    cl_mem unnested; /* With nested parts: `rough` as it would be without them, for the flat method. */
};

/* Queues its last steps on the stream, and fails through it. Release the tree even then, once the stream has finished.
 */
void tree_build(struct stream *stream, const struct table *table, const struct cell_edges *cell, struct tree *tree);

void tree_release(struct device *device, struct tree *tree);
size_t tree_bytes(const struct tree *tree);

static inline cl_mem tree_rough(const struct tree *tree, bool flat)
{
    return flat && tree->unnested ? tree->unnested : tree->rough;
}

static inline bool tree_is_periodic(const struct tree *tree)
{
    return tree->cell.period[0] > 0 || tree->cell.period[1] > 0 || tree->cell.period[2] > 0;
}

/* Those of a walk in such a set. See MAY_TILT in kernels/shared/language.h. */
static inline unsigned cell_switches(const struct cell *cell, const struct device *device)
{
    return (cell->spread > 0) * SWITCH_PERIODIC | (cell->tilted && device->tuning.tilts_apart) * SWITCH_TILTED;
}
