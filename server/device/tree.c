/* Launches the kernels of place_spheres.cl and build_tree.cl. */
#include "device/tree.h"

#include "device/primitives.h"

#include <float.h>
#include <math.h>

#define MEASURING_GROUPS 256

/* Keeps a position in a frame finite. The API promises nothing about smaller lengths. */
#define SMALLEST_SCALE 1e-140

/* The host's copies of what a build writes to the device, which must last until it next waits. */
struct build {
    struct stream *stream;
    const struct table *table;
    struct tree *tree;
    struct sortable sorted;
    cl_mem core, extents;
    struct part parts[MAX_PARTS];
    struct branch roots[MAX_PARTS];
    u32 level_sizes[MAX_DEPTH + 1];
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
static struct extent measure(struct build *build, size_t first, struct cell cell, cl_mem core)
{
    struct stream *stream = build->stream;
    size_t count = build->table->count - first, groups = MIN(howmany(count, TILE), MEASURING_GROUPS);
    LAUNCH(stream, KERNEL_MEASURE_CORE, groups * GROUP, BUFFER(build->table->spheres),
           BUFFER(first ? build->tree->rows : NULL), UINT(first), UINT(count), RECORD(cell), BUFFER(core),
           BUFFER(build->extents));
    stream_read(stream, build->extents, 0, groups * sizeof(struct extent), stream->staging);
    return stream_wait(stream) ? join_extents(stream->staging, groups) : (struct extent){0};
}

static struct part frame_around(const struct extent *extent, size_t first)
{
    struct part part = {.first = (u32)first, .count = (u32)extent->count};
    double scale = SMALLEST_SCALE;
    for (size_t axis = 0; axis < 3; axis++) {
        double low = extent->low[axis], high = extent->high[axis];
        part.centre[axis] = (low + high) / 2;
        /* The bounds were rounded, and may have lost a radius altogether. */
        part.half_size[axis] = (high - low) / 2 + 2 * DBL_EPSILON * fmax(fabs(low), fabs(high));
        scale = fmax(scale, part.half_size[axis]);
    }
    part.inverse_scale = 1 / scale;
    return part;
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
    struct extent extent = measure(build, first, tree->cell, core);
    if (first == 0) {
        bool is_whole = extent.count == count && !tree_is_periodic(tree);
        tree->extent = is_whole ? extent : measure(build, 0, (struct cell){0}, NULL);
    }

    build->parts[index] = frame_around(&extent, first);
    build->roots[index] = (struct branch){.first = (u32)first, .count = (u32)extent.count};
    stream_write(stream, tree->parts, index * sizeof(struct part), sizeof(struct part), &build->parts[index]);
    LAUNCH(stream, KERNEL_KEY_SPHERES, count, BUFFER(spheres), BUFFER(tree->rows), UINT(first), UINT(count),
           RECORD(tree->cell), BUFFER(core), BUFFER(tree->parts), UINT(index), BUFFER(build->sorted.keys));
    radix_sort(stream, &build->sorted, first, count);
    return extent.count;
}

/* Returns the branches, and leaves the number in each level in `build`. */
static cl_mem split_into_nodes(struct build *build)
{
    struct stream *stream = build->stream;
    /* Below the roots, a node has more than WIDTH spheres. Counting those with no inner child, those with one and those
     * with several gives less than a node for every three spheres. */
    size_t count = build->table->count, widest_level = count / (WIDTH + 1), level_bound = build->tree->part_count;
    cl_mem branches = stream_scratch(stream, (MAX_PARTS + count / 3) * sizeof(struct branch));
    cl_mem level_sizes = stream_scratch(stream, sizeof build->level_sizes);
    build->level_sizes[0] = (u32)build->tree->part_count;
    stream_write(stream, branches, 0, build->tree->part_count * sizeof(struct branch), build->roots);
    stream_write(stream, level_sizes, 0, sizeof build->level_sizes, build->level_sizes);
    for (unsigned level = 0; level < MAX_DEPTH; level++) {
        LAUNCH(stream, KERNEL_SPLIT_LEVEL, level_bound, BUFFER(build->sorted.keys), UINT(level), BUFFER(level_sizes),
               BUFFER(branches));
        level_bound = MIN(level_bound * WIDTH, widest_level);
    }
    stream_read(stream, level_sizes, 0, sizeof build->level_sizes, build->level_sizes);
    stream_wait(stream);
    return branches;
}

static void fit_boxes(struct build *build, cl_mem branches)
{
    struct tree *tree = build->tree;
    for (size_t level = 0; level < MAX_DEPTH; level++) tree->node_count += build->level_sizes[level];
    tree->nodes = stream_keep(build->stream, tree->node_count * sizeof(struct node));
    for (size_t level = MAX_DEPTH, first = tree->node_count; level-- > 0;) {
        size_t count = build->level_sizes[level];
        first -= count;
        LAUNCH(build->stream, KERNEL_FIT_LEVEL, count, BUFFER(branches), BUFFER(tree->rough), UINT(build->table->count),
               UINT(first), UINT(count), BUFFER(tree->nodes));
    }
}

void tree_build(struct stream *stream, const struct table *table, const double period[3], struct tree *tree)
{
    *tree = (struct tree){.cell = {{period[0], period[1], period[2]}}};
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
    LAUNCH(stream, KERNEL_COPY_SPHERES, count + WIDTH, BUFFER(table->spheres), BUFFER(tree->rows), UINT(count),
           RECORD(tree->cell), BUFFER(tree->parts), BUFFER(tree->exact), BUFFER(tree->rough));
    fit_boxes(&build, split_into_nodes(&build));
}

void tree_release(struct device *device, struct tree *tree)
{
    cl_mem buffers[] = {tree->parts, tree->nodes, tree->rows, tree->exact, tree->rough};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) memory_give(&device->memory, buffers[i], LONG_LIVED);
    *tree = (struct tree){0};
}

size_t tree_bytes(const struct tree *tree)
{
    return buffer_size(tree->parts) + buffer_size(tree->nodes) + buffer_size(tree->rows) + buffer_size(tree->exact) +
           buffer_size(tree->rough);
}
