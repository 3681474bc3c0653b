/* A walker's state, and what it does with a sphere that culling has passed: decide, filter, and keep what COLLECTOR
 * asks for. */

struct walker {
    const struct search *search;
    __global const double4 *exact;
    __global const uint *rows;
    __global const long *ids;
    __global const uint *layers;
    __global const double *weights;
    __global struct status *status;
    __global struct hit *pool;
    __global struct page_owner *page_owners;

    uint index, probe_index;
    struct probe probe;
    long excluded;
    double3 image; /* The copy of a periodic set that it is in. */

    /* It takes the hits from own_from on that come before (bound, bound_row). Its neighbours own the rest of the ray,
     * and a limit draws the bound in. */
    double own_from, bound;
    uint bound_row;
    double group_bound; /* The last, in the order of the answer, of the hits found since the bound moved. */
    uint group_row, group_size;

    uint count, slot;
    double sum;
    uint steps, charges;
    bool stopped;
};

INLINE bool precedes(double distance, uint row, double other_distance, uint other_row)
{
    return distance < other_distance || (distance == other_distance && row < other_row);
}

/* A kernel cannot be cancelled, so walkers draw their work from an allowance and give up when it is spent. */
INLINE void take_step(struct walker *walker)
{
    if (++walker->steps < STEPS_PER_CHARGE) return;
    walker->steps -= STEPS_PER_CHARGE;
    if (atomic_inc(&walker->status->charges) < walker->search->max_charges &&
        ++walker->charges <= walker->search->max_walker_charges)
        return;
    atomic_or(&walker->status->overrun, 1);
    walker->stopped = true;
}

INLINE bool passes_filters(const struct walker *walker, uint place, double3 centre, const struct contact *contact)
{
    const struct search *search = walker->search;
    if (RAYS && search->skip_inside && contact->approach - contact->half_chord <= walker->probe.from) return false;
    if (search->filter_layers && !((walker->layers ? walker->layers[walker->rows[place]] : 1) & search->layers))
        return false;
    if (walker->excluded < 0) return true;
    uint row = walker->rows[place];
    if ((walker->ids ? walker->ids[row] : row) != walker->excluded) return true;
    return PERIODIC && any(walker->image != periods_in(walker->probe.origin - centre, search->cell));
}

/* One walk finds and stores the hits: a walker takes a page of slots from the pool whenever its last is full. */
INLINE void store_hit(struct walker *walker, const struct contact *contact, uint row)
{
    if (COLLECTOR == COLLECT_FIRST && walker->search->nearest) {
        walker->slot = walker->probe_index;
        walker->count = 0;
    } else if (walker->count % PAGE == 0) {
        uint page = atomic_inc(&walker->status->pages);
        if (page >= walker->search->page_count) {
            walker->stopped = true;
            return;
        }
        walker->page_owners[page] = (struct page_owner){walker->index, walker->count};
        walker->slot = page * PAGE;
    }
    walker->pool[walker->slot++] = (struct hit){contact->distance, row, walker->probe_index, contact->exit,
                                                PERIODIC ? pack_image(walker->image) : 0};
    walker->count++;
}

/* Nothing behind the last of any `limit` hits can be among the first `limit`. So each time the walker has found that
 * many more, the bound moves to the last of them. No list is kept, and memory does not depend on the limit. */
INLINE void draw_in_bound(struct walker *walker, double distance, uint row)
{
    if (walker->group_size == 0 || precedes(walker->group_bound, walker->group_row, distance, row)) {
        walker->group_bound = distance;
        walker->group_row = row;
    }
    if (++walker->group_size < walker->search->limit) return;
    walker->group_size = 0;
    walker->bound = walker->group_bound;
    walker->bound_row = walker->group_row;
}

/* `place` is the sphere's index in tree order. */
INLINE void collect(struct walker *walker, uint place)
{
    const struct search *search = walker->search;
    double4 sphere = walker->exact[place];
    uint row = COLLECTOR == COLLECT_COUNT ? 0 : walker->rows[place];
    double3 offset = PERIODIC ? offset_to_image(walker->probe.origin, sphere.xyz, walker->image, search->cell)
                              : sphere.xyz - walker->probe.origin;
    double radius = sphere.w + search->radius;
    struct contact contact;
    if (!touches(&walker->probe, offset, radius, RAYS, &contact)) return;
    if (contact.distance < walker->own_from || !precedes(contact.distance, row, walker->bound, walker->bound_row))
        return;
    if (!passes_filters(walker, place, sphere.xyz, &contact)) return;

    if (COLLECTOR != COLLECT_COUNT && COLLECTOR != COLLECT_SUM) {
        store_hit(walker, &contact, row);
        if (COLLECTOR == COLLECT_FIRST) draw_in_bound(walker, contact.distance, row);
        return;
    }
    walker->count++;
    if (COLLECTOR == COLLECT_COUNT && search->answer == ANSWER_ANY) walker->stopped = true;
    if (COLLECTOR == COLLECT_SUM) {
        double weight = walker->weights ? walker->weights[row] : 1;
        walker->sum += RAYS ? ray_term(search->shape, &walker->probe, &contact, radius, weight)
                            : point_term(search->shape, &contact, radius, weight);
    }
}
