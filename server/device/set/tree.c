/* Launches the kernels of place_spheres.cl, nest_parts.cl and build_tree.cl. */
#include "device/set/tree.h"

#include "base/vector.h"
#include "device/runtime/primitives.h"
#include "device/set/lattice.h"

#include <float.h>
#include <math.h>

#define MEASURING_GROUPS 256

/* The host's copies of what a build writes to the device, which must last until it next waits. */
struct build {
    struct stream *stream;
    const struct table *table;
    struct tree *tree;
    struct sortable sorted;
    cl_mem core, extents;
    struct part parts[MAX_PARTS];
    struct branch roots[MAX_PARTS];

    /* A round splits the parts that the one before has nested. */
    struct tally tallies[MAX_NESTING + 1];
    size_t rounds;
    cl_mem tally, branches, nests, nest_starts;
    struct sortable members;
};

static struct extent join_extents(const struct extent *shares, size_t count)
{
    struct extent whole = shares[0];
    for (size_t i = 1; i < count; i++) {
        for (size_t axis = 0; axis < 3; axis++) {
            whole.low[axis] = fmin(whole.low[axis], shares[i].low[axis]);
            whole.high[axis] = fmax(whole.high[axis], shares[i].high[axis]);
        }
        whole.max_radius = fmax(whole.max_radius, shares[i].max_radius);
        whole.count += shares[i].count;
    }
    return whole;
}

/* Of the spheres from `first` on that lie in `core`. */
static struct extent measure(struct build *build, size_t first, struct cell cell, cl_mem core, bool across_cell)
{
    struct stream *stream = build->stream;
    size_t count = build->table->count - first, groups = MIN(howmany(count, SCAN_BLOCK), MEASURING_GROUPS);
    LAUNCH(stream, KERNEL_MEASURE_CORE, groups * GROUP, BUFFER(build->table->spheres),
           BUFFER(first ? build->tree->rows : NULL), UINT(first), UINT(count), RECORD(cell), BUFFER(core),
           UINT(across_cell), BUFFER(build->extents));
    stream_read(stream, build->extents, 0, groups * sizeof(struct extent), stream->staging);
    return stream_wait(stream) ? join_extents(stream->staging, groups) : (struct extent){0};
}

static void centre_on(const struct extent *extent, double centre[3], double half_size[3])
{
    for (size_t axis = 0; axis < 3; axis++) {
        double low = extent->low[axis], high = extent->high[axis];
        centre[axis] = (low + high) / 2;
        /* The bounds were rounded, and may have lost a radius altogether. */
        half_size[axis] = (high - low) / 2 + 2 * DBL_EPSILON * fmax(fabs(low), fabs(high));
    }
}

static struct part frame_around(const struct extent *extent, size_t first, size_t root)
{
    struct part part = {.first = (u32)first, .count = (u32)extent->count, .root = (u32)root};
    centre_on(extent, part.centre, part.half_size);
    part.inverse_scale = 1 / fmax(largest_magnitude(vector_at(part.half_size)), SMALLEST_SCALE);
    return part;
}

/* `extent` is along the cell's normals. A tilted cell's bounds leave room for the rounding of every position in them,
 * and for rays that are only taken to be parallel to a slab. */
static void bound_in_cell(struct tree *tree, const struct extent *extent, struct part *part)
{
    struct cell *cell = &tree->cell;
    centre_on(extent, part->cell_centre, part->cell_half_size);
    for (size_t axis = 0; cell->tilted && axis < 3; axis++)
        if (cell->period[axis] == 0) cell->spread += fabs(part->cell_centre[axis]) + part->cell_half_size[axis];
    for (size_t axis = 0; axis < 3; axis++) {
        if (cell->tilted)
            part->cell_half_size[axis] +=
                BOUNDS_MARGIN * cell->spread + PARALLEL_SINE * MOST_CELLS_AWAY * cell->period[0];
        tree->cell_low[axis] = fmin(tree->cell_low[axis], part->cell_centre[axis] - part->cell_half_size[axis]);
        tree->cell_high[axis] = fmax(tree->cell_high[axis], part->cell_centre[axis] + part->cell_half_size[axis]);
    }
}

