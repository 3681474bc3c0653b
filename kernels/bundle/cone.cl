/* Fits a cone to the probes of a bundle.
 *
 * Each ray is extended to two planes that all their stretches lie between. If it meets them within r0 of c0 and within
 * r1 of c1, then a share s of the way it is within (1 - s) r0 + s r1 of (1 - s) c0 + s c1. Points have one ball. */
#include "kernels/bundle/state.cl"

/* Far more than the few roundings here and in the exact test can move a probe, relative to the lengths involved. */
#define CONE_MARGIN 0x1p-44

INLINE double widest(const struct cone *cone)
{
    return larger(cone->first_radius, cone->last_radius);
}

/* Where the slot's ray has come `depth` along `heading`. */
INLINE double3 point_at(const struct slots *slots, uint slot, double3 centre, double3 heading, double depth)
{
    double3 origin = IN_SLOT(slots->origin) - centre, unit = IN_SLOT(slots->unit);
    return RAYS ? fma((depth - inner(origin, heading)) / inner(unit, heading), unit, origin) : origin;
}

/* Returns the radius. Comparisons pass over the slots that are not a number. */
INLINE double ball_around(__local struct common *common, const struct slots *slots, double3 centre, double3 heading,
                          double depth, double3 *middle)
{
    double box[6] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY}, reach[2] = {0, 0};
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        double3 point = point_at(slots, slot, centre, heading, depth);
        double sides[6] = {point.x, point.y, point.z, -point.x, -point.y, -point.z};
#pragma unroll
        for (uint i = 0; i < 6; i++) box[i] = larger(sides[i], box[i]);
    }
    take_greatest(common, box, 6);
    *middle = (TRIPLE(box) - TRIPLE(box + 3)) / 2;
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        double3 away = point_at(slots, slot, centre, heading, depth) - *middle;
        reach[0] = larger(inner(away, away), reach[0]);
        reach[1] = larger(inner(fabs(IN_SLOT(slots->origin) - centre), 1), reach[1]);
    }
    take_greatest(common, reach, 2);
    /* The last term is for squares that underflow. */
    return sqrt(reach[0]) * (1 + CONE_MARGIN) + CONE_MARGIN * (reach[1] + fabs(depth)) + 1e-150;
}

/* Every item must call, and gets the same. */
INLINE void bound_bundle(__local struct common *common, const struct slots *slots, double radius,
                         __global const struct part *part, struct cone *cone)
{
    double3 centre = TRIPLE(part->centre), heading = TRIPLE(common->course.heading), start, end;
    *cone = (struct cone){{centre.x, centre.y, centre.z}, .unit = {heading.x, heading.y, heading.z}};
    if (!RAYS) {
        cone->first_radius = cone->last_radius = radius + ball_around(common, slots, centre, heading, 0, &start);
        vstore3(start, 0, cone->start);
        return;
    }

    enum { NEAREST, FARTHEST, LEAST_COSINE, LAST_START, FIRST_END, NUM_SPANS }; /* What is least is negated. */
    double spans[NUM_SPANS] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY, -INFINITY};
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        double3 origin = IN_SLOT(slots->origin) - centre, unit = IN_SLOT(slots->unit);
        if (isnan(origin.x)) continue;
        double from = slots->from[slot], to = slots->to[slot], cosine = inner(unit, heading),
               depth = inner(origin, heading);
        double blur = CONE_MARGIN * inner(fabs(origin), 1);
        spans[LEAST_COSINE] = larger(-cosine, spans[LEAST_COSINE]);
        spans[LAST_START] = larger(fma(from, cosine + CONE_MARGIN, depth + blur), spans[LAST_START]);
        spans[FIRST_END] = larger(-fma(to, cosine - CONE_MARGIN, depth - blur), spans[FIRST_END]);
        if (!PERIODIC) {
            double closest = -inner(origin, unit);
            double reach = (inner(TRIPLE(part->half_size), fabs(unit)) + radius) * (1 + CONE_MARGIN) + blur;
            from = larger(from, closest - reach);
            to = smaller(to, closest + reach);
        }
        if (from > to) continue;
        spans[NEAREST] = larger(-fma(from, cosine, depth), spans[NEAREST]);
        spans[FARTHEST] = larger(fma(to, cosine, depth), spans[FARTHEST]);
    }
    take_greatest(common, spans, NUM_SPANS);
    cone->uncut_from = spans[LAST_START];
    cone->uncut_to = -spans[FIRST_END];
    if (spans[FARTHEST] == -INFINITY || spans[LEAST_COSINE] > -0.5) {
        cone->first_radius = cone->last_radius = spans[FARTHEST] == -INFINITY ? -1 : INFINITY;
        return;
    }

    radius += CONE_MARGIN * (fabs(spans[NEAREST]) + fabs(spans[FARTHEST]));
    cone->first_radius = radius + ball_around(common, slots, centre, heading, -spans[NEAREST], &start);
    cone->last_radius = radius + ball_around(common, slots, centre, heading, spans[FARTHEST], &end);
    vstore3(start, 0, cone->start);
    cone->length = sqrt(inner(end - start, end - start));
    if (cone->length > 1e-150) vstore3((end - start) / cone->length, 0, cone->unit);
}

/* False if the cone stays clear of the part.
 *
 * Take a centre at d from the axis, where the radius is r and grows by k for each length along it. The ball that lies x
 * further on reaches to within sqrt(d^2 + x^2) - r - k x of that centre, which is at least d sqrt(1 - k^2) - r. */
INLINE bool make_rough_cone(const struct search *search, const struct cone *cone, double3 image,
                            __global const struct part *part, struct rough_cone *rough)
{
    double3 period = TRIPLE(search->cell.period), shift = TRIPLE(cone->centre) - TRIPLE(part->centre),
            start = TRIPLE(cone->start) + shift;
    double blur = inner(fabs(shift), 1);
    if (PERIODIC) {
        start = fma(-image, period, start);
        blur += inner(fabs(image) + 1, period);
    }
    struct rough_probe *axis = &rough->axis;
    if (!make_rough_probe(start * part->inverse_scale, TRIPLE(cone->unit), 0, cone->length, widest(cone), blur,
                          part->inverse_scale, axis))
        return false;
    rough->widest = axis->margin;
    axis->taper = 0;
    axis->flattening = 1;
    double growth = cone->last_radius - cone->first_radius;
    if (!RAYS || !(2 * fabs(growth) < cone->length) || axis->inverse_scale == 0) return true;

    double taper = growth / cone->length;
    double slack = (widest(cone) - cone->first_radius) * axis->inverse_scale - taper * axis->start_distance;
    axis->margin += SINGLE_MARGIN * (1 + axis->margin) - slack;
    axis->taper = taper;
    axis->flattening = 1 - taper * taper;
    return true;
}

/* A ray that is as thick as the cone is anywhere near the node. */
INLINE struct rough_probe ray_past(__local const struct rough_cone *cone, __global const struct node *node)
{
    struct rough_probe ray = cone->axis;
    if (!RAYS) return ray;
    float4 grid = *(__global const float4 *)node->corner;
    float middle = dot(mad(128, grid.w, grid.xyz) - ray.start, ray.unit), reach = 222 * grid.w + cone->widest;
    thicken(&ray, min(ray.margin + ray.taper * middle + fabs(ray.taper) * reach, cone->widest));
    return ray;
}
