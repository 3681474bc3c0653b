/* Ends jobs, early or not, and keeps their accounts. */
#include "engine/jobs.h"

#include <math.h>

bool job_may_go_on(const struct engine *engine, struct job *job, double needed_ms)
{
    double end_ms = now_ms() + needed_ms, timeout = engine->config.query_timeout;
    if (job->abandoned && job->abandoned(job->context))
        return fail(&job->error, ERROR_ABANDONED, "the client left before the answer was ready");
    if (job->kind == JOB_WRITE && engine->stop_ms < INFINITY)
        return fail(&job->error, ERROR_UNAVAILABLE, "the engine is stopping, and the write was not made");
    if (job->kind == JOB_QUERY && end_ms >= job->deadline_ms)
        return fail_limit(&job->error, "--query-timeout", ERROR_DEADLINE,
                          "the query takes longer than %g s (--query-timeout); ask for less at a time", timeout);
    return end_ms < engine->stop_ms ||
           fail(&job->error, ERROR_UNAVAILABLE, "the engine stopped before the answer was ready");
}

static bool is_wanted(void *engine, struct job *job)
{
    return job_may_go_on(engine, job, 0);
}

void drop_unwanted_jobs(struct worker *worker)
{
    struct job_list unwanted = queue_sift(&worker->queue, is_wanted, worker->engine);
    for (struct job *job; (job = job_list_pop(&unwanted));) job_finish(worker->engine, job);
}

struct job *take_wanted_job(struct worker *worker)
{
    struct job *job;
    while ((job = queue_take(&worker->queue)) && !is_wanted(worker->engine, job)) job_finish(worker->engine, job);
    return job;
}

void job_add_timing(struct job *job, const struct stream_timing *timing)
{
    job->results.timing.upload += timing->upload;
    job->results.timing.compute += timing->compute;
    job->results.timing.download += timing->download;
}

void count_batch(struct engine *engine, size_t requests)
{
    size_t bucket = 0;
    while (bucket + 1 < BATCH_BUCKETS && (size_t)1 << bucket < requests) bucket++;
    engine->batches[bucket]++;
    engine->batched_requests += requests;
}

void check_device(struct engine *engine, struct stream *stream, const struct error *err)
{
    if (err->code != ERROR_DEVICE || stream_is_alive(stream) || atomic_exchange(&engine->device_lost, true)) return;
    if (engine->config.on_device_lost) engine->config.on_device_lost(engine->config.context);
}

/* A query waits before its first turn on the device, and again between turns. Its transfers may overlap with its
 * computing, so the remainder can fall short of the first wait. */
static void count_waiting(struct job *job)
{
    struct query_timing *timing = &job->results.timing;
    double remainder = now_ms() - job->submitted_ms - timing->upload - timing->compute - timing->download;
    timing->queue = fmax(timing->queue, remainder);
}

struct worker *worker_for(struct engine *engine, const struct job *job)
{
    if (job->kind != JOB_QUERY) return &engine->workers[job->kind == JOB_WRITE ? WRITER : CHUNKER];
    bool small = job->query.probes.count <= engine->device->tuning.small_request && !job->progress.chunk &&
                 !mode_types[job->query.options.mode].alone;
    return &engine->workers[small ? BATCHER : CHUNKER];
}

void job_await_program(struct engine *engine, struct job *job, program_id program)
{
    job->missing_program = program;
    job->error = (struct error){0};
    job->time_left_ms = job->deadline_ms - now_ms();
    job->deadline_ms = INFINITY;
    queue_push(&engine->workers[COMPILER].queue, job);
}

void job_resume(struct engine *engine, struct job *job)
{
    job->deadline_ms = now_ms() + job->time_left_ms;
    job->only_follows = false;
    if (job->error.code == ERROR_NONE)
        queue_push(&worker_for(engine, job)->queue, job);
    else
        job_finish(engine, job);
}

void job_finish(struct engine *engine, struct job *job)
{
    if (job->error.code == ERROR_NOT_COMPILED) {
        job_await_program(engine, job, (program_id)job->error.index);
        return;
    }
    count_waiting(job);
    if (job->error.code != ERROR_NONE) {
        arena_release(&job->results.memory);
        job->results.hit_count = 0;
    }
    engine->rows_held -= job->progress.rows_held;
    memory_give(&engine->device->memory, job->progress.totals, LONG_LIVED);
    set_release(job->target);
    job->target = NULL;
    engine->open_jobs--;
    job->done(job->context);
}
