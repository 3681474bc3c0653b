/* How a search divides its work and memory, worked out before anything is launched. */
#pragma once

#include "device/search/search.h"

struct search_plan {
    struct search search; /* Without the offsets into the io buffer. */
    enum collector collector;
    size_t walkers, items; /* The work-items of the walk, which each run one walker after another. */
    size_t most_slices;    /* That a heavy probe could be shared among. */
    unsigned cell_switches;
    size_t budgeted_pages; /* What the scratch budget allows. The pool may need fewer. */
    u64 slabs;             /* In mode transfer, where the io buffer has the stretch of each ray that is walked next. */
    bool may_bundle;
    bool continues_group, leaves_group_open;
};

/* Whether the budget has room for the probes' sums. Without that there is no plan. */
bool sums_fit(const struct search_request *request);

struct search_plan plan_search(const struct device *device, const struct search_request *request);

/* For KERNEL_WALK or KERNEL_WALK_BUNDLES. */
program_id plan_program(const struct search_plan *plan, enum kernel walk);

/* Gives the plan's probes their walkers. plan_search has done so for all of the request's. */
void divide_work(const struct device *device, const struct search_request *request, struct search_plan *plan);

/* Changes the plan to one for this many bundles, each in one or more slices. */
void divide_bundles(const struct device *device, const struct search_request *request, size_t bundles,
                    struct search_plan *plan);

#define MOST_CHANNEL_OFFSETS (MOST_LISTED_CHANNELS + MAX_CHANNELS + 1)

/* Where each entry of the query's list of channels lies among the table's attributes. If an emission has negative
 * values, the emissions follow once more, as magnitudes. Returns how many there are. */
size_t list_channel_offsets(const struct search_request *request, u64 offsets[MOST_CHANNEL_OFFSETS]);
