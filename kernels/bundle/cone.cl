/* Takes a bundle's cone into the frame of a part, where it culls as a thick ray does. */
#include "kernels/bundle/state.cl"

INLINE double widest(const struct cone *cone)
{
    return larger(cone->first_radius, cone->last_radius);
}

/* False if the cone stays clear of the part. `origin` is that of the bundle's frame.
 *
 * Take a centre at d from the axis, where the radius is r and grows by k for each length along it. The ball that lies x
 * further on reaches to within sqrt(d^2 + x^2) - r - k x of that centre, which is at least d sqrt(1 - k^2) - r. */
INLINE bool make_rough_cone(const struct search *search, const struct cone *cone, double3 origin, double3 image,
                            __global const struct part *part, struct rough_cone *rough)
{
    double3 shift = origin - TRIPLE(part->centre), start = TRIPLE(cone->start) + shift;
    double blur = inner(fabs(shift), 1);
    if (PERIODIC) {
        start -= shift_of(image, search->cell);
        blur += blur_of(image, search->cell);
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
