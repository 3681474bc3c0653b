/* Turns the hits that a walk left in the pool into one ordered list for each probe. */
#pragma once

#include "device/runtime/stream.h"

struct hit_lists {
    const struct search *search;
    cl_mem io;     /* Holds the status. */
    cl_mem starts; /* The scan of the walkers' counts. */
    cl_mem pool, page_owners;
};

/* Returns a scratch buffer with slots of the pool, in the order of the answer. The pool is known to have `least_pages`
 * in use. No list is longer than `longest`, or than SORTED_RUN. */
cl_mem sort_hits(struct stream *stream, const struct hit_lists *lists, size_t least_pages, size_t longest);
