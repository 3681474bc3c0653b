/* `sampling=area`: what a sphere adds to the mean over a pixel.
 *
 * The ray through the pixel's centre serves for a sphere that is many pixels wide. For the others, the pixel's share is
 * a difference of the profile's quadrant table at its four corners. Neighbours work out their common corners alike,
 * from the grid's origin and not their own, so the shares of a sphere add up to the whole however small it is. */
#include "kernels/geometry/lattice.cl"
#include "kernels/geometry/profile.cl"

INLINE __global const struct pixels *pixels_of(const struct search *search, __global const uchar *io)
{
    return AT(const struct pixels, io, search->pixels);
}

/* Where an image of a wrapped centre lies: in pixels along the two steps, and in distance along the rays. */
INLINE double3 place_in_view(const struct search *search, __global const struct pixels *pixels, double3 centre,
                             double3 image)
{
    double3 origin = TRIPLE(pixels->origin);
    double3 offset = PERIODIC ? offset_to_image(origin, centre, image, search->cell) : centre - origin;
    return (double3)(inner(offset, TRIPLE(pixels->gauges[0])), inner(offset, TRIPLE(pixels->gauges[1])),
                     inner(offset, TRIPLE(pixels->gauges[2])));
}

INLINE bool needs_pixel_means(const struct search *search, __global const uchar *io, double3 centre, double3 image,
                              double radius)
{
    __global const struct pixels *pixels = pixels_of(search, io);
    if (radius < pixels->wide_radius) return true;
    if (radius >= pixels->wide_cut_radius) return false;
    double2 place = place_in_view(search, pixels, centre, image).xy + 0.5;
    double2 to_edge = fmin(place, vload2(0, pixels->shape) - place) * vload2(0, pixels->sides);
    return smaller(to_edge.x, to_edge.y) < radius;
}

/* The share of the sphere that lies beyond a plane at `depth` radii from its centre. Of a shell of radius q, that is a
 * cap of area 2 pi q (q - depth). */
INLINE double share_beyond(__global const struct profile *profile, double depth)
{
    double z = fabs(depth), share = 0;
#pragma unroll 1
    for (uint i = 0; i < profile->shell_count && z < profile->shells[i].edge; i++) {
        __global const struct shell *shell = &profile->shells[i];
        double outer = shell->edge * shell->edge, inner_power = z * z;
#pragma unroll 1
        for (uint n = 0; n <= shell->degree; n++, outer *= shell->edge, inner_power *= z)
            share += shell->powers[n] *
                     ((outer * shell->edge - inner_power * z) / (n + 3) - z * (outer - inner_power) / (n + 2));
    }
    return depth < 0 ? 1 - 2 * M_PI * share : 2 * M_PI * share;
}

/* How a sphere lies over the pixels. */
struct footprint {
    double centre[2]; /* In pixels. */
    double scale[2];  /* Its radii to a pixel. */
    double in_range;  /* Its share within the rays' range, by which all its pixels are scaled alike. */
};

INLINE struct footprint footprint_of(const struct search *search, __global const uchar *io, double3 centre,
                                     double3 image, double radius)
{
    __global const struct pixels *pixels = pixels_of(search, io);
    double3 place = place_in_view(search, pixels, centre, image);
    double per_radius = 1 / larger(radius, pixels->smallest_radius), in_range = 0;
    /* Of a sphere whose centre lies outside the range, only a cap is seen. */
    double outside = larger(larger(pixels->range[0] - place.z, place.z - pixels->range[1]), 0) * per_radius;
    double per_rim = outside > 0 && outside < 1 ? per_radius / sqrt(fma(-outside, outside, 1)) : per_radius;
#pragma unroll 1
    for (uint end = 0; end < 2; end++) {
        double beyond = share_beyond(profile_of(search, io), (pixels->range[end] - place.z) * per_radius);
        in_range += end ? -beyond : beyond;
    }
    return (struct footprint){{place.x, place.y},
                              {pixels->sides[0] * per_rim, pixels->sides[1] * per_rim},
                              radius > 0 && outside < 1 ? larger(in_range, 0) : 0};
}

