/* Counts the hits. With a limit of 1, it stops at any. */
#include "kernels/walk/walker.cl"

struct collector {
    uint unused;
};

INLINE bool needs_rows(const struct search *search)
{
    return false;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    take_slice(scene, walker, slice);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, 0, &meeting)) return;
    walker->count++;
    if (scene->search->limit == 1) walker->state = SATISFIED;
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
