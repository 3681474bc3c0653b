/* What turns the findings of a walk into the results of a mode, on the device. */
#pragma once

#include "device/search/answers.h"
#include "device/search/walks.h"

/* A search under way. */
struct run {
    struct stream *stream;
    const struct search_request *request;
    struct results *results;
    struct search_plan plan;
    struct search *search;
    struct answers answers;
    cl_mem starts; /* The walkers' counts, and after the walk their scan. */
    cl_mem twins;
    struct walks walks;
    struct status status;
    bool has_too_many_rows;
};

struct reducer_type {
    void (*before_walk)(struct run *run); /* May be NULL. */
    void (*after_walk)(struct run *run);
    /* If the walk keeps hits. `order` has their slots in the order of the answer, or is NULL if each probe has one. */
    void (*after_sort)(struct run *run, cl_mem order);
    bool counts_rows_late; /* Only after_sort knows how many rows the lists have. */
    /* If it has its own way to add to the results. A search that is run again has not come so far. */
    void (*when_answered)(struct run *run);
};

const struct reducer_type *reducer_of(const struct run *run);

/* Steps that reducers share. */

/* Gives the offsets, the number of hits, and the results of the modes that count. */
void reduce_counts(struct run *run);

/* Adds up the field's column from `sums`, which has `partials` rows for each probe. */
void report_field(struct run *run, enum field field, cl_mem sums, size_t partials);
