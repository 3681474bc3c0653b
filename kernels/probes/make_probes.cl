/* Makes the probes of a grid or of the spheres' surfaces. Each depends only on its place in the source, and has the
 * same bits on every device. */
#include "kernels/geometry/images.cl"
#include "kernels/primitives/philox.cl"
#include "kernels/probes/directions.cl"
#include "kernels/probes/probe.cl"

/* The golden angle, (3 - sqrt 5) / 2 of a turn, in units of 2^-64. */
#define GOLDEN_TURN 0x61c8864680b583ebUL

INLINE double3 grid_point(const struct probe_source *grid, ulong place)
{
    ulong line = place / grid->shape[2], i = line / grid->shape[1];
    return TRIPLE(grid->origin) + (double)i * TRIPLE(grid->steps[0]) +
           (double)(line - i * grid->shape[1]) * TRIPLE(grid->steps[1]) +
           (double)(place - line * grid->shape[2]) * TRIPLE(grid->steps[2]);
}

/* The host cannot tell how long a ray stays in a slab if its direction is made here. One that stays too long voids the
 * search, and is turned straight out of the slab so that its walk is short. */
INLINE void hold_to_longest(const struct search *search, const struct probe_source *source, __global uchar *io,
                            __global const struct part *parts, uint index)
{
    if (source->longest == 0) return;
    struct probe probe = load_probe(search, io, index, true, true);
    for (uint part = 0; part < search->part_count; part++) {
        struct interval inside = clip_to_open_sides(search, &probe, probe_radius(search, io, index), &parts[part],
                                                    (struct interval){probe.from, probe.to});
        if (inside.from > inside.to || (inside.to - inside.from <= source->longest && inside.to <= source->farthest))
            continue;
        atomic_max(&AT(struct status, io, search->status)->too_long, search->probe_count - index);
        double3 open = TRIPLE(search->cell.period) > 0 ? (double3)0 : (double3)1;
        vstore3(COMBINE(search->cell.normals, open), 0, PROBE_ROW(double, search, io, PROBE_VECTOR, index));
    }
}

/* A work-item makes a probe: its rows of the columns that the host has left empty. */
KERNEL(GROUP)
make_probes(struct search search, struct probe_source source, __global uchar *io,
            __global const double4 *restrict spheres, __global const long *restrict ids,
            __global const uint *restrict ordered_rows, __global const uint *restrict twins,
            __global const struct part *restrict parts)
{
    uint index = get_global_id(0);
    if (index >= search.probe_count) return;
    ulong place = source.first + index;
    __global double *origin = PROBE_ROW(double, &search, io, PROBE_ORIGIN, index);
    __global double *vector = PROBE_ROW(double, &search, io, PROBE_VECTOR, index);

    if (source.kind == SOURCE_GRID && !source.from_eye) {
        vstore3(grid_point(&source, place), 0, origin);
        return;
    }
    if (source.kind == SOURCE_GRID) {
        double3 direction = grid_point(&source, place) - vload3(0, origin);
        if (largest_magnitude(direction) == 0)
            atomic_max(&AT(struct status, io, search.status)->at_eye, search.probe_count - index);
        vstore3(direction, 0, vector);
        hold_to_longest(&search, &source, io, parts, index);
        return;
    }

    ulong row = place / source.samples, sample = place - row * source.samples;
    if (ordered_rows) row = ordered_rows[row];
    long id = ids ? ids[row] : (long)row;
    double3 normal;
    if (search.options.kind == KIND_POINTS) {
        normal = on_sphere((2 * (double)sample + 1) / (double)source.samples, sample * GOLDEN_TURN);
    } else {
        /* The complement keeps these counters apart from those that generate spheres. */
        uint4 random = philox((uint4)((uint)id, (uint)(id >> 32), (uint)sample, ~(uint)(sample >> 32)), source.seed);
        normal = anywhere_on_sphere(random.lo);
        /* Seen from where it touches a surface, a uniform point of a sphere follows the cosine law. */
        double3 direction = normal + anywhere_on_sphere(random.hi);
        vstore3(largest_magnitude(direction) > 0 ? direction : normal, 0, vector);
    }
    double4 sphere = spheres[row];
    double radius = sphere.w + source.offset;
    /* The probes of a later twin start inside the first, by more than any rounding. */
    if (twins && twins[row] != row)
        radius = larger(radius - 0x1p-47 * (radius + largest_magnitude(sphere.xyz) + cell_width(search.cell)), 0);
    vstore3(fma(radius, normal, sphere.xyz), 0, origin);
    *PROBE_ROW(long, &search, io, PROBE_EXCLUDE, index) = id;
    hold_to_longest(&search, &source, io, parts, index);
}
