/* Turns the hits that a walk left in the pool into one ordered list for each probe. */
#pragma once

#include "device/stream.h"

struct hit_lists {
    const struct search *search;
    cl_mem io;     /* Holds the status. */
    cl_mem starts; /* The scan of the walkers' counts. */
};

/* Returns a scratch buffer with the hits, walker by walker. The pool is known to have `least_pages` in use. */
cl_mem compact_hits(struct stream *stream, const struct hit_lists *lists, cl_mem pool, cl_mem page_owners,
                    size_t least_pages);

/* Returns a scratch buffer with places in `hits`, in the order of the answer. No list is longer than `longest`, or than
 * a sorted run. */
cl_mem sort_hits(struct stream *stream, const struct hit_lists *lists, cl_mem hits, size_t longest);
