/* Launches the walk of collect/kth.cl, with the centres as its probes, in tree order. */
#include "device/search/neighbour_radii.h"

#include "device/search/io_buffer.h"
#include "device/search/walks.h"
#include "device/set/lattice.h"

#include <math.h>

/* In the io buffer, behind a copy of the spheres. */
struct io_tail {
    double no_radius, no_end;
    struct status status;
};

static program_id program_for(const struct cell *cell, const struct device *device)
{
    return program_of_walk(KERNEL_WALK, COLLECT_KTH, cell_switches(cell, device));
}

program_id neighbour_radii_program(const struct cell_edges *edges, const struct device *device)
{
    struct cell cell;
    lattice_reduce(edges, &cell, &(struct basis){0});
    return program_for(&cell, device);
}

/* A centre finds itself too, so the limit is one more than k. */
static struct search plan_neighbours(const struct table *table, const struct tree *tree, unsigned k)
{
    size_t tail = table->count * sizeof(cl_double4);
    return (struct search){
        .cell = tree->cell,
        .probes = {[PROBE_ORIGIN] = {.stride = sizeof(cl_double4)},
                   [PROBE_RADIUS] = {.offset = tail + offsetof(struct io_tail, no_radius)},
                   [PROBE_MAX_DISTANCE] = {.offset = tail + offsetof(struct io_tail, no_end)}},
        .status = tail + offsetof(struct io_tail, status),
        .probe_count = (u32)table->count,
        .part_count = (u32)tree->part_count,
        .slices = 1,
        .limit = k + 1,
        .max_walker_work = UINT32_MAX,
        .periodic = tree_is_periodic(tree),
        .by_gap = true,
    };
}

bool find_neighbour_radii(struct stream *stream, const struct table *table, const struct tree *tree, unsigned k,
                          struct pacer *pacer)
{
    const struct device *device = stream->device;
    size_t count = table->count, size = count * sizeof(cl_double4);
    size_t items =
        roundup(MIN((size_t)device->info->compute_units * device->tuning.busy_items, count), device->tuning.walk_group);
    struct table centres = {.spheres = stream_scratch(stream, size + sizeof(struct io_tail))};
    cl_mem counts = stream_scratch(stream, count * sizeof(u32));
    cl_mem heaps = stream_scratch(stream, items * howmany(k, 4) * sizeof(cl_double4));
    stream_copy(stream, table->spheres, centres.spheres, size);

    const struct walks walks = {.request = &(struct search_request){.table = &centres, .tree = tree},
                                .io = centres.spheres};
    struct search search = plan_neighbours(table, tree, k);
    struct io_tail tail = {.no_end = INFINITY};
    for (;;) {
        pacer_allow(pacer, device, &search);
        search.max_work = UINT32_MAX; /* Launches pause, but no walker gives up. */
        tail.status.work = 0;
        stream_write(stream, walks.io, size, sizeof tail, &tail);
        LAUNCH_FROM(stream, KERNEL_WALK, program_for(&tree->cell, device), items, SCENE(&walks, search),
                    BUFFER(tree->rows), BUFFER(counts), BUFFER(table->spheres), BUFFER(heaps), BUFFER(NULL),
                    BUFFER(NULL));
        tail.status = io_buffer_status(stream, walks.io, &search);
        if (stream_failed(stream) || tail.status.walkers >= count) return true;
        pacer_measure(pacer, stream, &search, tail.status.work);
        if (!pacer->may_go_on(pacer->context, tail.status.walkers / (double)count)) return false;
    }
}
