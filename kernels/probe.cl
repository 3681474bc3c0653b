/* A ray or point as the kernels use it, and the one test that decides whether it hits a sphere. */

#define AT(type, buffer, offset) ((__global type *)((buffer) + (offset)))

/* A probe's row in one of their columns. */
#define PROBE_ROW(type, search, io, column, index) \
    AT(type, io, (search)->probes[column].offset + (ulong)(search)->probes[column].stride * (index))

struct probe {
    double3 origin; /* Wrapped, in a periodic set. */
    double3 unit;   /* The direction. */
    double from, to;
};

INLINE double3 given_origin(const struct search *search, __global const uchar *io, uint index)
{
    return vload3(0, PROBE_ROW(const double, search, io, PROBE_ORIGIN, index));
}

INLINE double3 given_vector(const struct search *search, __global const uchar *io, uint index)
{
    return vload3(0, PROBE_ROW(const double, search, io, PROBE_VECTOR, index));
}

/* No part of a struct probe, since a load costs a GPU less than the registers would. */
INLINE double probe_radius(const struct search *search, __global const uchar *io, uint index)
{
    return *PROBE_ROW(const double, search, io, PROBE_RADIUS, index);
}

INLINE struct probe load_probe(const struct search *search, __global const uchar *io, uint index, bool rays,
                               bool periodic)
{
    double3 origin = given_origin(search, io, index);
    struct probe probe = {periodic ? wrap(origin, search->cell) : origin, 0, 0, INFINITY};
    if (!rays) return probe;

    /* Adding 0 turns -0 into 0, which would otherwise show in a clipped distance. */
    probe.from = 0.0 + *PROBE_ROW(const double, search, io, PROBE_MIN_DISTANCE, index);
    probe.to = 0.0 + *PROBE_ROW(const double, search, io, PROBE_MAX_DISTANCE, index);
    bool segment = *PROBE_ROW(const uchar, search, io, PROBE_SEGMENT, index);
    double3 direction = given_vector(search, io, index);
    if (segment) direction -= origin;

    /* A power of two keeps the squares of a tiny direction from underflowing, and changes no digit. */
    bool tiny = largest_magnitude(direction) < 0x1p-400;
    if (tiny) direction *= 0x1p600;
    double length = sqrt(inner(direction, direction));
    probe.unit = length > 0 ? direction / length : (double3)(1, 0, 0);
    if (segment) probe.to = smaller(probe.to, tiny ? length * 0x1p-600 : length);
    return probe;
}

/* An image of a wrapped centre, as a sum of two doubles. */
struct image_centre {
    double3 rounded, error;
};

/* The shift is a period long and the offset from a probe can be tiny, so both roundings are recovered: the product's by
 * fma, and the sum's by Knuth's two-sum. */
INLINE struct image_centre centre_of_image(double3 centre, double3 image, struct cell cell)
{
    double3 shift = image * TRIPLE(cell.period), sum = centre + shift, shift_part = sum - centre;
    double3 error = (centre - (sum - shift_part)) + (shift - shift_part);
    return (struct image_centre){sum, error + fma(image, TRIPLE(cell.period), -shift)};
}

INLINE double3 offset_to_image(double3 origin, double3 centre, double3 image, struct cell cell)
{
    struct image_centre shifted = centre_of_image(centre, image, cell);
    return (shifted.rounded - origin) + shifted.error;
}

INLINE ulong pack_image(double3 image)
{
    ulong3 biased = convert_ulong3(image + (1 << (IMAGE_BITS - 1)));
    return biased.x << 2 * IMAGE_BITS | biased.y << IMAGE_BITS | biased.z;
}

INLINE double3 unpack_image(ulong packed)
{
    ulong3 biased = (ulong3)(packed >> 2 * IMAGE_BITS, packed >> IMAGE_BITS, packed) % (1 << IMAGE_BITS);
    return convert_double3(biased) - (1 << (IMAGE_BITS - 1));
}

/* How a probe meets a sphere. */
struct contact {
    double approach;       /* Distance along the ray's line to where it passes the centre. */
    double impact_squared; /* From that line, or from the point, to the centre. */
    double half_chord;     /* Of the whole line. */
    double distance, exit;
};

/* `offset` leads from the origin to the centre.
 *
 * The line meets the sphere at approach -+ sqrt(radius^2 - impact^2). The textbook gets impact^2 as
 * |offset|^2 - approach^2, whose error grows with the square of the distance. Here it is the squared length of the
 * perpendicular itself, offset - approach * unit, whose error is a few ulps of |offset|: the answer is exact for a
 * sphere that is moved by no more than that.
 *
 * It is written in scalars, so that a CPU's compiler can vectorise a bundle's loop over it. */
INLINE struct contact pass_line(const double *offset, const double *unit, bool rays)
{
    double approach = 0, x = offset[0], y = offset[1], z = offset[2];
    if (rays) {
        approach = fma(z, unit[2], fma(y, unit[1], x * unit[0]));
        x = fma(-approach, unit[0], x);
        y = fma(-approach, unit[1], y);
        z = fma(-approach, unit[2], z);
    }
    return (struct contact){approach, fma(z, z, fma(y, y, x * x)), 0, 0, 0};
}

INLINE struct contact pass_centre(const struct probe *probe, double3 offset, bool rays)
{
    double offsets[3] = {offset.x, offset.y, offset.z}, unit[3] = {probe->unit.x, probe->unit.y, probe->unit.z};
    return pass_line(offsets, unit, rays);
}

/* Completes the contact of a line that meets the sphere. False if it does so outside the range. */
INLINE bool clip_to_range(struct contact *contact, double radius_squared, double from, double to)
{
    contact->half_chord = sqrt(radius_squared - contact->impact_squared);
    contact->distance = larger(contact->approach - contact->half_chord, from);
    contact->exit = smaller(contact->approach + contact->half_chord, to);
    return contact->distance <= contact->exit;
}

INLINE bool touches(const struct probe *probe, double3 offset, double radius, bool rays, struct contact *contact)
{
    *contact = pass_centre(probe, offset, rays);
    double room = radius * radius - contact->impact_squared;
    if (room < 0) return false;
    if (!rays) {
        contact->distance = contact->exit = sqrt(contact->impact_squared);
        return true;
    }
    return clip_to_range(contact, radius * radius, probe->from, probe->to);
}

/* How mode nearest meets every sphere: at its gap, which takes the place of the distance. */
INLINE struct contact measure_gap(double3 offset, double radius)
{
    double squared = inner(offset, offset), distance = sqrt(squared);
    return (struct contact){0, squared, 0, distance - radius, distance};
}
