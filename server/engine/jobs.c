/* The checks on a job, and its end. */
#include "engine/jobs.h"

#include <inttypes.h>

bool job_accepts_version(struct job *job, const struct set *set)
{
    if (!set)
        return !job->must_exist ||
               fail(&job->error, ERROR_STALE_VERSION, "If-Match was given, but there is no set named %s", job->set);
    if (job->must_not_exist)
        return fail(&job->error, ERROR_STALE_VERSION, "If-None-Match was given, but set %s exists", job->set);
    for (size_t i = 0; i < job->if_match_count; i++)
        if (job->if_match[i] == set->info.version) return true;
    return !job->if_match_count ||
           fail(&job->error, ERROR_STALE_VERSION, "If-Match is stale: set %s is at version %" PRIu64, job->set,
                set->info.version);
}

bool job_finds_set(struct job *job, const struct set *set)
{
    if (!set) return fail(&job->error, ERROR_NOT_FOUND, "there is no set named %s", job->set);
    job->info = set->info;
    return job_accepts_version(job, set);
}

bool job_finds_resident_set(struct job *job, const struct set *set)
{
    if (!job_finds_set(job, set)) return false;
    return set->info.resident || fail(&job->error, ERROR_DEVICE_MEMORY,
                                      "set %s is on disk, but the device had no room for it at start-up; restart with "
                                      "more (--max-device-memory)",
                                      job->set);
}

bool job_has_time(const struct engine *engine, struct job *job, double needed_ms)
{
    return now_ms() + needed_ms < job->submitted_ms + engine->config.query_timeout * 1e3 ||
           fail(&job->error, ERROR_DEADLINE,
                "the query takes longer than %g s (--query-timeout); ask for less at a time",
                engine->config.query_timeout);
}

enum query_method job_method(const struct engine *engine, const struct job *job)
{
    if (job->query.options.method != METHOD_AUTO) return job->query.options.method;
    return job->target->info.count <= engine->device->tuning.flat_spheres ? METHOD_FLAT : METHOD_TREE;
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

void job_finish(struct engine *engine, struct job *job)
{
    if (job->error.code != ERROR_NONE) {
        arena_release(&job->results.memory);
        job->results.hit_count = 0;
    }
    set_release(job->target);
    job->target = NULL;
    engine->open_jobs--;
    job->done(job->context);
}
