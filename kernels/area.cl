/* `sampling=area`: what a sphere adds to the mean over a pixel.
 *
 * The ray through the pixel's centre serves for a sphere that is many pixels wide. For the others, the pixel's share is
 * a difference of the profile's quadrant table at its four corners. Neighbours work out their common corners alike,
 * from the grid's origin and not their own, so the shares of a sphere add up to the whole however small it is. */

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

/* The signed share of the sphere that is seen between its centre and a point, given in radii. */
INLINE double share_to_corner(__global const struct profile *profile, double x, double y)
{
    double2 scaled = fmin(fabs((double2)(x, y)), 1.0) * QUADRANT_CELLS;
    uint i = min((uint)scaled.x, QUADRANT_CELLS - 1u), j = min((uint)scaled.y, QUADRANT_CELLS - 1u);
    __global const double *low = &profile->quadrant[i][j], *high = &profile->quadrant[i + 1][j];
    double first = fma(scaled.y - j, low[1] - low[0], low[0]), second = fma(scaled.y - j, high[1] - high[0], high[0]);
    double share = fma(scaled.x - i, second - first, first);
    return (x < 0) != (y < 0) ? -share : share;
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

/* The share of a sphere that a pixel sees. A range that cuts the sphere scales all its pixels alike. */
INLINE double pixel_share(const struct search *search, __global const uchar *io, uint probe_index,
                          const struct probe *probe, double3 centre, double3 image, double radius)
{
    if (radius == 0) return 0;
    __global const struct pixels *pixels = pixels_of(search, io);
    __global const struct profile *profile = profile_of(search, io);
    double3 place = place_in_view(search, pixels, centre, image);
    double per_radius = 1 / larger(radius, pixels->smallest_radius);
    double index = pixels->first + probe_index, row = floor((index + 0.5) / pixels->shape[1]);
    double2 pixel = (double2)(row, fma(-row, pixels->shape[1], index)), scale = vload2(0, pixels->sides) * per_radius;
    double2 low = ((pixel - 0.5) - place.xy) * scale, high = ((pixel + 0.5) - place.xy) * scale;
    if (any(low >= 1) || any(high <= -1)) return 0;

    double share = (share_to_corner(profile, high.x, high.y) - share_to_corner(profile, low.x, high.y)) -
                   (share_to_corner(profile, high.x, low.y) - share_to_corner(profile, low.x, low.y));
    double in_range = 0;
#pragma unroll 1
    for (uint end = 0; end < 2; end++) {
        double beyond = share_beyond(profile, ((end ? probe->to : probe->from) - place.z) * per_radius);
        in_range += end ? -beyond : beyond;
    }
    return larger(share, 0) * larger(in_range, 0);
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
