/* Single-precision tests that rule out boxes and spheres, eight at a time. They may pass what the exact test then
 * refuses, but never refuse what it would pass.
 *
 * They work in a part's frame, on a ray that was first moved up to the part in double precision, so every length is
 * below 3.5. The roundings of the spheres, boxes, ray and tests then add up to less than 45 * 2^-24, and everything is
 * widened by a margin of 2^-18, plus the query's radius, plus what double precision may lose over the distance. */

#define SINGLE_MARGIN 0x1p-18
#define DOUBLE_MARGIN 0x1p-47
#define FRAME_RADIUS 1.7321 /* Of a ball around [-1, 1]^3. */
#define WIDEST_MARGIN 4.0   /* From the frame's centre, this reaches everything. */

/* Each is one instruction on its kind of device, and several on the other. */
#if ON_CPU
#define HIGHER(a, b) ((a) > (b) ? (a) : (b))
#define LOWER(a, b) ((a) < (b) ? (a) : (b))
#else
#define HIGHER fmax
#define LOWER fmin
#endif

struct rough_probe {
    float3 start, unit;
    float length, margin;
    /* A plane at x is crossed at x * inverse + entering, or leaving, by the ray that the margin has thickened. */
    float3 inverse, entering, leaving;
    uint3 near_plane; /* Which of a node's planes the ray comes to first, on each axis. */
    double start_distance, inverse_scale;
};

/* Shortens the ray to end at `distance` from its origin. */
INLINE void end_at(struct rough_probe *rough, double distance)
{
    rough->length = LOWER(rough->length, (float)(distance * rough->inverse_scale - rough->start_distance));
}

/* Narrows the stretch [from, to] of a probe whose origin, give or take `blur`, is `origin` in a part's frame. False if
 * it stays clear of the part. */
INLINE bool narrow_probe(double3 origin, double3 unit, double from, double to, double radius, double blur,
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
    rough->length = length;
    rough->margin = margin;
    rough->start_distance = start_distance;
    rough->inverse_scale = inverse_scale;
    /* No component is 0, so no product is 0 times infinity. */
    int3 backward = rough->unit < 0;
    rough->inverse = 1 / (fabs(rough->unit) < 1e-20f ? (backward ? -1e-20f : 1e-20f) : rough->unit);
    float3 lead = backward ? -rough->margin : rough->margin;
    rough->entering = -(rough->start + lead) * rough->inverse;
    rough->leaving = -(rough->start - lead) * rough->inverse;
    rough->near_plane = (uint3)(0, 1, 2) + (as_uint3(backward) & 3);
    return true;
}

INLINE float8 planes_of(__global const struct node *node, uint plane)
{
    return ((__global const float8 *)node)[plane];
}

/* -1 for each child whose box the probe may touch. `entry` gets how far along the rough ray. */
INLINE int8 cull_children(const struct rough_probe *rough, __global const struct node *node, float8 *entry)
{
    if (!RAYS) {
        float3 low = rough->start - rough->margin, high = rough->start + rough->margin;
        *entry = 0;
        return (planes_of(node, 0) <= high.x) & (planes_of(node, 1) <= high.y) & (planes_of(node, 2) <= high.z) &
               (planes_of(node, 3) >= low.x) & (planes_of(node, 4) >= low.y) & (planes_of(node, 5) >= low.z);
    }
    uint3 near = rough->near_plane, far = (uint3)(3, 5, 7) - near;
    float8 in_x = mad(planes_of(node, near.x), rough->inverse.x, rough->entering.x);
    float8 in_y = mad(planes_of(node, near.y), rough->inverse.y, rough->entering.y);
    float8 in_z = mad(planes_of(node, near.z), rough->inverse.z, rough->entering.z);
    float8 out_x = mad(planes_of(node, far.x), rough->inverse.x, rough->leaving.x);
    float8 out_y = mad(planes_of(node, far.y), rough->inverse.y, rough->leaving.y);
    float8 out_z = mad(planes_of(node, far.z), rough->inverse.z, rough->leaving.z);
    *entry = HIGHER(HIGHER(in_x, in_y), HIGHER(in_z, (float8)0));
    return *entry <= LOWER(LOWER(out_x, out_y), LOWER(out_z, (float8)rough->length));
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
        along = LOWER(HIGHER(along, (float8)0), (float8)rough->length);
        x = mad(along, -rough->unit.x, x);
        y = mad(along, -rough->unit.y, y);
        z = mad(along, -rough->unit.z, z);
    }
    int8 bits = (mad(z, z, mad(y, y, x * x)) <= radius * radius) & (int8)(1, 2, 4, 8, 16, 32, 64, 128);
    int4 four = bits.lo | bits.hi;
    int2 two = four.lo | four.hi;
    return (two.x | two.y) & ((1 << count) - 1);
}
