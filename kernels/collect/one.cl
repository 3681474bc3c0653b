/* Keeps the first hit alone, without the state of pages, slices and runs. */
#define LIMITED 1
#define FIRST_ONLY 1
#include "kernels/collect/pages.cl"

struct collector {
    uint unused;
};

INLINE bool needs_rows(const struct search *search)
{
    return true;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    uint row = scene->rows[place];
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, row, &meeting)) return;
    replace_hit(scene, walker, &meeting.contact, row);
    struct rank rank = rank_of(walker, &meeting.contact, row);
    set_rank(&walker->bound, rank.distance, rank.row, rank.image);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
