/* Bounds the probes of a bundle by a ball that moves along an axis and whose radius changes evenly on the way.
 *
 * Each ray is extended to two planes that all their stretches lie between. If it meets them within r0 of c0 and within
 * r1 of c1, then a share s of the way it is within (1 - s) r0 + s r1 of (1 - s) c0 + s c1. Points have one ball. */

/* Far more than the few roundings here and in the exact test can move a probe, relative to the lengths involved. */
#define CONE_MARGIN 0x1p-44

struct cone {
    double3 centre; /* Of the part that it was fitted to. `start` counts from here. */
    double3 start, unit;
    double length;
    double first_radius, last_radius; /* With the query's. Negative if no probe comes near, infinite if they fan out. */
};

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

/* `heading` is the direction of one of the rays. Every item must call. */
INLINE struct cone bound_bundle(__local struct common *common, const struct slots *slots, double3 heading,
                                double radius, __global const struct part *part)
{
    double3 centre = TRIPLE(part->centre), end;
    struct cone cone = {.centre = centre, .unit = heading};
    if (!RAYS) {
        cone.first_radius = cone.last_radius = radius + ball_around(common, slots, centre, heading, 0, &cone.start);
        return cone;
    }

    double spans[3] = {-INFINITY, -INFINITY, -INFINITY}; /* Least depth, greatest depth, least cosine. */
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        double3 origin = IN_SLOT(slots->origin) - centre, unit = IN_SLOT(slots->unit);
        double from = slots->from[slot], to = slots->to[slot], cosine = inner(unit, heading);
        if (!PERIODIC) {
            double closest = -inner(origin, unit), reach = inner(TRIPLE(part->half_size), fabs(unit)) + radius;
            reach += CONE_MARGIN * (reach + inner(fabs(origin), 1));
            from = larger(from, closest - reach);
            to = smaller(to, closest + reach);
        }
        if (isnan(origin.x)) continue;
        spans[2] = larger(-cosine, spans[2]);
        if (from > to) continue;
        spans[0] = larger(-fma(from, cosine, inner(origin, heading)), spans[0]);
        spans[1] = larger(fma(to, cosine, inner(origin, heading)), spans[1]);
    }
    take_greatest(common, spans, 3);
    if (spans[1] == -INFINITY || spans[2] > -0.5) {
        cone.first_radius = cone.last_radius = spans[1] == -INFINITY ? -1 : INFINITY;
        return cone;
    }

    radius += CONE_MARGIN * (fabs(spans[0]) + fabs(spans[1]));
    cone.first_radius = radius + ball_around(common, slots, centre, heading, -spans[0], &cone.start);
    cone.last_radius = radius + ball_around(common, slots, centre, heading, spans[1], &end);
    cone.length = sqrt(inner(end - cone.start, end - cone.start));
    if (cone.length > 1e-150) cone.unit = (end - cone.start) / cone.length;
    return cone;
}

/* The cone in the frame of a part, or of an image of it. */
struct rough_cone {
    struct rough_probe axis;
    float widest;
};

/* False if the cone stays clear of the part.
 *
 * Take a centre at d from the axis, where the radius is r and grows by k for each length along it. The ball that lies x
 * further on reaches to within sqrt(d^2 + x^2) - r - k x of that centre, which is at least d sqrt(1 - k^2) - r. */
INLINE bool make_rough_cone(const struct search *search, const struct cone *cone, double3 image,
                            __global const struct part *part, struct rough_cone *rough)
{
    double3 period = TRIPLE(search->cell.period), shift = cone->centre - TRIPLE(part->centre),
            start = cone->start + shift;
    double blur = inner(fabs(shift), 1);
    if (PERIODIC) {
        start = fma(-image, period, start);
        blur += inner(fabs(image) + 1, period);
    }
    struct rough_probe *axis = &rough->axis;
    if (!make_rough_probe(start * part->inverse_scale, cone->unit, 0, cone->length, widest(cone), blur,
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
INLINE struct rough_probe ray_past(const struct rough_cone *cone, __global const struct node *node)
{
    struct rough_probe ray = cone->axis;
    if (!RAYS) return ray;
    float4 grid = *(__global const float4 *)node->corner;
    float middle = dot(mad(128, grid.w, grid.xyz) - ray.start, ray.unit), reach = 222 * grid.w + cone->widest;
    thicken(&ray, min(ray.margin + ray.taper * middle + fabs(ray.taper) * reach, cone->widest));
    return ray;
}
