/* The share of a sphere that lies between its centre and a corner. That of any box is a difference of its corners', so
 * the shares of boxes that fill space add up to the whole by construction. Lengths are in radii. */
#include "kernels/geometry/profile.cl"
#include "kernels/walk/collector.cl"

/* Where a coordinate's magnitude lies in the table. */
struct octant_place {
    int cell;
    float fraction;
};

/* Within a cell the density falls as a Gaussian's of the same spread would, which `warp` stands for. Without that, the
 * table would need twice the cells on each axis. */
INLINE struct octant_place octant_place(float coordinate, float warp)
{
    float scaled = min(fabs(coordinate), 1.0f) * OCTANT_CELLS, biased = (scaled - 0.5f) + WHOLE_BIAS;
    float cell = biased - WHOLE_BIAS, t = scaled - cell;
    return (struct octant_place){as_int(biased) - as_int(WHOLE_BIAS), fma(fma(-t, t, t), fma(cell, warp, warp / 2), t)};
}

/* The index of the cell that holds a corner's plane of z. */
INLINE int octant_index(int x, int y, int z)
{
    return (z * OCTANT_SIDE + x) * OCTANT_SIDE + y;
}

INLINE int4 octant_cell(__global const struct profile *tables, int index)
{
    return ((__global const int4 *)tables->octants)[index];
}

/* A ball's octant, less the caps beyond a corner's three planes, has lost twice the wedges in which two caps overlap.
 * This is the volume of the wedge beyond x = a and y = b, above z = 0: by the divergence theorem, a third of its curved
 * area less each plane face's times that face's distance. `angle` is atan2. */
#define BALL_WEDGE(a, b, height, angle)                                                             \
    (angle(height, (a) * (b)) + (a) * (b) * (height)-angle(height, b) * (a) * (3 - (a) * (a)) / 2 - \
     angle(height, a) * (b) * (3 - (b) * (b)) / 2) /                                                \
        3
#define BALL_CAP_OVER_PI(a) ((1 - (a)) * (1 - (a)) * (2 + (a)) / 12)

INLINE double flat_octant(double3 corner)
{
    if (inner(corner, corner) <= 1) return corner.x * corner.y * corner.z * (3 / (4 * M_PI));
    double volume = M_PI / 6;
#pragma unroll 1
    for (int turn = 0; turn < 3; turn++, corner = corner.yzx) {
        double room = fma(-corner.x, corner.x, fma(-corner.y, corner.y, 1));
        volume -= M_PI * BALL_CAP_OVER_PI(corner.x);
        if (room > 0) volume += BALL_WEDGE(corner.x, corner.y, sqrt(room), atan2);
    }
    return volume * (3 / (4 * M_PI));
}

INLINE double tabulated_octant(__global const struct profile *tables, double3 corner, double warp)
{
    double3 cell = floor(corner * OCTANT_CELLS), t = corner * OCTANT_CELLS - cell;
    t = fma(fma(-t, t, t), (cell + 0.5) * warp, t);
    int index = octant_index(cell.x, cell.y, cell.z);
    int4 below = octant_cell(tables, index);
    double4 c = (double4)((double)below.x, convert_double3(as_float3(below.yzw)));
    if (t.z > 0) {
        int4 above = octant_cell(tables, index + octant_index(0, 0, 1));
        c = fma(t.z, (double4)((double)above.x, convert_double3(as_float3(above.yzw))) - c, c);
    }
    return fma(t.x, fma(t.y, c.w, c.y), fma(t.y, c.z, c.x)) * (1.0 / WHOLE_SHARE);
}

INLINE double signed_octant(double octant, double3 corner, int lower_faces)
{
    return (lower_faces + (corner.x < 0) + (corner.y < 0) + (corner.z < 0)) % 2 ? -octant : octant;
}

/* Of a rectangle's prism, from the centre's plane to z. A GPU waits for the table's four cells at once. */
INLINE double prism_share(struct kernel_shape shape, double warp, double2 low, double2 high, double z)
{
    double share = 0;
#define CORNER(i) ((double3)((i)&1 ? low.x : high.x, (i)&2 ? low.y : high.y, z))
    if (shape.flat) {
#pragma unroll 1
        for (int i = 0; i < 4; i++) share += signed_octant(flat_octant(fabs(CORNER(i))), CORNER(i), popcount(i));
        return share;
    }
#pragma unroll(ON_CPU || !COSTLY_HITS ? 1 : 4)
    for (int i = 0; i < 4; i++)
        share += signed_octant(tabulated_octant(shape.tables, fabs(CORNER(i)), warp), CORNER(i), popcount(i));
#undef CORNER
    return share;
}

/* In double precision, which boxes of any shape and size take. */
INLINE double share_of_box(struct kernel_shape shape, double warp, double3 low, double3 high)
{
    low = clamp(low, -1.0, 1.0);
    high = clamp(high, -1.0, 1.0);
    double3 nearest = fmax(fmax(low, -high), 0), farthest = fmax(-low, high), sides = high - low;
    if (inner(nearest, nearest) >= 1 || !(sides.z > 0)) return 0;
    if (shape.flat && inner(farthest, farthest) <= 1) return sides.x * sides.y * sides.z * (3 / (4 * M_PI));

    bool mirrored = low.z == -high.z;
    double share = prism_share(shape, warp, low.xy, high.xy, high.z);
    return larger(mirrored ? 2 * share : share - prism_share(shape, warp, low.xy, high.xy, low.z), 0);
}
