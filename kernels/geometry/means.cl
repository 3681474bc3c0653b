/* `sampling=area`: what a sphere adds to the mean over a probe's box, which is a point's cell, or a ray's pixel along
 * its range.
 *
 * The probe itself serves for a sphere that is many boxes wide. For the others, the box's share comes from octant.cl.
 * Neighbours work out their common faces alike, from the grid's origin and not their own, so the shares of a sphere add
 * up to the whole however small it is. */
#include "kernels/geometry/lattice.cl"
#include "kernels/geometry/octant.cl"

/* A sphere of radius 0 counts as on a face if it lies within this many sides below, so that rounding cannot take it out
 * of the box above. */
#define FACE_TOLERANCE 0x1p-26

INLINE __global const struct boxes *boxes_of(const struct search *search, __global const uchar *io)
{
    return AT(const struct boxes, io, search->boxes);
}

/* How a sphere lies among the boxes. */
struct footprint {
    double3 centre; /* In sides. Box (i, j, k) reaches from there to one further, and a ray's distance counts from 0. */
    double3 scale;  /* Radii to a side. */
};

/* Spheres from this radius on need not be placed. */
INLINE bool is_always_wide(__global const struct boxes *boxes, double radius)
{
    return radius >= boxes->wide_radii[0][1];
}

/* False if the sphere is wide. A smooth one that lies wholly within a ray's range is then widened until its variance
 * has grown by a pixel's, so that its values at the pixels' centres come five times nearer to their means. `image`
 * counts from the wrapped centre to the grid as it was given. */
INLINE bool find_footprint(const struct search *search, __global const struct boxes *boxes, double3 centre,
                           double3 image, double from, double to, double *radius_to_use, struct footprint *footprint)
{
    double radius = *radius_to_use;
    if (is_always_wide(boxes, radius)) return false;
    double3 origin = TRIPLE(boxes->origin), sides = TRIPLE(boxes->sides);
    double3 offset = PERIODIC ? offset_to_image(origin, centre, image, search->cell) : centre - origin;
    double3 place = (double3)(inner(offset, TRIPLE(boxes->gauges[0])), inner(offset, TRIPLE(boxes->gauges[1])),
                              inner(offset, TRIPLE(boxes->gauges[2]))) +
                    (double3)(0.5, 0.5, RAYS ? 0 : 0.5);
    double3 to_edge = fmin(place, TRIPLE(boxes->shape) - place) * sides;
    bool is_cut = to_edge.x < radius || to_edge.y < radius || (!RAYS && to_edge.z < radius);
    double depth = place.z * sides.z, reach = fma(0.5, sides.z, radius);
    bool may_widen = RAYS && boxes->widening > 0 && depth - reach > from && depth + reach < to;
    if (radius >= boxes->wide_radii[may_widen][is_cut]) {
        if (may_widen) *radius_to_use = sqrt(fma(radius, radius, boxes->widening));
        return false;
    }
    footprint->centre = radius > 0 ? place : place + FACE_TOLERANCE;
    footprint->scale =
        radius > 0 ? fmin(sides * (1 / radius), boxes->finest_scale) : 1 / FACE_TOLERANCE / FACE_TOLERANCE;
    return true;
}

/* The indices of a probe's box. For a ray, the last is 0. */
INLINE double3 box_of(__global const struct boxes *boxes, uint probe_index)
{
    double index = boxes->first + probe_index, line = RAYS ? index : floor((index + 0.5) * boxes->per_shape[2]);
    double row = floor((line + 0.5) * boxes->per_shape[1]);
    return (double3)(row, fma(-row, boxes->shape[1], line), fma(-line, boxes->shape[2], index));
}

/* How far a distance along the rays lies beyond the centre, in radii. */
INLINE double depth_in(__global const struct boxes *boxes, const struct footprint *footprint, double distance)
{
    return fma(distance, boxes->per_side[2], -footprint->centre.z) * footprint->scale.z;
}

/* The corners of box (0, 0, 0) in radii from the centre. For a ray, it reaches from one distance to the other. */
INLINE void find_box(__global const struct boxes *boxes, const struct footprint *footprint, double from, double to,
                     double3 *low, double3 *high)
{
    *low = -footprint->centre * footprint->scale;
    *high = (1 - footprint->centre) * footprint->scale;
    if (!RAYS) return;
    low->z = depth_in(boxes, footprint, from);
    high->z = depth_in(boxes, footprint, to);
}

/* `amount` is a weight times a share. */
INLINE double mean_of(struct kernel_shape shape, __global const struct boxes *boxes, double amount, double radius)
{
    double3 per_side = (double3)(boxes->per_side[0], boxes->per_side[1], RAYS ? 1 : boxes->per_side[2]);
    if (!shape.normalised) {
        per_side *= radius;
        amount *= 4 * M_PI / 3;
    }
    return amount * per_side.x * per_side.y * per_side.z;
}
