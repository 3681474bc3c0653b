/* Single-precision tests that rule out boxes and spheres, eight at a time. They may pass what the exact test then
 * refuses, but never refuse what it would pass.
 *
 * They work in a part's frame, on a ray that was first moved up to the part in double precision. So coordinates and
 * radii are at most 1, a ray that can touch anything starts within 2.5 of the frame's centre and is at most 3.5 long,
 * and a centre lies within 4.2 of that start. Each rounding then acts as a shift of the sphere, in units of 2^-24:
 *
 *     the ray         start 2.5, direction 3.5, length 3.5                                               9.5
 *     and a sphere    centre and radius 3, offset 4.2, the point along the ray 20, the perpendicular 4.5,
 *                     the squares 4                                                                     35.7
 *     or a box        its planes 3, thickening 2.5, the inverse (2.5 ulps) 17.5, the crossing 14.5      37.5
 *
 * Either sum is under 64, which is SINGLE_MARGIN; a thick ray scales it along with the lengths. (Decoding a plane errs
 * in proportion to the node's step, for which fit_level leaves room.) In double precision, the move into the frame and
 * the exact test itself each shift a sphere by under 20 * 2^-53 of its distance from the origin, which DOUBLE_MARGIN
 * covers. Everything is widened by both, and by the query's radius. */
#include "kernels/geometry/space.cl"

#define SINGLE_MARGIN 0x1p-18
#define DOUBLE_MARGIN 0x1p-47
#define FRAME_RADIUS 1.7321 /* Of a ball around [-1, 1]^3. */
#define WIDEST_MARGIN 4.0   /* From the frame's centre, this reaches everything. */

/* Whatever is called rough is in single precision, and serves only to cull. */
struct rough_probe {
    float3 start, unit;
    float length, margin;
    float taper, flattening; /* For a bundle: see make_rough_cone. */
    /* A plane at x is crossed at x * inverse + entering, or leaving, by the ray that the margin has thickened. */
    float3 inverse, entering, leaving;

    double start_distance, inverse_scale;
};

/* Shortens the ray to end at `distance` from its origin. */
INLINE void end_at(struct rough_probe *rough, double distance)
{
    rough->length = min(rough->length, (float)larger(distance * rough->inverse_scale - rough->start_distance, 0));
}

INLINE void thicken(struct rough_probe *rough, float margin)
{
    float3 lead = rough->unit < 0 ? -margin : margin;
    rough->margin = margin;
    rough->entering = -(rough->start + lead) * rough->inverse;
    rough->leaving = -(rough->start - lead) * rough->inverse;
}

/* Narrows the stretch [from, to] of a probe whose origin, give or take `blur`, is `origin` in a part's frame. False if
 * it stays clear of the part. */
INLINE bool make_rough_probe(double3 origin, double3 unit, double from, double to, double radius, double blur,
                             double inverse_scale, struct rough_probe *rough)
{
    double size = fabs(origin.x) + fabs(origin.y) + fabs(origin.z) + blur * inverse_scale;
    double margin = radius * inverse_scale + DOUBLE_MARGIN * size;
    margin += SINGLE_MARGIN * (1 + margin);
    double reach = FRAME_RADIUS * (1 + margin), start_distance = 0, length = 0;
    if (RAYS) {
        double closest = -inner(origin, unit);
        start_distance = larger(from * inverse_scale, closest - reach);
        length = smaller(to * inverse_scale, closest + reach) - start_distance;
        origin = fma(start_distance, unit, origin);
    }
    if (length < 0 || largest_magnitude(origin) > (RAYS ? 1.5 * reach : 1 + margin)) return false;
    if (margin > WIDEST_MARGIN) {
        margin = WIDEST_MARGIN;
        origin = start_distance = length = inverse_scale = 0;
    }

    rough->start = convert_float3(origin);
    rough->unit = convert_float3(unit);
    rough->length = fabs(length); /* Not -0. */
    rough->start_distance = start_distance;
    rough->inverse_scale = inverse_scale;
    /* No component is 0, so no product is 0 times infinity. */
    rough->inverse = 1 / (fabs(rough->unit) < 1e-20f ? (rough->unit < 0 ? -1e-20f : 1e-20f) : rough->unit);
    thicken(rough, margin);
    return true;
}

/* The bytes as floats, each plus BYTE_BIAS. A GPU is slow to convert them, but quick to move a byte into the mantissa
 * of 2^15. Taking the bias off again costs a hundredth of a step. */
#if ON_CPU
#define BYTE_BIAS 0.0f
INLINE float8 widen(uint2 bytes)
{
    return convert_float8(as_uchar8(bytes));
}
#else
#define BYTE_BIAS 0x1p15f
INLINE float widen_byte(uint bytes, uint index)
{
#if defined(__NV_CL_C_VERSION)
    uint bits;
    asm("prmt.b32 %0, %1, 0x47000000, %2;" : "=r"(bits) : "r"(bytes), "r"(0x7404 + 16 * index));
    return as_float(bits);
#else
    return as_float((uchar4)(0, (uchar)(bytes >> 8 * index), 0, 0x47));
#endif
}

