/* Runs the walks of a search: in bundles where the probes are neighbours, and alone for the rest. */
#pragma once

#include "device/search/probe_order.h"
#include "device/search/profiles.h"

/* Scratch buffers with what the walkers found. Those that the mode has no use for are NULL. */
struct findings {
    cl_mem counts; /* One for each of the plan's walkers, and room for their total. */
    cl_mem sums, pool, page_owners, paths;
};

/* The caller fills in the first five, and keeps the record until it has waited for the stream. */
struct walks {
    struct stream *stream;
    const struct search_request *request;
    cl_mem io, twins;
    double share; /* Of the search's time, that the walk stands for. */

    double done; /* Likewise, what came before it. */
    struct probe_order order;
    struct findings found;
    struct status status; /* After the latest launch, if the request has a pacer. */
    uint64_t work;        /* Of all launches, likewise. */
    double load_per_work; /* Turns that into the outcome's `load`, by the latest walk. */
    bool stopped;         /* By the pacer. */
};

/* The arguments for a kernel's SCENE_PARAMETERS. */
#define SCENE(walks, search)                                                                                           \
    RECORD(search), BUFFER((walks)->io), BUFFER((walks)->request->tree->parts), BUFFER((walks)->request->tree->nodes), \
        BUFFER(tree_rough((walks)->request->tree, (search).flat_span)), BUFFER((walks)->request->tree->exact),         \
        BUFFER((walks)->request->tree->rows), BUFFER((walks)->request->table->ids),                                    \
        BUFFER(profile_for((walks)->stream, &(search).options)), BUFFER((walks)->request->table->attributes),          \
        BUFFER((walks)->request->table->child_layers), BUFFER((walks)->twins),                                         \
        BUFFER((walks)->request->table->spheres)

/* False if a walk is known not to have come to its end. Bundles change the plan's slices. */
bool run_walks(struct walks *walks, struct search_plan *plan);

/* Walks anew, and into new findings, the probes that the caller has left in the order. The plan is the one that
 * run_walks left, but for the probes' ranges. First pauses, with `share_done` of the search behind it. */
bool walk_again(struct walks *walks, struct search_plan *plan, double share_done);