/* Makes the next part from the core of the spheres from `first` on, and returns how many it took. */
static size_t place_part(struct build *build, size_t first)
{
    struct stream *stream = build->stream;
    struct tree *tree = build->tree;
    size_t index = tree->part_count++, count = build->table->count - first;
    cl_mem spheres = build->table->spheres, core = tree->part_count < MAX_PARTS ? build->core : NULL;
    if (core)
        LAUNCH(stream, KERNEL_FIND_CORE, GROUP, BUFFER(spheres), BUFFER(first ? tree->rows : NULL), UINT(first),
               UINT(count), RECORD(tree->cell), BUFFER(core));
    struct extent extent = measure(build, first, tree->cell, core, false);
    if (first == 0) {
        bool is_whole = extent.count == count && !tree_is_periodic(tree);
        tree->extent = is_whole ? extent : measure(build, 0, (struct cell){0}, NULL, false);
    }

    build->parts[index] = frame_around(&extent, first, index);
    struct extent in_cell = tree->cell.tilted ? measure(build, first, tree->cell, core, true) : extent;
    bound_in_cell(tree, &in_cell, &build->parts[index]);
    build->roots[index] = (struct branch){.first = (u32)first, .count = (u32)extent.count, .part = (u32)index};
    stream_write(stream, tree->parts, index * sizeof(struct part), sizeof(struct part), &build->parts[index]);
    LAUNCH(stream, KERNEL_KEY_SPHERES, count, BUFFER(spheres), BUFFER(tree->rows), UINT(first), UINT(count),
           RECORD(tree->cell), BUFFER(core), BUFFER(tree->parts), UINT(index), BUFFER(build->sorted.keys));
    radix_sort(stream, &build->sorted, first, count, UINT64_MAX);
    return extent.count;
}

static void copy_spheres(struct build *build, cl_mem rough)
{
    struct tree *tree = build->tree;
    LAUNCH(build->stream, KERNEL_COPY_SPHERES, build->table->count + WIDTH, BUFFER(build->table->spheres),
           BUFFER(tree->rows), UINT(build->table->count), RECORD(tree->cell), BUFFER(tree->parts), BUFFER(tree->exact),
           BUFFER(rough));
}

/* Splits the newest `roots` parts into nodes. Returns the round's tally, or NULL if the stream has failed. */
static const struct tally *split_parts(struct build *build, size_t roots)
{
    struct stream *stream = build->stream;
    struct tree *tree = build->tree;
    struct tally *tally = &build->tallies[build->rounds++];
    size_t widest_level = build->table->count / (WIDTH + 1), level_bound = roots;
    tally->level_sizes[0] = (u32)roots;
    stream_write(stream, build->tally, 0, sizeof *tally, tally);
    for (unsigned level = 0; level < MAX_DEPTH; level++) {
        LAUNCH(stream, KERNEL_SPLIT_LEVEL, level_bound, BUFFER(build->sorted.keys), UINT(level), UINT(tree->node_count),
               UINT(tree->part_count + tree->nested_count), BUFFER(build->tally), BUFFER(build->branches),
               BUFFER(build->rounds <= MAX_NESTING ? build->nests : NULL), BUFFER(build->nest_starts));
        level_bound = MIN(level_bound * WIDTH, widest_level);
    }
    stream_read(stream, build->tally, 0, sizeof *tally, tally);
    if (!stream_wait(stream)) return NULL;
    for (size_t level = 0; level < MAX_DEPTH; level++) tree->node_count += tally->level_sizes[level];
    return tally;
}

static void add_parts(struct build *build, size_t count)
{
    struct tree *tree = build->tree;
    size_t before = tree->part_count + tree->nested_count;
    cl_mem parts = stream_keep(build->stream, (before + count) * sizeof(struct part));
    stream_copy(build->stream, tree->parts, parts, before * sizeof(struct part));
    stream_wait(build->stream);
    memory_give(&build->stream->device->memory, tree->parts, LONG_LIVED);
    tree->parts = parts;
    tree->nested_count += count;
}

/* Makes parts of the nests that a round has left, and puts their spheres in order. */
static void nest_parts(struct build *build, const struct tally *tally)
{
    struct stream *stream = build->stream;
    struct tree *tree = build->tree;
    size_t first_part = tree->part_count + tree->nested_count, count = tally->nests, members = tally->nested_spheres;
    if (!tree->nested_count) { /* No later round has more members. */
        build->members = build->sorted;
        build->members.keys = stream_scratch(stream, members * sizeof(u64));
        build->members.values = stream_scratch(stream, members * sizeof(u32));
    }
    add_parts(build, count);
    scan(stream, build->nest_starts, count);

#define SPHERES_AND_NESTS BUFFER(build->table->spheres), BUFFER(tree->rows), RECORD(tree->cell), BUFFER(build->nests)
    LAUNCH(stream, KERNEL_MEASURE_NESTS, howmany(members, CROWD), SPHERES_AND_NESTS, BUFFER(build->nest_starts),
           UINT(count));
    LAUNCH(stream, KERNEL_FRAME_NESTS, count, SPHERES_AND_NESTS, UINT(count), UINT(first_part), UINT(tree->node_count),
           BUFFER(tree->parts), BUFFER(build->branches));
    LAUNCH(stream, KERNEL_KEY_MEMBERS, members, SPHERES_AND_NESTS, BUFFER(build->nest_starts), UINT(count),
           BUFFER(tree->parts), UINT(first_part), BUFFER(build->members.keys), BUFFER(build->members.values));
    radix_sort(stream, &build->members, 0, members, UINT64_MAX);
    LAUNCH(stream, KERNEL_SETTLE_MEMBERS, members, SPHERES_AND_NESTS, BUFFER(build->nest_starts), UINT(count),
           BUFFER(tree->parts), UINT(first_part), BUFFER(build->members.keys), BUFFER(build->members.values),
           BUFFER(build->sorted.keys), BUFFER(tree->rough));
#undef SPHERES_AND_NESTS
}

