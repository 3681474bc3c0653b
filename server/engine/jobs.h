/* What the workers all ask of a job, and how they end one. Each check is false with job->error filled in. */
#pragma once

#include "engine/workers.h"

/* If-Match, and whether the set exists. `set` may be NULL. */
bool job_accepts_version(struct job *job, const struct set *set);
bool job_finds_set(struct job *job, const struct set *set);
bool job_finds_resident_set(struct job *job, const struct set *set);

/* Whether the deadline leaves another `needed_ms`. */
bool job_has_time(const struct engine *engine, struct job *job, double needed_ms);

/* The method that `auto` stands for, or the one that was asked for. */
enum query_method job_method(const struct engine *engine, const struct job *job);

void job_add_timing(struct job *job, const struct stream_timing *timing);
void count_batch(struct engine *engine, size_t requests);

/* After an error from a stream: finds out whether the device is gone, and if so says that once. */
void check_device(struct engine *engine, struct stream *stream, const struct error *err);

/* Hands the job back to its caller. */
void job_finish(struct engine *engine, struct job *job);
