/* Reads a ray or point from the columns of a search. */
#include "kernels/geometry/contact.cl"
#include "kernels/geometry/lattice.cl"

/* A probe's row in one of their columns. */
#define PROBE_ROW(type, search, io, column, index) \
    AT(type, io, (search)->probes[column].offset + (ulong)(search)->probes[column].stride * (index))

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
