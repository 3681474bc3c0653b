/* The order in which a walk takes the probes, and whether that makes them neighbours enough to try bundles. */
#pragma once

#include "device/search/search_plan.h"

struct probe_order {
    cl_mem probes; /* Their indices. NULL: as they come. */
    size_t size;   /* Places in `probes`. With bundles, some may hold NO_PROBE. */
    bool bundles;
    struct pencil pencils[MAX_PENCILS]; /* Uploaded from here, so the order must last until the stream is waited for. */
};

void order_probes(struct stream *stream, const struct search_request *request, const struct search_plan *plan,
                  cl_mem io, struct probe_order *order);
