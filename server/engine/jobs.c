/* The checks on a job, and its end. */
#include "engine/jobs.h"

#include <inttypes.h>
#include <math.h>

/* What a packed image has bits for, with some to spare. */
#define MOST_WRAPS 1000000

bool job_accepts_version(struct job *job, const struct set *set)
{
    if (!set)
        return !job->must_exist ||
               fail(&job->error, ERROR_STALE_VERSION, "If-Match was given, but there is no set named %s", job->set);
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

/* How many periods a ray crosses, on all axes together; -1 if it has no end. */
static double count_wraps(const struct probes *probes, size_t index, const double period[3])
{
    bool segment = probes->segments ? probes->segments[index] : probes->all_segments;
    double range = probes->max_distances ? probes->max_distances[index] : probes->max_distance;
    double direction[3], wraps = 0;
    for (size_t axis = 0; axis < 3; axis++)
        direction[axis] = probes->vectors[3 * index + axis] - (segment ? probes->origins[3 * index + axis] : 0);
    double length = hypot(hypot(direction[0], direction[1]), direction[2]);
    if (segment) range = fmin(range, length);
    if (isinf(range)) return -1;
    for (size_t axis = 0; axis < 3; axis++)
        if (period[axis] > 0 && length > 0) wraps += fabs(direction[axis]) / length * range / period[axis];
    return wraps;
}

bool job_suits_period(const struct engine *engine, struct job *job)
{
    const struct set_info *info = &job->target->info;
    const struct query *query = &job->query;
    if (!tree_is_periodic(&job->target->tree)) return true;
    for (size_t axis = 0; axis < 3; axis++)
        if (info->period[axis] > 0 && 2 * (info->max_radius + query->options.radius) >= info->period[axis])
            return fail(&job->error, ERROR_BAD_INPUT,
                        "radius %g plus the largest sphere's, %g, must stay below half the period %g",
                        query->options.radius, info->max_radius, info->period[axis]);

    uint64_t max_wraps = MIN(engine->config.max_wraps, MOST_WRAPS);
    for (size_t i = 0; query->options.kind == KIND_RAYS && i < query->probes.count; i++) {
        double wraps = count_wraps(&query->probes, i, info->period);
        if (wraps < 0)
            return fail(&job->error, ERROR_BAD_INPUT,
                        "rays[%zu] needs an end or a max_distance, because set %s is periodic", i, job->set);
        if (wraps > (double)max_wraps)
            return fail(&job->error, ERROR_TOO_LARGE,
                        "rays[%zu] crosses %.6g periods; the limit is %" PRIu64 " (--max-wraps)", i, wraps, max_wraps);
    }
    return true;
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
        job->results.pieces = NULL;
        job->results.hit_count = 0;
    }
    set_release(job->target);
    job->target = NULL;
    engine->open_jobs--;
    job->done(job->context);
}
