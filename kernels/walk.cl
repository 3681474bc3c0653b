/* Finds the hits of rays or points. The program is built once for each RAYS, COLLECTOR and PERIODIC.
 *
 * A work-item is a walker, and a probe has `slices` of them. In the flat method they divide the spheres between them.
 * In the tree they divide the ray, which shortens the wait for a batch that is too small to fill the device. */

struct scene {
    __global const struct part *parts;
    __global const struct node *nodes;
    __global const float4 *spheres;
};

struct stretch {
    double from, to;
};

/* What is left of the walker's own stretch of the ray. */
INLINE struct stretch own_stretch(const struct walker *walker)
{
    return (struct stretch){larger(walker->probe.from, walker->own_from), smaller(walker->probe.to, walker->bound)};
}

/* Gives the walker the hits whose distance lies in its slice. Neighbours compute their common end alike. */
INLINE void take_slice(struct walker *walker, __global const struct part *core, uint slice)
{
    struct stretch whole = {walker->probe.from, walker->probe.to};
    if (!PERIODIC) {
        double closest = inner(TRIPLE(core->centre) - walker->probe.origin, walker->probe.unit);
        double reach = inner(TRIPLE(core->half_size), fabs(walker->probe.unit));
        whole = (struct stretch){larger(whole.from, closest - reach), smaller(whole.to, closest + reach)};
    }
    double step = larger(whole.to - whole.from, 0) / walker->search->slices;
    if (slice > 0) walker->own_from = whole.from + step * slice;
    if (slice + 1 < walker->search->slices) walker->bound = whole.from + step * (slice + 1);
}

/* Searches one part in the image that the walker is in. */
INLINE void search_part(struct walker *walker, struct scene scene, uint part_index)
{
    const struct search *search = walker->search;
    __global const struct part *part = &scene.parts[part_index];
    double3 origin = walker->probe.origin, period = TRIPLE(search->cell.period);
    double blur = 0;
    if (PERIODIC) {
        origin = fma(-walker->image, period, origin);
        blur = inner(fabs(walker->image) + 1, period);
    }
    struct stretch own = own_stretch(walker);
    struct rough_probe rough;
    if (!narrow_probe(to_frame(origin, part), walker->probe.unit, own.from, own.to, search->radius, blur,
                      part->inverse_scale, &rough))
        return;

    if (search->flat_span) {
        uint first = walker->index % search->slices * search->flat_span;
        search_all(walker, &rough, scene.spheres, max(first, part->first),
                   min(first + search->flat_span, part->first + part->count));
    } else {
        search_tree(walker, &rough, scene.spheres, scene.nodes, part_index);
    }
}

/* One axis of a probe and of a part's bounds, which are widened by far more than rounding can move them. */
struct axis {
    double origin, unit, half_size, period;
};

#define AXIS(a, i)                                                                                      \
    (struct axis)                                                                                       \
    {                                                                                                   \
        walker->probe.origin.a - part->centre[i], walker->probe.unit.a,                                 \
            part->half_size[i] + search->radius + 1e-7 * search->cell.period[i], search->cell.period[i] \
    }

/* The images along one axis whose bounds a stretch of the ray touches, in the order that it comes to them. */
struct images {
    int next, left, step;
};

INLINE struct images images_along(struct axis axis, struct stretch stretch)
{
    if (RAYS && stretch.from > stretch.to) return (struct images){0, 0, 0};
    if (axis.period == 0) return (struct images){0, 1, 0};
    double start = RAYS ? fma(stretch.from, axis.unit, axis.origin) : axis.origin;
    double end = RAYS ? fma(stretch.to, axis.unit, axis.origin) : axis.origin;
    int low = ceil((smaller(start, end) - axis.half_size) / axis.period);
    int high = floor((larger(start, end) + axis.half_size) / axis.period);
    return axis.unit < 0 ? (struct images){high, high - low + 1, -1} : (struct images){low, high - low + 1, 1};
}

/* Moves on to the next image that the bound has not passed, and cuts `stretch` down to where the ray is inside it. */
INLINE bool next_image(struct walker *walker, struct axis axis, struct images *images, double *image,
                       struct stretch *stretch)
{
    if (images->left-- <= 0 || walker->stopped) return false;
    take_step(walker);
    *image = images->next;
    images->next += images->step;
    if (!RAYS || axis.period == 0 || axis.unit == 0) return true;
    double middle = *image * axis.period - axis.origin, lead = copysign(axis.half_size, axis.unit);
    stretch->from = larger(stretch->from, (middle - lead) / axis.unit);
    stretch->to = smaller(stretch->to, (middle + lead) / axis.unit);
    return stretch->from <= walker->bound;
}

/* Searches every image of a part that the probe touches, each once. Only the ray moves; the set is not copied. */
INLINE void search_images(struct walker *walker, struct scene scene, uint part_index)
{
    const struct search *search = walker->search;
    __global const struct part *part = &scene.parts[part_index];
    struct stretch own = own_stretch(walker), in_x, in_y, in_z;
    double x, y, z;
    struct images xs = images_along(AXIS(x, 0), own);
    while (in_x = own, next_image(walker, AXIS(x, 0), &xs, &x, &in_x)) {
        struct images ys = images_along(AXIS(y, 1), in_x);
        while (in_y = in_x, next_image(walker, AXIS(y, 1), &ys, &y, &in_y)) {
            struct images zs = images_along(AXIS(z, 2), in_y);
            while (in_z = in_y, next_image(walker, AXIS(z, 2), &zs, &z, &in_z)) {
                walker->image = (double3)(x, y, z);
                search_part(walker, scene, part_index);
            }
        }
    }
}

/* `probe_order` is NULL, or the order in which to take the probes. */
KERNEL(WALK_GROUP)
walk(struct search search, __global uchar *exchange, __global const uint *restrict probe_order,
     __global const struct part *restrict parts, __global const struct node *restrict nodes,
     __global const float4 *restrict rough, __global const double4 *restrict exact, __global const uint *restrict rows,
     __global const long *restrict ids, __global const uint *restrict layers, __global const double *restrict weights,
     __global struct hit *restrict pool, __global struct page_owner *restrict page_owners,
     __global uint *restrict counts, __global double *restrict sums)
{
    uint turn = (uint)get_global_id(0) / search.slices, slice = (uint)get_global_id(0) % search.slices;
    if (turn >= search.probe_count) return;
    uint probe = probe_order ? probe_order[turn] : turn;
    struct scene scene = {parts, nodes, rough};
    struct walker walker = {
        .search = &search,
        .exact = exact,
        .rows = rows,
        .ids = ids,
        .layers = layers,
        .weights = weights,
        .status = AT(struct status, exchange, search.status),
        .pool = pool,
        .page_owners = page_owners,
        .index = probe * search.slices + slice,
        .probe_index = probe,
        .probe = load_probe(&search, exchange, probe, RAYS, PERIODIC),
        .excluded = search.excluded == ABSENT ? -1 : AT(const long, exchange, search.excluded)[probe],
        .bound = INFINITY,
    };
    if (RAYS && search.slices > 1 && !search.flat_span) take_slice(&walker, parts, slice);

    for (uint part = 0; part < search.part_count && !walker.stopped; part++) {
        if (PERIODIC)
            search_images(&walker, scene, part);
        else
            search_part(&walker, scene, part);
    }
    counts[walker.index] = walker.count;
    if (COLLECTOR == COLLECT_SUM) sums[walker.index] = walker.sum;
}
