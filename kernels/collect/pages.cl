/* One walk both finds and stores the hits. Nobody knows yet how many there are, so they go in pages of a pool. */
#include "kernels/walk/walker.cl"

/* It passes on from a work-item's walker to its next. */
struct page_cursor {
    uint spare, end; /* The pages that are reserved. */
    uint slot;       /* For the next hit. */
    uint counted;    /* Hits that the status is yet to be told of. */
};

#if FILLS_PAGES
#define PAGES_OF(collector) (&(collector)->pages)
#else
#define PAGES_OF(collector) 0
#endif

INLINE void open_pages(struct page_cursor *pages)
{
    if (FILLS_PAGES) pages->spare = pages->end = pages->counted = 0;
}

INLINE void close_pages(const struct scene *scene, const struct page_cursor *pages)
{
    if (FILLS_PAGES && pages->counted) atomic_add(&scene->status->hits, pages->counted);
}

/* Whether there is room for all that a leaf can yield. */
INLINE bool has_room(const struct scene *scene, const struct page_cursor *pages)
{
    return !FILLS_PAGES || (LIMITED && scene->search->one_slot_each) || pages->spare != pages->end;
}

/* Pages are reserved ahead, outside the loops of the walk: NVIDIA's compiler lets lanes drift apart in any loop that
 * waits for an atomic operation. */
INLINE void make_room(const struct scene *scene, struct walker *walker, struct page_cursor *pages)
{
    if (has_room(scene, pages)) return;
    uint first = atomic_add(&scene->status->pages, scene->search->pages_at_once),
         end = first + scene->search->pages_at_once;
    if (end > scene->search->page_count) {
        walker->state = GIVEN_UP;
        return;
    }
#pragma unroll 1
    for (uint page = first; page < end; page++) scene->page_owners[page] = (struct page_owner){0, UNUSED_PAGE};
    pages->spare = first;
    pages->end = end;
}

/* A struct hit, in two stores. Compilers would make more of it, and scattered stores are dear. */
INLINE void store_hit(const struct scene *scene, const struct walker *walker, uint slot, const struct contact *contact,
                      uint row)
{
    __global ulong2 *halves = (__global ulong2 *)&scene->pool[slot];
    halves[0] = (ulong2)(as_ulong(contact->distance), as_ulong((uint2)(row, walker->probe_index)));
    halves[1] = (ulong2)(as_ulong(contact->exit), PERIODIC ? pack_image(walker->image) : 0);
}

INLINE void append_hit(const struct scene *scene, struct walker *walker, struct page_cursor *pages,
                       const struct contact *contact, uint row)
{
    if (walker->count % PAGE == 0) {
        scene->page_owners[pages->spare] = (struct page_owner){walker->index, walker->count};
        pages->slot = pages->spare++ * PAGE;
    }
    store_hit(scene, walker, pages->slot++, contact, row);
    walker->count++;
}

INLINE void replace_hit(const struct scene *scene, struct walker *walker, const struct contact *contact, uint row)
{
    store_hit(scene, walker, walker->probe_index, contact, row);
    walker->count = 1;
}