INLINE float8 widen(uint2 bytes)
{
    return (float8)(widen_byte(bytes.x, 0), widen_byte(bytes.x, 1), widen_byte(bytes.x, 2), widen_byte(bytes.x, 3),
                    widen_byte(bytes.y, 0), widen_byte(bytes.y, 1), widen_byte(bytes.y, 2), widen_byte(bytes.y, 3));
}
#endif

/* The children's two planes on one axis, or where a ray crosses them. */
struct slabs {
    float8 first, second;
};

INLINE struct slabs load_slabs(__global const struct node *node, uint axis, bool backward)
{
    __global const uint2 *planes = (__global const uint2 *)node->planes[axis];
    if (ON_CPU) return (struct slabs){widen(planes[backward]), widen(planes[!backward])};
    uint4 both = *(__global const uint4 *)planes;
    return (struct slabs){widen(backward ? both.hi : both.lo), widen(backward ? both.lo : both.hi)};
}

INLINE struct slabs cross_slabs(__global const struct node *node, uint axis, float corner, float step, float inverse,
                                float entering, float leaving)
{
    struct slabs slabs = load_slabs(node, axis, inverse < 0);
    return (struct slabs){mad(slabs.first, step * inverse, mad(corner, inverse, entering)),
                          mad(slabs.second, step * inverse, mad(corner, inverse, leaving))};
}

/* -1 for each child whose box the probe may touch. `entry` gets the bits of how far along the rough ray.
 *
 * Floats that are not negative order as their bits do, and negative ones stay below them. So distances are compared as
 * integers, for which devices have quicker minima and maxima. Oclgrind gets those wrong between a vector and a scalar,
 * hence the casts. */
INLINE int8 cull_children(const struct rough_probe *rough, __global const struct node *node, int8 *entry)
{
    float4 grid = *(__global const float4 *)node->corner;
    float3 corner = mad(-BYTE_BIAS, grid.w, grid.xyz);
    if (!RAYS) {
        float3 low = (rough->start - rough->margin - corner) * (1 / grid.w),
               high = (rough->start + rough->margin - corner) * (1 / grid.w);
        struct slabs x = load_slabs(node, 0, false), y = load_slabs(node, 1, false), z = load_slabs(node, 2, false);
        *entry = 0;
        return (x.first <= high.x) & (y.first <= high.y) & (z.first <= high.z) & (x.second >= low.x) &
               (y.second >= low.y) & (z.second >= low.z);
    }
    struct slabs x = cross_slabs(node, 0, corner.x, grid.w, rough->inverse.x, rough->entering.x, rough->leaving.x);
    struct slabs y = cross_slabs(node, 1, corner.y, grid.w, rough->inverse.y, rough->entering.y, rough->leaving.y);
    struct slabs z = cross_slabs(node, 2, corner.z, grid.w, rough->inverse.z, rough->entering.z, rough->leaving.z);
    *entry = max(max(max(as_int8(x.first), as_int8(y.first)), as_int8(z.first)), (int8)0);
    return *entry <=
           min(min(min(as_int8(x.second), as_int8(y.second)), as_int8(z.second)), (int8)as_int(rough->length));
}

INLINE uint bits_of(int8 flags)
{
    int8 bits = flags & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    int4 four = bits.lo | bits.hi;
    int2 two = four.lo | four.hi;
    return two.x | two.y;
}

/* Bit i is set if the probe may touch spheres[i], of `count`. */
INLINE uint cull_spheres(const struct rough_probe *rough, __global const float4 *spheres, uint count)
{
    /* A CPU would rather read past the leaf, for which the buffer is padded, than branch. */
    float4 s[WIDTH];
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) s[i] = ON_CPU || i < count ? spheres[i] : 0;
#define ACROSS(part) ((float8)(s[0].part, s[1].part, s[2].part, s[3].part, s[4].part, s[5].part, s[6].part, s[7].part))
    float8 x = ACROSS(x) - rough->start.x, y = ACROSS(y) - rough->start.y, z = ACROSS(z) - rough->start.z;
    float8 radius = ACROSS(w) + rough->margin;
#undef ACROSS

    if (RAYS) {
        float8 along = mad(z, rough->unit.z, mad(y, rough->unit.y, x * rough->unit.x));
        along = as_float8(max(min(as_int8(along), (int8)as_int(rough->length)), (int8)0));
        x = mad(along, -rough->unit.x, x);
        y = mad(along, -rough->unit.y, y);
        z = mad(along, -rough->unit.z, z);
        if (BUNDLED) radius = mad(along, rough->taper, radius);
    }
    float8 squared = mad(z, z, mad(y, y, x * x));
    if (RAYS && BUNDLED) squared *= rough->flattening;
    return bits_of(squared <= radius * radius) & ((1 << count) - 1);
}
