/* The search of a point with a limit, in one part of a set: the nearest child first, within a ball that shrinks with
 * the walker's bound.
 *
 * A box's signed distance, negative inside, is no more than the gap to any sphere in it, nor than the distance to its
 * centre. It is found in single precision, where no length exceeds 2 + `size`, so the margins of cull.cl hold if they
 * grow with the point's distance from the part. */
#include "kernels/geometry/cull.cl"
#include "kernels/walk/walker.cl"

#define FARTHEST_ROUGH 0x1p60 /* Beyond it, squares would overflow a float. */

struct ball {
    float3 centre; /* In the part's frame. */
    float touch;   /* How far a sphere's surface may be. */
    /* The highest ranks that a box and a sphere may have. */
    int box_reach, sphere_reach;
    double inverse_scale, margin;
};

/* Integers in the order of the floats. */
#define ORDERED(bits) ((bits) ^ ((bits) >> 31 & INT_MAX))

/* The slot, in the low bits, makes each rank different. */
INLINE int8 with_slots(int8 ranks)
{
    return (ranks & -WIDTH) | (int8)(0, 1, 2, 3, 4, 5, 6, 7);
}

INLINE int8 ranks_of(float8 distances, int8 wanted)
{
    return wanted ? with_slots(ORDERED(as_int8(distances))) : INT_MAX;
}

INLINE int rank_limit(const struct ball *ball, double distance)
{
    return ORDERED(as_int((float)fma(distance, ball->inverse_scale, ball->margin))) | (WIDTH - 1);
}

/* How far the point can be from a sphere's box, if the sphere is to come before the bound. */
INLINE double reach_of(const struct scene *scene, const struct walker *walker)
{
    double radius = probe_radius(scene->search, scene->io, walker->probe_index), bound = walker->bound.distance;
    if (!scene->search->by_gap) return smaller(radius, bound);
    return radius + bound + DOUBLE_MARGIN * (radius + fabs(bound));
}

INLINE void shrink(const struct scene *scene, const struct walker *walker, struct ball *ball)
{
    ball->box_reach = ball->sphere_reach = rank_limit(ball, reach_of(scene, walker));
    if (!scene->search->by_gap) ball->sphere_reach = rank_limit(ball, walker->bound.distance);
}

/* For a point that is at `origin` in a part's frame, give or take `blur`. False if the part is out of reach. */
INLINE bool make_ball(const struct scene *scene, const struct walker *walker, double3 origin, double blur,
                      double inverse_scale, struct ball *ball)
{
    double size = fabs(origin.x) + fabs(origin.y) + fabs(origin.z);
    double margin = SINGLE_MARGIN * (1 + size) + DOUBLE_MARGIN * blur * inverse_scale;
    if (largest_magnitude(origin) - 1 > fma(reach_of(scene, walker), inverse_scale, margin)) return false;
    if (size > FARTHEST_ROUGH) {
        origin = 0;
        margin = INFINITY;
    }
    double touch = scene->search->by_gap ? INFINITY : probe_radius(scene->search, scene->io, walker->probe_index);
    ball->centre = convert_float3(origin);
    ball->touch = fma(touch, inverse_scale, margin);
    ball->inverse_scale = inverse_scale;
    ball->margin = margin;
    shrink(scene, walker, ball);
    return true;
}

/* The signed distances to the children's boxes along one axis. */
INLINE float8 beyond_slabs(struct slabs slabs, float corner, float step)
{
    float8 below = mad(slabs.first, step, corner), above = -mad(slabs.second, step, corner);
    return below > above ? below : above;
}

INLINE int8 rank_children(const struct ball *ball, __global const struct node *node)
{
    float4 grid = *(__global const float4 *)node->corner;
    float3 corner = mad(-BYTE_BIAS, grid.w, grid.xyz) - ball->centre;
    struct slabs along_x = load_slabs(node, 0, false);
    float8 x = beyond_slabs(along_x, corner.x, grid.w), y = beyond_slabs(load_slabs(node, 1, false), corner.y, grid.w),
           z = beyond_slabs(load_slabs(node, 2, false), corner.z, grid.w);
    float8 most = x > y ? x : y;
    most = most > z ? most : z;
    x = x > 0 ? x : 0, y = y > 0 ? y : 0, z = z > 0 ? z : 0;
    /* The box of an unused slot is inside out. */
    return ranks_of(most > 0 ? sqrt(mad(z, z, mad(y, y, x * x))) : most, along_x.first <= along_x.second);
}

/* By the gap, or by the distance to the centre. */
INLINE int8 rank_spheres(const struct ball *ball, bool by_gap, __global const float4 *spheres, uint count)
{
    float4 s[WIDTH];
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) s[i] = ON_CPU || i < count ? spheres[i] : 0;
#define ACROSS(part) ((float8)(s[0].part, s[1].part, s[2].part, s[3].part, s[4].part, s[5].part, s[6].part, s[7].part))
    float8 x = ACROSS(x) - ball->centre.x, y = ACROSS(y) - ball->centre.y, z = ACROSS(z) - ball->centre.z;
    float8 distance = sqrt(mad(z, z, mad(y, y, x * x))), gap = distance - ACROSS(w);
#undef ACROSS
    return ranks_of(by_gap ? gap : distance, (gap <= ball->touch) & ((int8)(0, 1, 2, 3, 4, 5, 6, 7) < (int)count));
}
