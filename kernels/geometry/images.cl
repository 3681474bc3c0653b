/* Lists the images of a periodic part that a probe touches, each once: those along the cell's first normal, for each of
 * them those along the second that the ray meets while it is in that one, and so on. Only the ray moves; the set is not
 * copied. The axes x, y and z here are the normals. */
#include "kernels/geometry/contact.cl"
#include "kernels/geometry/lattice.cl"

struct interval {
    double from, to;
};

/* One axis of a probe and of a part's bounds, which are widened by far more than rounding can move them. */
struct axis {
    double origin, unit, half_size, period;
};

#define AXIS(name, index)                                                                                        \
    (struct axis)                                                                                                \
    {                                                                                                            \
        along_normals(probe->origin, search->cell).name - part->cell_centre[index],                              \
            along_normals(probe->unit, search->cell).name,                                                       \
            part->cell_half_size[index] + radius + 1e-7 * search->cell.period[index], search->cell.period[index] \
    }

/* The images along one axis, in the order that the ray comes to them. */
struct images {
    int current, left;
    struct interval inside; /* Where the ray is in the current one, and in those of the axes before. */
};

struct image_cursor {
    struct images x, y, z;
    struct interval bounded; /* Where the ray is within the open sides. */
};

INLINE struct images images_along(struct axis axis, struct interval stretch)
{
    if (RAYS && stretch.from > stretch.to) return (struct images){0, 0};
    if (axis.period == 0) return (struct images){0, 1};
    double start = RAYS ? fma(stretch.from, axis.unit, axis.origin) : axis.origin;
    double end = RAYS ? fma(stretch.to, axis.unit, axis.origin) : axis.origin;
    int low = ceil((smaller(start, end) - axis.half_size) / axis.period);
    int high = floor((larger(start, end) + axis.half_size) / axis.period);
    return (struct images){axis.unit < 0 ? high + 1 : low - 1, high - low + 1};
}

/* Moves on to the next image, unless there is none or the ray comes to it only after `end`. */
INLINE bool step_along(struct axis axis, struct images *images, struct interval outer, double end)
{
    if (images->left <= 0) return false;
    images->left--;
    images->inside = outer;
    if (axis.period == 0) return true;
    images->current += axis.unit < 0 ? -1 : 1;
    if (!RAYS || axis.unit == 0) return true;
    double middle = images->current * axis.period - axis.origin, lead = copysign(axis.half_size, axis.unit);
    images->inside = (struct interval){larger(outer.from, (middle - lead) / axis.unit),
                                       smaller(outer.to, (middle + lead) / axis.unit)};
    if (images->inside.from <= end) return true;
    images->left = 0;
    return false;
}

/* server/engine/wraps.c counts on these margins. */
INLINE struct interval clip_if_open(struct axis axis, bool tilted, double blur, struct interval stretch)
{
    if (axis.period > 0) return stretch;
    double half_size = axis.half_size + BOUNDS_MARGIN * (axis.half_size + (tilted ? blur : fabs(axis.origin)));
    if (fabs(axis.unit) <= (tilted ? PARALLEL_SINE : 0))
        return fabs(axis.origin) <= half_size ? stretch : (struct interval){INFINITY, -INFINITY};
    double lead = copysign(half_size, axis.unit);
    return (struct interval){larger(stretch.from, (-lead - axis.origin) / axis.unit),
                             smaller(stretch.to, (lead - axis.origin) / axis.unit)};
}

/* What is left of a ray's stretch within the bounds of a part that is not nested, in the directions that do not repeat.
 * If nothing is, `from` exceeds `to`. In an open set, those bounds are the part's box. */
INLINE struct interval clip_to_open_sides(const struct search *search, const struct probe *probe, double radius,
                                          __global const struct part *part, struct interval stretch)
{
    bool tilted = IS_TILTED(search->cell);
    double blur = inner(fabs(probe->origin), 1);
    stretch = clip_if_open(AXIS(x, 0), tilted, blur, stretch);
    stretch = clip_if_open(AXIS(y, 1), tilted, blur, stretch);
    return clip_if_open(AXIS(z, 2), tilted, blur, stretch);
}

INLINE double3 image_of(const struct image_cursor *cursor)
{
    return (double3)(cursor->x.current, cursor->y.current, cursor->z.current);
}

INLINE struct image_cursor open_images(const struct search *search, const struct probe *probe, double radius,
                                       __global const struct part *part, struct interval own)
{
    struct interval bounded = clip_to_open_sides(search, probe, radius, part, RAYS ? own : (struct interval){0, 0});
    if (!RAYS && bounded.from > bounded.to) return (struct image_cursor){0};
    return (struct image_cursor){.x = images_along(AXIS(x, 0), bounded), .bounded = bounded};
}

/* `own` is the stretch of the ray to search, whose end may have come closer since the cursor was opened. */
INLINE bool next_image(const struct search *search, const struct probe *probe, double radius,
                       __global const struct part *part, struct interval own, struct image_cursor *cursor, uint *steps)
{
    while (!step_along(AXIS(z, 2), &cursor->z, cursor->y.inside, own.to)) {
        while (!step_along(AXIS(y, 1), &cursor->y, cursor->x.inside, own.to)) {
            struct interval left = {cursor->bounded.from, smaller(cursor->bounded.to, own.to)};
            if (!step_along(AXIS(x, 0), &cursor->x, left, own.to)) return false;
            cursor->y = images_along(AXIS(y, 1), cursor->x.inside);
            ++*steps;
        }
        cursor->z = images_along(AXIS(z, 2), cursor->y.inside);
        ++*steps;
    }
    return true;
}
