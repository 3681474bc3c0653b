/* Runs the walks of a search: in bundles where the probes are neighbours, and alone for the rest. */
#pragma once

#include "device/search/probe_order.h"

/* Scratch buffers with what the walkers found. Those that the mode has no use for are NULL. */
struct findings {
    cl_mem counts; /* One for each of the plan's walkers, and room for their total. */
    cl_mem sums, pool, page_owners;
};

/* The caller fills in the first three, and keeps the record until it has waited for the stream. */
struct walks {
    struct stream *stream;
    const struct search_request *request;
    cl_mem io;

    struct probe_order order;
    struct findings found;
    struct status status; /* After the latest launch, if the request has a pacer. */
    uint64_t work;        /* Of all launches, likewise. */
    bool stopped;         /* By the pacer. */
};

/* False if a walk is known not to have come to its end. Bundles change the plan's slices. */
bool run_walks(struct walks *walks, struct search_plan *plan);
