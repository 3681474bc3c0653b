/* The life of a job in a worker's hands. */
#pragma once

#include "engine/workers.h"

/* Whether the job is still wanted, and the deadline and a stop leave it another `needed_ms`. If not, it has its error.
 */
bool job_may_go_on(const struct engine *engine, struct job *job, double needed_ms);

/* Ends the jobs in the worker's queue that may not go on. */
void drop_unwanted_jobs(struct worker *worker);

/* As queue_take, but ends the jobs that may not go on. */
struct job *take_wanted_job(struct worker *worker);

void job_add_timing(struct job *job, const struct stream_timing *timing);
void count_batch(struct engine *engine, size_t requests);

/* After an error from a stream: finds out whether the device is gone, and if so says that once. */
void check_device(struct engine *engine, struct stream *stream, const struct error *err);

struct worker *worker_for(struct engine *engine, const struct job *job);

/* Hands the job to the compiler. */
void job_await_program(struct engine *engine, struct job *job, program_id program);

/* For a job that has waited for a program: hands it back to its worker or, if it has an error, to its caller. */
void job_resume(struct engine *engine, struct job *job);

/* Hands the job back to its caller, unless all that it lacks is a program. */
void job_finish(struct engine *engine, struct job *job);
