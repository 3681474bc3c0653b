/* The first half of a tree's build: splits a set into parts, and puts each part's spheres in Morton order.
 *
 * Single precision and 21-bit keys resolve only so much of a range, so one distant sphere would blur all the others.
 * The core of the spheres that are not yet placed therefore becomes a part with a frame of its own, and the rest wait
 * for the next round. Those not yet placed are rows[first .. first + count), or all in order if `rows` is NULL. */
#include "kernels/build/keys.cl"
#include "kernels/primitives/group.cl"

/* A core reaches this many times as far as it takes to hold half of the spheres, which costs at most six bits. */
#define CORE_REACH 64

INLINE uint row_at(__global const uint *rows, uint place)
{
    return rows ? rows[place] : place;
}

INLINE double reach_from(double3 centre, double4 sphere)
{
    return largest_magnitude(sphere.xyz - centre) + sphere.w;
}

INLINE bool is_in_core(__global const struct core *core, double4 sphere)
{
    return !core || reach_from(TRIPLE(core->centre), sphere) <= core->reach;
}

/* Of one value from each item. `values` has room for GROUP + 1. */
INLINE double group_median(double value, __local double *values)
{
    uint item = get_local_id(0), rank = 0;
    values[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = 0; i < GROUP; i++) rank += values[i] < value || (values[i] == value && i < item);
    if (rank == GROUP / 2) values[GROUP] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    return values[GROUP];
}

/* One work-group; an item takes a sample. The core holds at least half of the samples, so it is never empty. */
KERNEL(GROUP)
find_core(__global const double4 *spheres, __global const uint *rows, uint first, uint count, struct cell cell,
          __global struct core *core)
{
    __local double values[GROUP + 1];
    /* Steps of the golden ratio spread evenly, and fall in with no regular pattern of the rows. */
    uint sample = mul_hi((uint)get_local_id(0) * 0x9e3779b9u, count);
    double4 sphere = wrapped(spheres[row_at(rows, first + sample)], cell);
    double x = group_median(sphere.x, values), y = group_median(sphere.y, values), z = group_median(sphere.z, values);
    double reach = CORE_REACH * group_median(reach_from((double3)(x, y, z), sphere), values);
    if (get_local_id(0) == 0) *core = (struct core){{x, y, z}, reach};
}

/* Each work-group gives the extent of its share of the core; a NULL core holds everything. The axes are x, y and
 * z, or with `across_cell` the cell's normals. */
KERNEL(GROUP)
measure_core(__global const double4 *spheres, __global const uint *rows, uint first, uint count, struct cell cell,
             __global const struct core *core, uint across_cell, __global struct extent *extents)
{
    /* Negated low bounds make every reduction a maximum. */
    __local double maxima[7][GROUP + 1];
    __local struct group_sums sums;
    uint item = get_local_id(0), members = 0, total;
    double3 low = INFINITY, high = -INFINITY;
    double max_radius = 0;
    for (uint i = get_global_id(0); i < count; i += get_global_size(0)) {
        double4 sphere = wrapped(spheres[row_at(rows, first + i)], cell);
        if (!is_in_core(core, sphere)) continue;
        if (across_cell) sphere.xyz = along_normals(sphere.xyz, cell);
        low = min(low, sphere.xyz - sphere.w);
        high = max(high, sphere.xyz + sphere.w);
        max_radius = larger(max_radius, sphere.w);
        members++;
    }
    double mine[7] = {-low.x, -low.y, -low.z, high.x, high.y, high.z, max_radius};
#pragma unroll
    for (uint bound = 0; bound < 7; bound++) maxima[bound][item] = mine[bound];
    group_scan(members, &total, &sums);

    if (item < 7)
        for (uint i = 1; i < GROUP; i++) maxima[item][0] = larger(maxima[item][0], maxima[item][i]);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (item == 0)
        extents[get_group_id(0)] = (struct extent){{-maxima[0][0], -maxima[1][0], -maxima[2][0]},
                                                   {maxima[3][0], maxima[4][0], maxima[5][0]},
                                                   maxima[6][0],
                                                   total};
}

/* A work-item takes a sphere. Those outside the core get the highest key, and so sort behind the part. */
KERNEL(GROUP)
key_spheres(__global const double4 *spheres, __global uint *rows, uint first, uint count, struct cell cell,
            __global const struct core *core, __global const struct part *parts, uint part, __global ulong *keys)
{
    if (get_global_id(0) >= count) return;
    uint place = first + get_global_id(0);
    if (part == 0) rows[place] = place;
    double4 sphere = wrapped(spheres[rows[place]], cell);
    keys[place] = is_in_core(core, sphere) ? sphere_key(sphere, &parts[part]) : ULONG_MAX;
}

/* A work-item writes a sphere's two copies in tree order: the one that decides and the one that culls. The latter
 * end in WIDTH spheres that touch nothing. */
KERNEL(GROUP)
copy_spheres(__global const double4 *spheres, __global const uint *rows, uint count, struct cell cell,
             __global const struct part *part, __global double4 *exact, __global float4 *rough)
{
    uint place = get_global_id(0);
    if (place >= count && place < count + WIDTH) rough[place] = NAN;
    if (place >= count) return;
    while (place >= part->first + part->count) part++;
    double4 sphere = wrapped(spheres[rows[place]], cell);
    exact[place] = sphere;
    rough[place] = rough_copy(sphere, part);
}
