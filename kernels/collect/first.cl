/* Keeps the hits that may be among the first `limit`. */
#define LIMITED 1
#define FILLS_PAGES 1
#define MOST_RUNS 32 /* See draw_in_bound. */
#define SCRATCH_RANKS (RAYS ? 1 : MOST_RUNS)
#include "kernels/collect/pages.cl"

struct collector {
    struct page_cursor pages;
    struct rank last_found; /* In the order of the answer, of the `found` hits since the bound moved. */
    uint found;
};

/* Nothing behind the last of any `limit` hits can be among the first `limit`. So each time the walker has found that
 * many more, the bound moves to the last of them. No list is kept, and memory does not depend on the limit.
 *
 * Around a point, that many hits lie too far apart to draw the bound in. So it takes them in shorter runs, keeps the
 * last of each in order in `run_ends`, and moves the bound to where the best runs together hold the limit. */
INLINE void draw_in_bound(struct walker *walker, struct collector *collector, uint limit, struct rank rank,
                          struct rank *run_ends)
{
    uint run = SHRINKING ? (limit - 1) / MOST_RUNS + 1 : limit;
    struct rank *last = &collector->last_found;
    if (collector->found == 0 || precedes(*last, rank)) set_rank(last, rank.distance, rank.row, rank.image);
    if (++collector->found < run) return;
    collector->found = 0;
    if (run == limit) {
        set_rank(&walker->bound, last->distance, last->row, last->image);
        return;
    }
    uint needed = (limit - 1) / run + 1, held = min(walker->count / run, needed), place = held - 1;
    for (; place && precedes(collector->last_found, run_ends[place - 1]); place--)
        run_ends[place] = run_ends[place - 1];
    run_ends[place] = collector->last_found;
    if (held == needed) walker->bound = run_ends[needed - 1];
}

INLINE bool needs_rows(const struct search *search)
{
    return true;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    collector->found = 0;
    take_slice(scene, walker, slice);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    uint row = scene->rows[place];
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, row, &meeting)) return;
    if (scene->search->one_slot_each)
        replace_hit(scene, walker, &meeting.contact, row);
    else
        append_hit(scene, walker, &collector->pages, &meeting.contact, row);
    draw_in_bound(walker, collector, scene->search->limit, rank_of(walker, &meeting.contact, row), scene->ranks);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
