/* A walker's state, the bound on what it takes, and its allowance of work. */
#include "kernels/geometry/images.cl"
#include "kernels/walk/meet.cl"

#define NO_WALKER UINT_MAX

/* Where a hit stands in the answer. */
struct rank {
    double distance;
    uint row;
    ulong image; /* Two images of one sphere can tie. Only a limit has to choose, so without one it is 0. */
};

/* Never assign a whole one, nor a whole rank. NVIDIA's compiler then keeps it in memory and not in registers, which
 * halves the speed. */
struct walker {
    struct probe probe;
    double3 image; /* The copy of a periodic set that it is in. */

    /* It takes the hits from own_from on that come before the bound. Its neighbours own the rest of the ray, and a
     * limit draws the bound in. */
    double own_from;
    struct rank bound;

    uint index, probe_index, next_part;
    uint count; /* Of its hits. */
    uint work;
    uint is_last; /* The launch has done its share, so the work-item ends with this walker. */
    enum { WALKING, SATISFIED, GIVEN_UP } state;

    uint steps; /* Not yet paid for. They pass on to the work-item's next walker. */
};

INLINE void set_rank(struct rank *rank, double distance, uint row, ulong image)
{
    rank->distance = distance;
    rank->row = row;
    rank->image = image;
}

/* Leaves the probe itself, and what passes on from the work-item's last walker. */
INLINE void reset_walker(struct walker *walker, uint index, uint probe_index)
{
    walker->index = index;
    walker->probe_index = probe_index;
    set_rank(&walker->bound, INFINITY, 0, 0);
    walker->own_from = 0;
    walker->next_part = walker->count = walker->work = 0;
    walker->state = WALKING;
}

INLINE bool precedes(struct rank rank, struct rank other)
{
    bool wins_tie = rank.row < other.row || (LIMITED && PERIODIC && rank.row == other.row && rank.image < other.image);
    return rank.distance < other.distance || (rank.distance == other.distance && wins_tie);
}

/* What is left of the walker's own stretch of the ray. */
INLINE struct interval own_stretch(const struct walker *walker)
{
    return (struct interval){larger(walker->probe.from, walker->own_from),
                             smaller(walker->probe.to, walker->bound.distance)};
}

/* Gives the walker the hits whose distance lies in its slice. Neighbours compute their common end alike. */
INLINE void take_slice(const struct scene *scene, struct walker *walker, uint slice)
{
    if (!RAYS || scene->search->slices == 1 || scene->search->flat_span) return;
    struct interval whole = {walker->probe.from, walker->probe.to};
    if (!PERIODIC) {
        double closest = inner(TRIPLE(scene->parts->centre) - walker->probe.origin, walker->probe.unit);
        double reach = inner(TRIPLE(scene->parts->half_size), fabs(walker->probe.unit));
        whole = (struct interval){larger(whole.from, closest - reach), smaller(whole.to, closest + reach)};
    } else {
        whole = clip_to_open_sides(scene->search, &walker->probe, 0, scene->parts, whole);
    }
    double step = larger(whole.to - whole.from, 0) / scene->search->slices;
    if (slice > 0) walker->own_from = whole.from + step * slice;
    if (slice + 1 < scene->search->slices) walker->bound.distance = whole.from + step * (slice + 1);
}

INLINE struct rank rank_of(const struct walker *walker, const struct contact *contact, uint row)
{
    return (struct rank){contact->distance, row, LIMITED && PERIODIC ? pack_image(walker->image) : 0};
}

INLINE bool owns(const struct walker *walker, const struct contact *contact, uint row)
{
    return (!RAYS || contact->distance >= walker->own_from) && precedes(rank_of(walker, contact, row), walker->bound);
}

/* Whether the sphere is one of the walker's hits. `row` decides ties with the bound, and may be 0 without a limit. */
INLINE bool finds_hit(const struct scene *scene, const struct walker *walker, uint place, uint row,
                      struct meeting *meeting)
{
    return meets(scene, walker->probe_index, &walker->probe, walker->image, place, meeting) &&
           owns(walker, &meeting->contact, row) &&
           passes_filters(scene, walker->probe_index, &walker->probe, walker->image, place, meeting);
}

/* A kernel cannot be cancelled, so walkers pay for their steps. That pauses the walk between walkers, at no loss. Only
 * if those under way take far too long do they give up. */
INLINE void pay_for_steps(const struct scene *scene, struct walker *walker)
{
    const struct search *search = scene->search;
    uint due = walker->steps / STEPS_PER_WORK_UNIT;
    if (!due) return;
    walker->steps %= STEPS_PER_WORK_UNIT;
    walker->work += due;
    uint spent = atomic_add(&scene->status->work, due);
    walker->is_last = spent >= search->pause_work;
    if (spent < search->max_work && walker->work <= search->max_walker_work) return;
    atomic_or(&scene->status->overrun, 1);
    walker->state = GIVEN_UP;
}
