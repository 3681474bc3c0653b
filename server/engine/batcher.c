/* The worker for small queries. It takes whatever is queued, merges the requests that ask the same of the same set into
 * one search, and never waits for more. A batch that turns out to be heavy goes to the chunker, request by request. */
#include "engine/chunk_plan.h"
#include "engine/jobs.h"
#include "engine/query_checks.h"

#include <math.h>
#include <string.h>

/* Room for this many hits is cheap enough to always have. */
#define SPARE_HITS 512

#define CACHE_LINE 64

struct batch {
    struct job_list jobs;
    size_t job_count, probe_count;
};

struct batcher {
    struct engine *engine;
    struct stream *stream;
    double hits_per_probe; /* Of late. */
};

static bool can_join(const struct batch *batch, const struct job *job, size_t max_probes)
{
    const struct job *first = batch->jobs.first;
    return !first || (batch->probe_count + job->query.probes.count <= max_probes && job->target == first->target &&
                      query_can_merge(&first->query, &job->query));
}

/* Takes the first job that may go on, and those that can go with it. */
static struct batch take_batch(struct engine *engine, struct job_list *waiting)
{
    struct batch batch = {0};
    struct job_list others = {0};
    for (struct job *job; (job = job_list_pop(waiting));) {
        if (!can_join(&batch, job, engine->device->tuning.small.probes)) {
            job_list_append(&others, job);
        } else if (!job_may_go_on(engine, job, 0)) {
            job_finish(engine, job);
        } else {
            job_list_append(&batch.jobs, job);
            batch.job_count++;
            batch.probe_count += job->query.probes.count;
        }
    }
    *waiting = others;
    return batch;
}

/* Whether all the requests have one and the same row in the column. */
static bool is_shared(const struct batch *batch, enum probe_column column)
{
    const struct probe_values *first = &batch->jobs.first->query.probes.columns[column];
    for (const struct job *job = batch->jobs.first; job; job = job->next) {
        const struct probe_values *values = &job->query.probes.columns[column];
        if (values->rows || memcmp(&values->shared, &first->shared, probe_column_sizes[column]) != 0) return false;
    }
    return true;
}

/* `merged` starts as the first request's probes. */
static bool merge_probes(const struct batch *batch, struct arena *arena, struct probes *merged, struct error *err)
{
    merged->count = batch->probe_count;
    for (enum probe_column column = 0; column < NUM_PROBE_COLUMNS; column++) {
        if (is_shared(batch, column)) continue;
        size_t size = probe_column_sizes[column];
        char *rows = arena_alloc(arena, merged->count * size, err);
        if (!rows) return false;
        merged->columns[column].rows = rows;
        for (const struct job *job = batch->jobs.first; job; job = job->next)
            for (size_t i = 0; i < job->query.probes.count; i++)
                rows = mempcpy(rows, probe_row(&job->query.probes, column, i), size);
    }
    return true;
}

/* `arena` gets the merged probes. */
static enum search_verdict search_batch(struct batcher *batcher, const struct batch *batch, struct arena *arena,
                                        struct results *results)
{
    const struct job *first = batch->jobs.first;
    struct query query = first->query;
    struct search_request request = {
        .table = &first->target->table,
        .tree = &first->target->tree,
        .twins = &first->target->geometry->twins,
        .query = &query,
        .method = first->results.method,
        .count = batch->probe_count,
        .max_rows = batcher->engine->config.max_hits,
        .budget = budget_within_room(batcher->engine->device, batcher->engine->device->tuning.small),
        .hits_per_probe = tree_is_periodic(&first->target->tree) ? INFINITY : (double)first->target->info.count,
    };
    size_t likely_hits = (size_t)(1.5 * batcher->hits_per_probe * (double)batch->probe_count);
    request.expected_hits = SPARE_HITS + MIN(likely_hits, request.budget.scratch_bytes / KIB);
    if (batch->job_count > 1 && !merge_probes(batch, arena, &query.probes, &batcher->stream->error))
        return SEARCH_FAILED;

    struct search_outcome outcome;
    enum search_verdict verdict = search_run(batcher->stream, &request, results, &outcome);
    if (verdict == SEARCH_ANSWERED)
        batcher->hits_per_probe += ((double)outcome.hits / (double)batch->probe_count - batcher->hits_per_probe) / 4;
    return verdict;
}

static void run_batch(struct batcher *batcher, struct batch *batch)
{
    struct engine *engine = batcher->engine;
    struct arena arena = {.pool = engine_pool(engine)};
    struct results results = {0};
    struct stream_timing timing = {0};
    struct error error = {0};
    double started_ms = now_ms();
    enum search_verdict verdict = search_batch(batcher, batch, &arena, &results);
    bool failed = !stream_finish(batcher->stream, &timing, &error);
    if (failed) check_device(engine, batcher->stream, &error);
    if (error.code != ERROR_NOT_COMPILED) count_batch(engine, batch->job_count);
    /* The chunker makes do with whatever memory the limits leave. */
    bool hands_on = failed ? error.code == ERROR_HOST_MEMORY || (error.code == ERROR_DEVICE_MEMORY && error.limit)
                           : verdict != SEARCH_ANSWERED;

    size_t first = 0;
    for (struct job *job; (job = job_list_pop(&batch->jobs));) {
        job_add_timing(job, &timing);
        if (hands_on) {
            queue_push(&engine->workers[CHUNKER].queue, job);
            continue;
        }
        job->results.timing.queue = started_ms - job->submitted_ms;
        if (failed)
            job->error = error;
        else
            results_extract(&job->query, &job->results, &results, first, &job->error);
        first += job->query.probes.count;
        job_finish(engine, job);
    }
    arena_release(&arena);
    arena_release(&results.memory);
}

/* Another core has written the job. Asking for all that will be needed of it at once spares a wait for each part. */
static void fetch_ahead(const struct job *job)
{
    for (size_t at = 0; at < sizeof job->query; at += CACHE_LINE) __builtin_prefetch((const char *)&job->query + at);
    for (size_t at = 0; at < sizeof job->results; at += CACHE_LINE)
        __builtin_prefetch((const char *)&job->results + at);
    __builtin_prefetch(&job->done);
    __builtin_prefetch(&job->error);
}

void *run_batcher(void *argument)
{
    struct worker *worker = argument;
    struct engine *engine = worker->engine;
    struct batcher batcher = {.engine = engine, .stream = worker->streams[0]};
    for (struct job_list taken; (taken = queue_take_all(&worker->queue)).first;) {
        struct job_list waiting = {0};
        for (struct job *job; (job = job_list_pop(&taken));) {
            fetch_ahead(job);
            if (query_check_probes(engine, job))
                job_list_append(&waiting, job);
            else
                job_finish(engine, job);
        }
        while (waiting.first) {
            struct batch batch = take_batch(engine, &waiting);
            if (batch.job_count) run_batch(&batcher, &batch);
        }
    }
    return NULL;
}
