/* Finds twins, spheres with the same centre and radius, with a hash table. */
#include "kernels/geometry/lattice.cl"

/* Adding 0 turns -0 into 0. */
INLINE ulong4 bits_of_sphere(__global const double4 *spheres, __global const uint *ordered_rows, struct cell cell,
                             uint place)
{
    double4 sphere = spheres[ordered_rows ? ordered_rows[place] : place];
    return as_ulong4((double4)(wrap(sphere.xyz, cell), sphere.w) + 0.0);
}

INLINE ulong stir(ulong bits)
{
    bits = (bits ^ bits >> 32) * 0x9e3779b97f4a7c15UL;
    return (bits ^ bits >> 29) * 0x9e3779b97f4a7c15UL;
}

/* A work-item takes a place in the set's order. `slots` starts as 2 `count` zeros, and one more that is set if there
 * are twins. A slot comes to hold the complement of the first place that has its sphere. A second launch, with
 * `first_twins`, gives each row the row of that place. */
KERNEL(GROUP)
find_twins(__global const double4 *spheres, __global const uint *ordered_rows, uint count, struct cell cell,
           __global uint *slots, __global uint *first_twins)
{
    uint place = get_global_id(0), held;
    if (place >= count) return;
    ulong4 own = bits_of_sphere(spheres, ordered_rows, cell, place);
    uint slot = mul_hi((uint)(stir(stir(stir(stir(own.x) + own.y) + own.z) + own.w) >> 32), 2 * count);
    while ((held = atomic_cmpxchg(&slots[slot], 0, ~place)) &&
           any(bits_of_sphere(spheres, ordered_rows, cell, ~held) != own))
        slot = slot + 1 < 2 * count ? slot + 1 : 0;

    if (first_twins) {
        first_twins[ordered_rows ? ordered_rows[place] : place] = ordered_rows ? ordered_rows[~held] : ~held;
    } else if (held) {
        atomic_max(&slots[slot], ~place);
        atomic_or(&slots[2 * count], 1);
    }
}
