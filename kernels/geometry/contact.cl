/* The one test that decides whether a ray or point hits a sphere. */
#include "kernels/geometry/space.cl"

struct probe {
    double3 origin; /* Wrapped, in a periodic set. */
    double3 unit;   /* The direction. */
    double from, to;
};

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
 * sphere that is moved by no more than that. */
INLINE struct contact pass_centre(const struct probe *probe, double3 offset, bool rays)
{
    double approach = 0;
    if (rays) {
        approach = inner(offset, probe->unit);
        offset = fma(-approach, probe->unit, offset);
    }
    return (struct contact){approach, inner(offset, offset), 0, 0, 0};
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
