/* One flight of a path: which sphere it enters first.
 *
 * A reflection's point is rounded, so where spheres meet it may lie just inside a neighbour. If the flight heads toward
 * that sphere's centre it hits it at once, and otherwise it is on its way out. So no flight goes deeper into any sphere
 * than rounding has put it, and no margin is needed that would suit only one scale. */
#define LIMITED 1
#define FIRST_ONLY 1
#define STARTS_OVER 1
#include "kernels/shared/paths.h"
#include "kernels/walk/walker.cl"

#define NO_PLACE UINT_MAX

enum {
    AT_ORIGIN = 1,       /* The flight begins where the ray does. */
    MAY_BE_EXCLUDED = 2, /* Every flight since the first has begun inside the sphere that the ray excludes. */
    IN_EXCLUDED = 4,     /* This one does too. */
};

/* The walker's count is of the spheres that its path has reached. */
struct collector {
    uint place; /* Of the nearest sphere so far, which lies at the walker's bound. */
    int image_x, image_y, image_z;
    uint left; /* The place of the sphere from whose image 0 the flight begins. */
    uint marks, fate;
};

INLINE bool needs_rows(const struct search *search)
{
    return false;
}

/* The bits are those of offset_to_image, without its cost in the image where most flights stay. */
INLINE double3 offset_in_flight(const struct scene *scene, const struct walker *walker, double3 centre, double3 image)
{
    if (!PERIODIC || all(image == 0)) return centre - walker->probe.origin;
    return offset_to_image(walker->probe.origin, centre, image, scene->search->cell);
}

/* Ties go by id, but the first of twins takes the hit for all of them. */
INLINE ulong precedence(const struct scene *scene, uint place)
{
    uint row = scene->rows[place], first = first_twin(scene, row);
    return upsample(first, first == row ? 0 : row + 1);
}

INLINE bool has_just_left(const struct scene *scene, const struct collector *collector, uint place)
{
    return scene->twins && collector->left != NO_PLACE &&
           scene->twins[scene->rows[place]] == scene->twins[scene->rows[collector->left]];
}

/* Whether the sphere is the excluded one, and the path has not left it yet. Its line is inside from entry to exit. */
INLINE bool is_still_excluded(const struct scene *scene, const struct walker *walker, struct collector *collector,
                              uint place, double3 centre, double radius, double entry, double exit)
{
    if (collector->marks & AT_ORIGIN)
        return is_excluded(scene, walker->probe_index, walker->probe.origin, place, centre, walker->image);
    if (!(collector->marks & MAY_BE_EXCLUDED) || !has_excluded_id(scene, walker->probe_index, place)) return false;
    double rounding = 0x1p-44 * (largest_magnitude(walker->probe.origin) + radius);
    if (-entry * exit <= radius * rounding) return false;
    collector->marks |= IN_EXCLUDED;
    return true;
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    bool at_home = !PERIODIC || all(walker->image == 0);
    if (at_home && place == collector->left) return;
    double4 sphere = scene->exact[place];
    double radius = sphere.w + probe_radius(scene->search, scene->io, walker->probe_index);
    double3 offset = offset_in_flight(scene, walker, sphere.xyz, walker->image);
    if (PERIODIC && collector->marks & AT_ORIGIN)
        offset = exact_offset(offset, walker->probe.origin, walker->image, radius,
                              PROBE_ROW(const double, scene->search, scene->io, PROBE_ORIGIN, walker->probe_index),
                              scene->given, scene->rows + place, scene->search->cell);
    struct contact line = pass_centre(&walker->probe, offset, true);
    double room = radius * radius - line.impact_squared;
    if (room < 0) return;

    double half_chord = sqrt(room), entry = line.approach - half_chord, exit = line.approach + half_chord;
    double distance = larger(entry, 0);
    if (exit <= 0 || distance > own_stretch(walker).to || !is_in_layers(scene, place) ||
        is_still_excluded(scene, walker, collector, place, sphere.xyz, radius, entry, exit))
        return;
    if (entry < 0 && collector->marks & AT_ORIGIN) {
        collector->fate = FATE_BURIED;
        walker->state = SATISFIED;
        return;
    }
    if (line.approach <= 0 || (at_home && has_just_left(scene, collector, place))) return;
    if (distance == walker->bound.distance && precedence(scene, place) >= precedence(scene, collector->place)) return;

    walker->bound.distance = distance;
    collector->place = place;
    if (!PERIODIC) return;
    collector->image_x = walker->image.x;
    collector->image_y = walker->image.y;
    collector->image_z = walker->image.z;
}
