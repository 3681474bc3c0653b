/* What a build makes of one sphere: its key, and its copy in single precision. */
#include "kernels/geometry/lattice.cl"

INLINE double4 wrapped(double4 sphere, struct cell cell)
{
    return (double4)(wrap(sphere.xyz, cell), sphere.w);
}

/* A sphere is large for a cell if its radius is more than this share of half the cell's side. */
#define LARGE_SHARE 0.35

/* A Morton key of 19 levels, with a further bit before every other one of the upper levels. That bit is set at the
 * first such level for whose cells the sphere is large, which gathers a cell's large spheres in a subtree of their own
 * and keeps them from swelling the boxes of the small ones (after Vinkler, Bittner and Havran, 2017). */
INLINE ulong sphere_key(double4 sphere, __global const struct part *part)
{
    /* No frame resolves less than this, so it counts as size: spheres that coincide make no crowd. */
    double grain = larger(0x1p-50 * largest_magnitude(sphere.xyz), SMALLEST_SCALE);
    double radius = larger(sphere.w, grain) * part->inverse_scale;
    ulong morton = morton_key(to_frame(sphere.xyz, part), 19), key = morton >> 54;
    bool set_apart = false;
    for (int level = 1; level < 13; level += 2) {
        bool large = radius * (1 << level) > LARGE_SHARE;
        key = (key << 1 | (large && !set_apart)) << 6 | (morton >> 3 * (17 - level) & 63);
        set_apart = large;
    }
    return key << 18 | (morton & 0x3ffff);
}

/* A key's bits for size, and how many of its bits lie below the cells of the 9th level and of the 15th. */
#define SIZE_BITS (0x810204081UL << 24)
#define BELOW_LEVEL_9 31
#define BELOW_LEVEL_15 12

INLINE float4 rough_copy(double4 sphere, __global const struct part *part)
{
    return convert_float4((double4)(to_frame(sphere.xyz, part), sphere.w * part->inverse_scale));
}