static void split_into_nodes(struct build *build)
{
    struct stream *stream = build->stream;
    struct tree *tree = build->tree;
    /* Below the roots, a node has more than WIDTH spheres. Counting those with no inner child, those with one and those
     * with several gives less than a node for every three spheres. */
    size_t count = build->table->count;
    build->branches = stream_scratch(stream, (MAX_PARTS + count / 3) * sizeof(struct branch));
    build->tally = stream_scratch(stream, sizeof(struct tally));
    build->nests = stream_scratch(stream, count / CROWD * sizeof(struct nest));
    build->nest_starts = stream_scratch(stream, (count / CROWD + 1) * sizeof(u32));
    stream_write(stream, build->branches, 0, tree->part_count * sizeof(struct branch), build->roots);
    for (const struct tally *tally = split_parts(build, tree->part_count); tally && tally->nests;
         tally = split_parts(build, tally->nests))
        nest_parts(build, tally);
}

static void fit_boxes(struct build *build)
{
    struct tree *tree = build->tree;
    tree->nodes = stream_keep(build->stream, tree->node_count * sizeof(struct node));
    size_t first = tree->node_count;
    for (size_t round = build->rounds; round-- > 0;) {
        for (size_t level = MAX_DEPTH; level-- > 0;) {
            size_t count = build->tallies[round].level_sizes[level];
            first -= count;
            LAUNCH(build->stream, KERNEL_FIT_LEVEL, count, BUFFER(build->branches), BUFFER(tree->parts),
                   BUFFER(tree->rough), UINT(build->table->count), UINT(first), UINT(count), BUFFER(tree->nodes));
        }
    }
}

void tree_build(struct stream *stream, const struct table *table, const struct cell_edges *cell, struct tree *tree)
{
    *tree = (struct tree){.cell_low = {INFINITY, INFINITY, INFINITY}, .cell_high = {-INFINITY, -INFINITY, -INFINITY}};
    lattice_reduce(cell, &tree->cell, &tree->basis);
    size_t count = table->count;
    if (!count) return;
    tree->parts = stream_keep(stream, MAX_PARTS * sizeof(struct part));
    tree->rows = stream_keep(stream, count * sizeof(u32));
    tree->exact = stream_keep(stream, count * sizeof(cl_double4));
    tree->rough = stream_keep(stream, (count + WIDTH) * sizeof(cl_float4));
    struct build build = {
        .stream = stream, .table = table, .tree = tree, .sorted = sortable_new(stream, tree->rows, count)};
    build.core = stream_scratch(stream, sizeof(struct core));
    build.extents = stream_scratch(stream, MEASURING_GROUPS * sizeof(struct extent));

    for (size_t placed = 0; placed < count && !stream_failed(stream);) placed += place_part(&build, placed);
    copy_spheres(&build, tree->rough);
    split_into_nodes(&build);
    if (tree->nested_count) {
        tree->unnested = stream_keep(stream, (count + WIDTH) * sizeof(cl_float4));
        copy_spheres(&build, tree->unnested);
    }
    fit_boxes(&build);
}

void tree_release(struct device *device, struct tree *tree)
{
    cl_mem buffers[] = {tree->parts, tree->nodes, tree->rows, tree->exact, tree->rough, tree->unnested};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) memory_give(&device->memory, buffers[i], LONG_LIVED);
    *tree = (struct tree){0};
}

size_t tree_bytes(const struct tree *tree)
{
    return buffer_size(tree->parts) + buffer_size(tree->nodes) + buffer_size(tree->rows) + buffer_size(tree->exact) +
           buffer_size(tree->rough) + buffer_size(tree->unnested);
}
