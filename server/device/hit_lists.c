/* Launches the kernels of sort_hits.cl. */
#include "device/hit_lists.h"

cl_mem compact_hits(struct stream *stream, const struct hit_lists *lists, cl_mem pool, cl_mem page_owners,
                    size_t least_pages)
{
    const struct search *search = lists->search;
    cl_mem hits = stream_scratch(stream, search->max_hits * sizeof(struct hit));
    LAUNCH(stream, KERNEL_COMPACT_HITS, MAX(search->max_hits, least_pages * PAGE), RECORD(*search), BUFFER(lists->io),
           BUFFER(pool), BUFFER(page_owners), BUFFER(lists->starts), BUFFER(hits));
    return hits;
}

cl_mem sort_hits(struct stream *stream, const struct hit_lists *lists, cl_mem hits, size_t longest)
{
    const struct search *search = lists->search;
    size_t count = search->max_hits;
    cl_mem order = stream_scratch(stream, count * sizeof(u32));
    cl_mem merged = longest > search->sorted_run ? stream_scratch(stream, count * sizeof(u32)) : NULL;
    LAUNCH(stream, KERNEL_SORT_RUNS, count, RECORD(*search), BUFFER(lists->io), BUFFER(hits), BUFFER(lists->starts),
           BUFFER(order));
    for (size_t run = search->sorted_run; run < longest; run *= 2) {
        LAUNCH(stream, KERNEL_MERGE_RUNS, count, RECORD(*search), BUFFER(lists->io), BUFFER(hits),
               BUFFER(lists->starts), UINT(run), BUFFER(order), BUFFER(merged));
        cl_mem spare = order;
        order = merged;
        merged = spare;
    }
    return order;
}
