/* How much of a large query to search next, and how. Nobody knows beforehand what a probe will cost, so each chunk
 * follows from what the last one did. */
#pragma once

#include "engine/workers.h"

/* The budget, made smaller for a device that is nearly full. */
struct search_budget budget_within_room(struct device *device, struct search_budget budget);

/* Without the pacer and the previous stream. */
struct search_request next_chunk(const struct engine *engine, const struct job *job);

/* Moves the job on, prepares another try, or gives it its error. */
void learn_from_chunk(const struct engine *engine, struct job *job, const struct search_request *chunk,
                      enum search_verdict verdict, const struct search_outcome *outcome);