/* Row and column. */
INLINE double2 pixel_of(const struct search *search, __global const uchar *io, uint probe_index)
{
    __global const struct pixels *pixels = pixels_of(search, io);
    double index = pixels->first + probe_index, row = floor((index + 0.5) / pixels->shape[1]);
    return (double2)(row, fma(-row, pixels->shape[1], index));
}

/* A GPU is slow to convert between integers and doubles, but quick to add 2^52, whose last bit counts ones. */
#define WHOLE_BIAS 0x1.8p52

INLINE double widen_whole(uint number)
{
    return as_double(as_ulong(WHOLE_BIAS) | number) - WHOLE_BIAS;
}

/* Where a pixel's lowest corner falls in the quadrant table. */
struct corner {
    double across, up; /* Within its cell. */
    double unit;       /* With the sign of its quadrant. */
    uint cell;
};

INLINE struct corner find_corner(const struct footprint *footprint, double share_unit, double row, double column)
{
    double x = ((row - 0.5) - footprint->centre[0]) * footprint->scale[0];
    double y = ((column - 0.5) - footprint->centre[1]) * footprint->scale[1];
    double across = smaller(fabs(x), 1) * QUADRANT_CELLS, i = (across - 0.5) + WHOLE_BIAS;
    double up = smaller(fabs(y), 1) * QUADRANT_CELLS, j = (up - 0.5) + WHOLE_BIAS;
    return (struct corner){across - (i - WHOLE_BIAS), up - (j - WHOLE_BIAS),
                           (x < 0) != (y < 0) ? -share_unit : share_unit,
                           (uint)as_ulong(i) * QUADRANT_SIDE + (uint)as_ulong(j)};
}

INLINE uint4 read_cell(__global const struct profile *profile, uint cell)
{
    return ((__global const uint4 *)profile->quadrant)[cell];
}

/* The signed share of the sphere that is seen between its centre and the corner. */
INLINE double share_to_corner(struct corner corner, const uint *cell)
{
    return corner.unit * fma(corner.across, fma(corner.up, widen_whole(cell[3]), widen_whole(cell[1])),
                             fma(corner.up, widen_whole(cell[2]), widen_whole(cell[0])));
}

/* Of the pixel with these corners, in the order of the pixels. What is left beside the sphere is only rounding. */
INLINE double share_between(double first, double second, double third, double fourth)
{
    double share = (fourth - second) - (third - first);
    return share > 1e-15 ? share : 0;
}

/* The share of a sphere that a pixel sees. */
INLINE double pixel_share(const struct search *search, __global const uchar *io, uint probe_index, double3 centre,
                          double3 image, double radius)
{
    struct footprint footprint = footprint_of(search, io, centre, image, radius);
    __global const struct profile *profile = profile_of(search, io);
    double2 pixel = pixel_of(search, io, probe_index);
    double corners[4];
#pragma unroll
    for (uint i = 0; i < 4; i++) {
        struct corner corner = find_corner(&footprint, profile->share_unit, pixel.x + i / 2, pixel.y + i % 2);
        uint cell[4];
        vstore4(read_cell(profile, corner.cell), 0, cell);
        corners[i] = share_to_corner(corner, cell);
    }
    return share_between(corners[0], corners[1], corners[2], corners[3]) * footprint.in_range;
}

/* For the filters, and to tell which walker takes the sphere: the one whose stretch comes closest. */
INLINE struct contact meet_pixel(const struct probe *probe, double3 offset, double radius)
{
    struct contact contact = pass_centre(probe, offset, true);
    contact.half_chord = sqrt(larger(radius * radius - contact.impact_squared, 0));
    contact.distance = contact.exit = larger(smaller(contact.approach, probe->to), probe->from);
    return contact;
}

INLINE double pixel_term(const struct search *search, __global const uchar *io, double share, double radius,
                         double weight)
{
    __global const struct pixels *pixels = pixels_of(search, io);
    if (profile_of(search, io)->normalised) return weight * share * pixels->per_side[0] * pixels->per_side[1];
    return weight * share * (4 * M_PI / 3) * (radius * pixels->per_side[0]) * (radius * pixels->per_side[1]) * radius;
}
