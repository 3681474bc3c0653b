/* Finds the hits of rays or points. A file of collect/ comes before this one in a program.
 *
 * A probe has `slices` walkers. In the flat method they divide the spheres between them. In the tree they divide the
 * ray, or its bins, which shortens the wait for a batch that is too small to fill the device. A walker searches one
 * region after another: each part of the set, and in a periodic set each image of it.
 *
 * A work-item runs walker after walker until none is left. Walks differ widely in length and a GPU's lanes move in
 * step, so every few turns the lanes that have come to an end take up new work, rather than wait for the longest. */
#include "kernels/walk/near_images.cl"
#include "kernels/walk/traverse_ahead.cl"

#define PROBES_AHEAD 8

/* False if none is left. */
INLINE bool begin_walker(const struct scene *scene, __global const uint *probe_order, struct walker *walker,
                         struct collector *collector)
{
    const struct search *search = scene->search;
    uint ticket = atomic_inc(&scene->status->walkers), turn = search->slices > 1 ? ticket / search->slices : ticket;
    if (turn >= search->probe_count) return false;
    uint probe = probe_order ? probe_order[turn] : turn, slice = ticket - turn * search->slices;
    if (probe_order && turn + PROBES_AHEAD < search->probe_count)
        FETCH_AHEAD(PROBE_ROW(const double, search, scene->io, PROBE_ORIGIN, probe_order[turn + PROBES_AHEAD]));
    reset_walker(walker, search->numbered_in_order ? ticket : probe * search->slices + slice, probe);
    walker->probe = load_probe(search, scene->io, probe, RAYS, PERIODIC);
    if (SHRINKING)
        set_rank(&walker->bound, *PROBE_ROW(const double, search, scene->io, PROBE_MAX_DISTANCE, probe), UINT_MAX, 0);
    begin_collecting(scene, walker, collector, slice);
    return true;
}

/* Where a walker is among the images of a periodic set. */
struct images_met {
    struct image_cursor along_probe;
    struct image_block around_point; /* In its place, in a shrinking search. */
};

/* Moves the walker on to part next_part - 1, and an image of it. */
INLINE bool next_region(const struct scene *scene, struct walker *walker, struct images_met *met)
{
    const struct search *search = scene->search;
    if (walker->state != WALKING) return false;
    if (!PERIODIC) return walker->next_part++ < search->part_count;

    if (SHRINKING) {
        struct image_block *block = &met->around_point;
        if (!walker->next_part || !next_near_image(scene, walker, &scene->parts[walker->next_part - 1], block)) {
            if (walker->next_part == search->part_count) return false;
            walker->next_part++;
            *block = (struct image_block){0};
        }
        walker->image = convert_double3(block->current);
        return true;
    }
    struct image_cursor *images = &met->along_probe;
    double radius = probe_reach(scene, walker->probe_index);
    while (!walker->next_part || !next_image(search, &walker->probe, radius, &scene->parts[walker->next_part - 1],
                                             own_stretch(walker), images, &walker->steps)) {
        if (walker->next_part == search->part_count) return false;
        *images = open_images(search, &walker->probe, radius, &scene->parts[walker->next_part++], own_stretch(walker));
    }
    walker->image = image_of(images);
    return true;
}

/* Takes the probe into the frame that comes next: that of a new region, of a nested part, or of the part around the one
 * that it has finished. Returns what to search there, or where to go if the probe stays clear of it. */
INLINE uint change_frame(const struct scene *scene, const struct walker *walker, struct traversal *traversal)
{
    const struct search *search = scene->search;
    bool begins = traversal->next == NO_CHILD, returns = !begins && traversal->next >= MARKER;
    __global const struct part *part = &scene->parts[begins ? walker->next_part - 1 : traversal->next & ~MARKER];
    if (begins) clear(&traversal->stack);
    if (!begins && !returns) push(&traversal->stack, MARKER | part->parent, INT_MIN);
    double3 origin = walker->probe.origin;
    double blur = 0;
    if (PERIODIC) {
        origin -= shift_of(walker->image, search->cell);
        blur = blur_of(walker->image, search->cell);
    }
    struct interval own = own_stretch(walker);
    double radius = probe_reach(scene, walker->probe_index);
    if (SHRINKING ? !make_ball(scene, walker, to_frame(origin, part), blur, part->inverse_scale, &traversal->ball)
                  : !make_rough_probe(to_frame(origin, part), walker->probe.unit, own.from, own.to, radius, blur,
                                      part->inverse_scale, &traversal->rough))
        return leave_frame(traversal);
    if (!search->flat_span) return returns ? pop(traversal) : part->root;

    uint first = (walker->index - walker->probe_index * search->slices) * search->flat_span;
    traversal->flat_end = min(first + search->flat_span, part->first + part->count);
    return flat_leaf(traversal, max(first, part->first));
}

/* The walks that would take too many of a GPU's registers do not declare their group's size: see programs.c. */
#if !ON_CPU && (MAY_TILT || STARTS_OVER || COSTLY_HITS)
#define WALK_KERNEL __kernel void
#else
#define WALK_KERNEL KERNEL(WALK_GROUP)
#endif

/* `probe_order` is NULL, or the order in which to take the probes. */
WALK_KERNEL
walk(SCENE_PARAMETERS, __global const uint *restrict probe_order, __global uint *restrict counts,
     __global double *restrict sums, __global struct hit *restrict pool,
     __global struct page_owner *restrict page_owners, __global uchar *paths)
{
    if (FIRST_ONLY) { /* These hold already. As constants, they rid the walk of code and state. */
        search.limit = search.slices = 1;
        search.flat_span = search.numbered_in_order = 0;
    }
    struct scene scene = {SCENE_ARGUMENTS, pool, page_owners, sums, paths};
    struct rank ranks[SCRATCH_RANKS];
    scene.ranks = ranks;
    __local uint columns[LOCAL_WORDS * WALK_GROUP];
    uint overflow[STACK_WORDS];
    struct traversal traversal;
    traversal.next = NO_CHILD;
    traversal.stack.columns = columns;
    traversal.stack.overflow = overflow;
    struct images_met images = {0};
    struct walker walker;
    walker.index = NO_WALKER;
    walker.state = SATISFIED;
    walker.image = 0;
    walker.is_last = walker.steps = 0;
    struct collector collector;
    open_pages(PAGES_OF(&collector));

    while (walker.state != GIVEN_UP) {
        bool in_region = traversal.next != NO_CHILD || next_region(&scene, &walker, &images);
        if (!in_region) {
            if (!starts_over(&scene, &walker, &collector)) {
                if (walker.index != NO_WALKER) {
                    counts[walker.index] = walker.count;
                    end_collecting(&scene, &walker, &collector);
                }
                if (walker.is_last || !begin_walker(&scene, probe_order, &walker, &collector)) break;
            }
            in_region = next_region(&scene, &walker, &images);
        }
        if (in_region && !is_in_frame(traversal.next)) {
            traversal.next = change_frame(&scene, &walker, &traversal);
            walker.steps++;
        }
        if (WALKS_AHEAD)
            walk_ahead(&scene, &walker, &collector, &traversal);
        else
            take_turns(&scene, &walker, &collector, &traversal);
        pay_for_steps(&scene, &walker);
    }
    close_pages(&scene, PAGES_OF(&collector));
}
