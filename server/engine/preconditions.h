/* Whether a job's set exists, in a version that the job accepts. `set` may be NULL. Each check is false with job->error
 * filled in. */
#pragma once

#include "engine/engine.h"
#include "engine/sets.h"

bool job_accepts_version(struct job *job, const struct set *set);
bool job_finds_set(struct job *job, const struct set *set);
bool job_finds_resident_set(struct job *job, const struct set *set);
