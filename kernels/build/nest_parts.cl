/* Gives crowded subtrees frames of their own.
 *
 * A frame's floats are good to 2^-18 of its size, and its keys to 2^-19, so within a cluster that is smaller a walk
 * would test every sphere. split_level therefore stops at such a cluster and leaves a nest. These kernels fit a frame
 * to each nest and sort its spheres again, all nests at once, and the next round of split_level goes on below them.
 *
 * The members are the spheres of all nests, one nest after another. `starts` is the scan of the nests' counts. */
#include "kernels/build/keys.cl"

struct member {
    uint nest, place;
};

INLINE struct member find_member(__global const struct nest *nests, __global const uint *starts, uint nest_count,
                                 uint index)
{
    uint low = 0, high = nest_count;
    while (high - low > 1) {
        uint middle = (low + high) / 2;
        if (starts[middle] <= index)
            low = middle;
        else
            high = middle;
    }
    return (struct member){low, nests[low].first + (index - starts[low])};
}

/* A work-item takes CROWD members. Lengths order as their bits do, which lets 32-bit atomics find the largest. */
KERNEL(GROUP)
measure_nests(__global const double4 *spheres, __global const uint *rows, struct cell cell, __global struct nest *nests,
              __global const uint *starts, uint nest_count)
{
    uint index = get_global_id(0) * CROWD, end = min(index + CROWD, starts[nest_count]);
    while (index < end) {
        struct member member = find_member(nests, starts, nest_count, index);
        __global struct nest *nest = &nests[member.nest];
        double3 anchor = wrapped(spheres[rows[nest->first]], cell).xyz, below = 0, above = 0;
        for (; index < min(end, starts[member.nest + 1]); index++) {
            double4 sphere = wrapped(spheres[rows[member.place++]], cell);
            below = fmax(below, sphere.w - (sphere.xyz - anchor));
            above = fmax(above, sphere.w + (sphere.xyz - anchor));
        }
        double reaches[6] = {below.x, below.y, below.z, above.x, above.y, above.z};
        for (uint i = 0; i < 6; i++) atomic_max(&nest->reaches[i / 3][i % 3], (uint)(as_ulong(fabs(reaches[i])) >> 32));
    }
}

INLINE double3 rounded_up(__global const uint *upper_halves)
{
    return as_double3(convert_ulong3(vload3(0, upper_halves) + 1) << 32);
}

/* A work-item makes a nest's part, and the branch at its root. */
KERNEL(GROUP)
frame_nests(__global const double4 *spheres, __global const uint *rows, struct cell cell,
            __global const struct nest *nests, uint nest_count, uint first_part, uint first_node,
            __global struct part *parts, __global struct branch *branches)
{
    uint index = get_global_id(0);
    if (index >= nest_count) return;
    __global const struct nest *nest = &nests[index];
    double3 below = rounded_up(nest->reaches[0]), above = rounded_up(nest->reaches[1]);
    double3 centre = wrapped(spheres[rows[nest->first]], cell).xyz + (above - below) / 2;
    double3 half_size = (above + below) / 2 + 2 * DBL_EPSILON * fabs(centre);
    parts[first_part + index] = (struct part){
        .centre = {centre.x, centre.y, centre.z},
        .inverse_scale = 1 / larger(largest_magnitude(half_size), SMALLEST_SCALE),
        .half_size = {half_size.x, half_size.y, half_size.z},
        .first = nest->first,
        .count = nest->count,
        .root = first_node + index,
        .parent = nest->parent,
    };
    __global struct branch *root = &branches[first_node + index];
    root->first = nest->first;
    root->count = nest->count;
    root->part = first_part + index;
    root->depth = nest->depth;
}

/* A member's key begins with its nest, so that one sort serves all. It gives up as many of its finest bits. */
INLINE uint nest_bits(uint nest_count)
{
    return 32 - clz(nest_count);
}

/* A work-item takes a member. */
KERNEL(GROUP)
key_members(__global const double4 *spheres, __global const uint *rows, struct cell cell,
            __global const struct nest *nests, __global const uint *starts, uint nest_count,
            __global const struct part *parts, uint first_part, __global ulong *member_keys, __global uint *member_rows)
{
    uint index = get_global_id(0), bits = nest_bits(nest_count);
    if (index >= starts[nest_count]) return;
    struct member member = find_member(nests, starts, nest_count, index);
    uint row = member_rows[index] = rows[member.place];
    ulong key = sphere_key(wrapped(spheres[row], cell), &parts[first_part + member.nest]);
    member_keys[index] = (ulong)member.nest << (64 - bits) | key >> (bits - 1);
}

/* A work-item takes a member, once they are sorted, and puts it in its place in tree order. */
KERNEL(GROUP)
settle_members(__global const double4 *spheres, __global uint *rows, struct cell cell,
               __global const struct nest *nests, __global const uint *starts, uint nest_count,
               __global const struct part *parts, uint first_part, __global const ulong *member_keys,
               __global const uint *member_rows, __global ulong *keys, __global float4 *rough)
{
    uint index = get_global_id(0);
    if (index >= starts[nest_count]) return;
    struct member member = find_member(nests, starts, nest_count, index);
    rows[member.place] = member_rows[index];
    keys[member.place] = member_keys[index] << nest_bits(nest_count) >> 1;
    rough[member.place] = rough_copy(wrapped(spheres[member_rows[index]], cell), &parts[first_part + member.nest]);
}
