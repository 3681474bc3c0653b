/* Answers a stretch of a query's probes in one sequence of launches: make, walk, scan, sort and report. */
#pragma once

#include "base/query.h"
#include "device/search/pacer.h"
#include "device/set/twins.h"

struct search_request {
    const struct table *table;
    const struct tree *tree;
    struct twins *twins;
    const struct query *query;
    enum query_method method; /* Flat or tree. */
    size_t first, count;      /* The probes that follow those answered, as many as search_fit allows. */
    uint64_t max_rows;        /* Of all the query's lists, or its pairs. */
    uint64_t max_wraps;       /* Of one flight of a path. */
    struct search_budget budget;
    struct pacer *pacer;   /* NULL: the walk is one launch, within the budget's work. */
    double hits_per_probe; /* What the pool is sized for, as far as the budget allows. */
    size_t slices;         /* If not 0, the stretch is one heavy probe, to be shared among this many walkers. */
    /* If not 0, the stretch is the whole query, and its results have offsets in every mode. Everything is queued at
     * once with room for this many hits, and if that was enough the host waits only once. Otherwise it waits for the
     * number of hits first. */
    size_t expected_hits;
    void **totals; /* What the query's searches have tallied. The first takes a long-lived buffer; the caller gives it
                       back. */
    struct stream *previous; /* On which earlier answers may still be arriving, or NULL. */
};

enum search_verdict {
    SEARCH_ANSWERED,
    SEARCH_FAILED,      /* The stream has the error. */
    SEARCH_OUT_OF_WORK, /* These two say that the budget was too small. */
    SEARCH_OUT_OF_SCRATCH,
    SEARCH_STOPPED, /* By the pacer. */
    SEARCH_TOO_MANY_ROWS,
    SEARCH_OVERFLOW, /* A result does not fit its type. */
};

struct search_outcome {
    uint64_t hits;         /* Found. */
    double hits_per_probe; /* Kept. If the pool ran out, an estimate of what it would have needed. */
    bool pool_at_budget;
    double load;                /* The share of a launch's most work that its walkers under way stand for. */
    size_t slices, most_slices; /* That each probe had, and that the method could give one alone. */
};

/* How many probes from the request's `first` on to take next: at least 1, and at most `wanted` and what the budget has
 * room for. They are whole groups, or sources of pairs, or lie within one, and leave no sliver for the last search. */
size_t search_fit(const struct search_request *request, size_t wanted);

/* If it answers, it adds to `results`, whose new rows may be on their way until the stream has finished. The caller
 * finishes the stream afterwards, whatever the verdict. */
enum search_verdict search_run(struct stream *stream, const struct search_request *request, struct results *results,
                               struct search_outcome *outcome);
