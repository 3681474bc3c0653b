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
