/* A walker's state, and what it does with a sphere that culling has passed: decide, filter, and keep what COLLECTOR
 * asks for. */

/* What all walkers share. */
struct scene {
    const struct search *search;
    __global const struct part *parts;
    __global const struct node *nodes;
    __global const float4 *rough;
    __global const double4 *exact;
    __global const uint *rows;
    __global const long *ids;
    __global const uint *layers;
    __global const double *weights;
    __global uchar *io;
    __global struct status *status;
    __global struct hit *pool;
    __global struct page_owner *page_owners;
};

struct pages {
    uint page, end;
};

struct walker {
    uint index, probe_index;
    struct probe probe;
    uint next_part;
    double3 image; /* The copy of a periodic set that it is in. */

    /* It takes the hits from own_from on that come before (bound, bound_row). Its neighbours own the rest of the ray,
     * and a limit draws the bound in. */
    double own_from, bound;
    uint bound_row;
    double group_bound; /* The last, in the order of the answer, of the hits found since the bound moved. */
    uint group_row, group_size;

    uint count, slot;
    double sum;
    uint work;
    enum { WALKING, SATISFIED, GIVEN_UP } state;

    /* These pass on to the work-item's next walker. */
    uint steps; /* Not yet paid for. */
    struct pages spare;
};

INLINE bool precedes(double distance, uint row, double other_distance, uint other_row)
{
    return distance < other_distance || (distance == other_distance && row < other_row);
}

/* A kernel cannot be cancelled, so walkers pay for their steps from an allowance and give up when it is spent. */
INLINE void pay_for_steps(const struct scene *scene, struct walker *walker)
{
    const struct search *search = scene->search;
    uint due = walker->steps / STEPS_PER_WORK_UNIT;
    if (!due) return;
    walker->steps %= STEPS_PER_WORK_UNIT;
    walker->work += due;
    if (atomic_add(&scene->status->work, due) < search->max_work && walker->work <= search->max_walker_work) return;
    atomic_or(&scene->status->overrun, 1);
    walker->state = GIVEN_UP;
}

INLINE bool passes_filters(const struct scene *scene, const struct walker *walker, uint place, double3 centre,
                           const struct contact *contact)
{
    const struct search *search = scene->search;
    if (RAYS && search->skip_inside && contact->approach - contact->half_chord <= walker->probe.from) return false;
    if (search->filter_layers && !((scene->layers ? scene->layers[scene->rows[place]] : 1) & search->layers))
        return false;
    if (search->excluded == ABSENT) return true;
    uint row = scene->rows[place];
    if ((scene->ids ? scene->ids[row] : row) != AT(const long, scene->io, search->excluded)[walker->probe_index])
        return true;
    return PERIODIC && any(walker->image != periods_in(walker->probe.origin - centre, search->cell));
}

/* One walk both finds and stores the hits. Nobody knows yet how many there are, so they go in pages of a pool. */
INLINE bool uses_pages(const struct scene *scene)
{
    return COLLECTOR == COLLECT_FIRST ? !scene->search->one_slot_each : COLLECTOR == COLLECT_ALL;
}

/* Whether there is room for all that a leaf can yield. */
INLINE bool has_room(const struct scene *scene, const struct walker *walker)
{
    return !uses_pages(scene) || walker->spare.page != walker->spare.end;
}

/* Pages are reserved ahead, outside the loops of the walk: NVIDIA's compiler lets lanes drift apart in any loop that
 * waits for an atomic operation. */
INLINE void make_room(const struct scene *scene, struct walker *walker)
{
    if (has_room(scene, walker)) return;
    uint first = atomic_add(&scene->status->pages, scene->search->pages_at_once),
         end = first + scene->search->pages_at_once;
    if (end > scene->search->page_count) {
        walker->state = GIVEN_UP;
        return;
    }
#pragma unroll 1
    for (uint page = first; page < end; page++) scene->page_owners[page] = (struct page_owner){0, UNUSED_PAGE};
    walker->spare = (struct pages){first, end};
}

INLINE void store_hit(const struct scene *scene, struct walker *walker, const struct contact *contact, uint row)
{
    if (!uses_pages(scene)) {
        walker->slot = walker->probe_index;
        walker->count = 0;
    } else if (walker->count % PAGE == 0) {
        scene->page_owners[walker->spare.page] = (struct page_owner){walker->index, walker->count};
        walker->slot = walker->spare.page++ * PAGE;
    }
    /* A struct hit, in two stores. Compilers would make more of it, and scattered stores are dear. */
    __global ulong2 *halves = (__global ulong2 *)&scene->pool[walker->slot++];
    halves[0] = (ulong2)(as_ulong(contact->distance), as_ulong((uint2)(row, walker->probe_index)));
    halves[1] = (ulong2)(as_ulong(contact->exit), PERIODIC ? pack_image(walker->image) : 0);
    walker->count++;
}

/* Nothing behind the last of any `limit` hits can be among the first `limit`. So each time the walker has found that
 * many more, the bound moves to the last of them. No list is kept, and memory does not depend on the limit. */
INLINE void draw_in_bound(struct walker *walker, uint limit, double distance, uint row)
{
    if (walker->group_size == 0 || precedes(walker->group_bound, walker->group_row, distance, row)) {
        walker->group_bound = distance;
        walker->group_row = row;
    }
    if (++walker->group_size < limit) return;
    walker->group_size = 0;
    walker->bound = walker->group_bound;
    walker->bound_row = walker->group_row;
}

/* `place` is the sphere's index in tree order. */
INLINE void collect(const struct scene *scene, struct walker *walker, uint place)
{
    const struct search *search = scene->search;
    double4 sphere = scene->exact[place];
    uint row = COLLECTOR == COLLECT_COUNT ? 0 : scene->rows[place];
    double3 offset = PERIODIC ? offset_to_image(walker->probe.origin, sphere.xyz, walker->image, search->cell)
                              : sphere.xyz - walker->probe.origin;
    double radius = sphere.w + search->radius;
    struct contact contact;
    if (!touches(&walker->probe, offset, radius, RAYS, &contact)) return;
    if (contact.distance < walker->own_from || !precedes(contact.distance, row, walker->bound, walker->bound_row))
        return;
    if (!passes_filters(scene, walker, place, sphere.xyz, &contact)) return;

    if (COLLECTOR == COLLECT_COUNT) {
        walker->count++;
        if (search->answer == ANSWER_ANY) walker->state = SATISFIED;
    } else if (COLLECTOR == COLLECT_SUM) {
        double weight = scene->weights ? scene->weights[row] : 1;
        walker->sum += RAYS ? ray_term(search->shape, &walker->probe, &contact, radius, weight)
                            : point_term(search->shape, &contact, radius, weight);
        walker->count++;
    } else {
        store_hit(scene, walker, &contact, row);
        if (COLLECTOR == COLLECT_FIRST) draw_in_bound(walker, search->limit, contact.distance, row);
    }
}
