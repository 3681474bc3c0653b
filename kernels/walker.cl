/* A walker's state, the bound on what it takes, and its allowance of work. */

#define LIMITED (COLLECTOR == COLLECT_FIRST || COLLECTOR == COLLECT_ONE)

/* A point with a limit searches a ball that shrinks. */
#define SHRINKING (!RAYS && LIMITED)

#define MOST_RUNS 32 /* See draw_in_bound. */

/* Where a hit stands in the answer. */
struct rank {
    double distance;
    uint row;
    ulong image; /* Only two gaps to one sphere can tie, so it is 0 but in a shrinking search. */
};

struct pages {
    uint page, end;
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
    struct rank last_found; /* In the order of the answer, of the `found` hits since the bound moved. */
    double sum;

    uint index, probe_index, next_part;
    uint first_bin, end_bin;
    uint count, found, slot;
    uint work;
    uint is_last; /* The launch has done its share, so the work-item ends with this walker. */
    enum { WALKING, SATISFIED, GIVEN_UP } state;

    /* These pass on to the work-item's next walker. */
    uint steps; /* Not yet paid for. */
    struct pages spare;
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
    walker->own_from = walker->sum = 0;
    walker->next_part = walker->count = walker->found = walker->work = 0;
    walker->state = WALKING;
}

INLINE bool precedes(struct rank rank, struct rank other)
{
    bool wins_tie =
        rank.row < other.row || (SHRINKING && PERIODIC && rank.row == other.row && rank.image < other.image);
    return rank.distance < other.distance || (rank.distance == other.distance && wins_tie);
}

/* Nothing behind the last of any `limit` hits can be among the first `limit`. So each time the walker has found that
 * many more, the bound moves to the last of them. No list is kept, and memory does not depend on the limit.
 *
 * Around a point, that many hits lie too far apart to draw the bound in. So it takes them in shorter runs, keeps the
 * last of each in order in `run_ends`, and moves the bound to where the best runs together hold the limit. */
INLINE void draw_in_bound(struct walker *walker, uint limit, struct rank rank, struct rank *run_ends)
{
    uint run = SHRINKING ? (limit - 1) / MOST_RUNS + 1 : limit;
    struct rank *last = &walker->last_found;
    if (walker->found == 0 || precedes(*last, rank)) set_rank(last, rank.distance, rank.row, rank.image);
    if (++walker->found < run) return;
    walker->found = 0;
    if (run == limit) {
        set_rank(&walker->bound, last->distance, last->row, last->image);
        return;
    }
    uint needed = (limit - 1) / run + 1, held = min(walker->count / run, needed), place = held - 1;
    for (; place && precedes(walker->last_found, run_ends[place - 1]); place--) run_ends[place] = run_ends[place - 1];
    run_ends[place] = walker->last_found;
    if (held == needed) walker->bound = run_ends[needed - 1];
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
