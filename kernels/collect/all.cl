/* Keeps every hit. */
#define FILLS_PAGES 1
#include "kernels/collect/pages.cl"

struct collector {
    struct page_cursor pages;
};

INLINE bool needs_rows(const struct search *search)
{
    return true;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    take_slice(scene, walker, slice);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    uint row = scene->rows[place];
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, row, &meeting)) return;
    append_hit(scene, walker, &collector->pages, &meeting.contact, row);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    collector->pages.counted += walker->count;
    if (walker->count > SORTED_RUN) atomic_max(&scene->status->longest, walker->count);
}
