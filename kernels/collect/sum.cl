/* Adds up the terms of the hits. A single sum stays with the walker until its end. */
#define SUMS 1
#include "kernels/collect/channels.cl"

struct collector {
    double sum;
};

INLINE bool needs_rows(const struct search *search)
{
    return search->weights != ABSENT || search->width > 1;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    collector->sum = 0;
    take_slice(scene, walker, slice);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    const struct search *search = scene->search;
    uint row = needs_rows(search) ? scene->rows[place] : 0;
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, row, &meeting)) return;
    walker->count++;
    const struct probe *probe = &walker->probe;
    if (search->width == 1)
        collector->sum += term_of(scene, &meeting, probe->from, probe->to, weight_in(scene, search->weights, row));
    else
        add_to_window(scene, &meeting, row,
                      (struct window){probe->from, probe->to, 0, search->width,
                                      scene->sums + (ulong)walker->index * search->width});
}

/* For bundles. */
INLINE uint collect_pair(const struct scene *scene, const struct probe *probe, const struct meeting *meeting, uint row,
                         struct window window)
{
    add_to_window(scene, meeting, row, window);
    return 0;
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    if (scene->search->width == 1) scene->sums[walker->index] = collector->sum;
}
