/* Answers a batch of probes in one sequence of launches: walk, scan, compact, sort and report. */
#pragma once

#include "base/query.h"
#include "device/tree.h"

struct search_request {
    const struct table *table;
    const struct tree *tree;
    const struct query_options *options;
    enum query_method method; /* Flat or tree. */
    struct probes probes;     /* At least one, and no more than the budget's. */
    uint64_t first_row;       /* What the offsets start from. */
    uint64_t max_rows;        /* For modes with lists. */
    struct search_budget budget;
    /* If not 0, everything is queued at once with room for this many hits, and if that was enough the host waits only
     * once. Otherwise it waits for the number of hits first. */
    size_t expected_hits;
};

enum search_verdict {
    SEARCH_ANSWERED,
    SEARCH_FAILED,      /* The stream has the error. */
    SEARCH_OUT_OF_WORK, /* These two say that the budget was too small. */
    SEARCH_OUT_OF_SCRATCH,
    SEARCH_TOO_MANY_ROWS,
    SEARCH_OVERFLOW, /* A result does not fit its type. */
};

struct search_outcome {
    struct result_piece *piece; /* In the arena. Its rows may be on their way until the stream has finished. */
    size_t hits, rows;
    double load; /* The share of the budget's work or scratch that it took, whichever is larger. */
};

/* The caller finishes the stream afterwards, whatever the verdict. */
enum search_verdict search_run(struct stream *stream, const struct search_request *request, struct arena *arena,
                               struct search_outcome *outcome);

/* Compiles the walks that sets with or without a period need. */
void search_prepare(struct stream *stream, bool periodic);
