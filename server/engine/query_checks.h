/* The rules that hold a query against its set and the limits. Each check is false with job->error filled in. */
#pragma once

#include "engine/workers.h"

/* Once the job has its target. Counts the probes of surfaces, and refuses what needs no look at each probe. */
bool query_bind(const struct engine *engine, struct job *job);

/* The rules for each probe, which take time, and so are for a worker to check. */
bool query_check_probes(const struct engine *engine, struct job *job);
