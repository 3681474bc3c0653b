/* Launches the kernels of sort_hits.cl. */
#include "device/search/hit_lists.h"

cl_mem sort_hits(struct stream *stream, const struct hit_lists *lists, size_t least_pages, size_t longest)
{
    const struct search *search = lists->search;
    size_t count = search->max_hits;
    cl_mem spare = stream_scratch(stream, count * sizeof(u32)), order = stream_scratch(stream, count * sizeof(u32));
    LAUNCH(stream, KERNEL_LIST_SLOTS, MAX(count, least_pages * PAGE), RECORD(*search), BUFFER(lists->io),
           BUFFER(lists->page_owners), BUFFER(lists->starts), BUFFER(spare));
    LAUNCH(stream, KERNEL_SORT_RUNS, howmany(count, SORTED_RUN) * kernel_group_size(stream->device, KERNEL_SORT_RUNS),
           RECORD(*search), BUFFER(lists->io), BUFFER(lists->pool), BUFFER(lists->starts), BUFFER(spare),
           BUFFER(order));
    for (size_t length = SORTED_RUN; length < longest; length *= 2) {
        LAUNCH(stream, KERNEL_MERGE_RUNS, count, RECORD(*search), BUFFER(lists->io), BUFFER(lists->pool),
               BUFFER(lists->starts), UINT(length), BUFFER(order), BUFFER(spare));
        cl_mem merged = spare;
        spare = order;
        order = merged;
    }
    return order;
}
