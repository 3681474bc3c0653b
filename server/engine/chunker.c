/* The worker for large queries, and for reading spheres back.
 *
 * A kernel cannot be cancelled, so a query runs in chunks that each keep to a budget of work and scratch memory. A
 * chunk that exceeds it is run again smaller, and the next one's size follows from the load of the last. Between chunks
 * the deadline is checked and other jobs get a turn. Two streams alternate, so that one chunk's answers travel to the
 * host while the next is computed. */
#include "engine/jobs.h"
#include "engine/query_checks.h"

#include <inttypes.h>

#define SHRINK_FACTOR 8
#define TARGET_LOAD 0.85

/* A single probe that exceeds the budget gets one this many times larger. */
#define BOOST_FACTOR 4

/* Keeps the number of hits within 32 bits. */
#define MOST_WORK ((uint32_t)1 << 23)

/* The tuning's budget, made larger for a probe that needs it and smaller for a device that is nearly full. */
static struct search_budget budget_for(const struct engine *engine, unsigned budget_boosts)
{
    struct search_budget budget = engine->device->tuning.large;
    size_t room = MAX(memory_room(&engine->device->memory) / 2, 1);
    budget.scratch_bytes = MIN(budget.scratch_bytes, room);
    for (unsigned i = 0; i < budget_boosts; i++) {
        budget.scratch_bytes = MIN(budget.scratch_bytes * BOOST_FACTOR, room);
        budget.work = MIN(budget.work * BOOST_FACTOR, MOST_WORK);
        budget.walker_work = MIN(budget.walker_work * BOOST_FACTOR, MOST_WORK);
    }
    return budget;
}

static struct search_request next_chunk(const struct engine *engine, const struct job *job)
{
    struct search_budget budget = budget_for(engine, job->progress.budget_boosts);
    return (struct search_request){
        .table = &job->target->table,
        .tree = &job->target->tree,
        .query = &job->query,
        .method = job->results.method,
        .first = job->progress.answered,
        .count = search_fit(&job->query, &budget, job->progress.answered, job->progress.chunk),
        .max_rows = engine->config.max_hits,
        .budget = budget,
    };
}

static void keep_answers(struct job *job, const struct search_request *chunk, const struct search_outcome *outcome)
{
    job->progress.answered += chunk->count;
    double growth = job->progress.budget_boosts ? 1 : TARGET_LOAD / MAX(outcome->load, TARGET_LOAD / SHRINK_FACTOR);
    size_t next = (size_t)((double)chunk->count * growth);
    job->progress.chunk = MAX(1, next);
    job->progress.budget_boosts = 0;
}

/* For a chunk that exceeded its budget after `spent_ms`. */
static void plan_retry(const struct engine *engine, struct job *job, const struct search_request *chunk,
                       enum search_verdict verdict, double spent_ms)
{
    const struct query *query = &job->query;
    const char *kind = kind_names[query->options.kind];
    if (chunk->count > 1) {
        job->progress.chunk = howmany(chunk->count, SHRINK_FACTOR);
    } else if (query->probes.count == 1 && query->options.method == METHOD_AUTO && job->results.method == METHOD_TREE) {
        /* It meets a good part of the set, so the tree saves nothing, and the flat method uses the whole device. */
        job->results.method = METHOD_FLAT;
    } else if (verdict == SEARCH_OUT_OF_SCRATCH &&
               budget_for(engine, job->progress.budget_boosts + 1).scratch_bytes <= chunk->budget.scratch_bytes) {
        error_set(&job->error, ERROR_DEVICE_MEMORY,
                  "the hits of %s[%zu] do not fit on the device (--max-device-memory); set a limit", kind,
                  job->progress.answered);
    } else if (verdict == SEARCH_OUT_OF_WORK && chunk->budget.walker_work == MOST_WORK) {
        error_set(&job->error, ERROR_TOO_LARGE, "%s[%zu] alone takes more than 2^31 tests; shorten it", kind,
                  job->progress.answered);
    } else if (job_has_time(engine, job, spent_ms)) {
        job->progress.budget_boosts++;
    }
}

static void refuse_overflow(struct job *job)
{
    const struct query_options *options = &job->query.options;
    const char *what = options->single_precision ? "a result is too large for dtype f32; ask for f64"
                       : options->mode == MODE_SUM
                           ? "a sum overflows double precision; scale the weights down"
                           : "the field image cannot count the periods to a position this far outside the cell";
    error_set(&job->error, ERROR_BAD_INPUT, "%s", what);
}

/* Waits for the stream's last chunk. The job keeps its first error. */
static void settle(struct engine *engine, struct stream *stream, struct job *job)
{
    struct stream_timing timing = {0};
    struct error error;
    if (stream_finish(stream, &timing, &error)) {
        job_add_timing(job, &timing);
        return;
    }
    check_device(engine, stream, &error);
    if (job->error.code == ERROR_NONE) job->error = error;
}

static void run_chunk(struct engine *engine, struct stream *stream, struct stream *previous, struct job *job)
{
    struct search_request chunk = next_chunk(engine, job);
    chunk.previous = previous;
    struct search_outcome outcome;
    double started_ms = now_ms();
    enum search_verdict verdict = search_run(stream, &chunk, &job->results, &outcome);
    count_batch(engine, 1);
    if (verdict == SEARCH_ANSWERED) {
        keep_answers(job, &chunk, &outcome);
        return;
    }

    settle(engine, stream, job);
    if (verdict == SEARCH_OUT_OF_WORK || verdict == SEARCH_OUT_OF_SCRATCH)
        plan_retry(engine, job, &chunk, verdict, now_ms() - started_ms);
    else if (verdict == SEARCH_OVERFLOW)
        refuse_overflow(job);
    else if (verdict == SEARCH_TOO_MANY_ROWS)
        error_set(&job->error, ERROR_TOO_LARGE,
                  "the answer has more than %" PRIu64
                  " hits (--max-hits); send fewer %s at a time, set a limit, or use mode=count",
                  engine->config.max_hits, kind_names[job->query.options.kind]);
}

static bool is_over(const struct job *job)
{
    return job->error.code != ERROR_NONE || job->progress.answered == job->query.probes.count;
}

static bool may_go_on(const struct engine *engine, struct job *job)
{
    if (job->abandoned && job->abandoned(job->context))
        return fail(&job->error, ERROR_ABANDONED, "the client left before the answer was ready");
    return job_has_time(engine, job, 0);
}

/* Rows that an unfinished query holds in host memory. */
static uint64_t rows_held(const struct job *job)
{
    const struct query *query = &job->query;
    if (mode_has_lists(query->options.mode)) return job->results.hit_count;
    return query_made_columns(query) || query->options.bins ? job->results.capacity * fields_width(&query->options) : 0;
}

/* Runs chunks until the query is over or another job is waiting. */
static void take_turn(struct worker *worker, struct job *job)
{
    struct engine *engine = worker->engine;
    if (!job->progress.chunk) {
        job->results.timing.queue = now_ms() - job->submitted_ms;
        job->progress.chunk = job->query.probes.count;
        if (!query_check_probes(engine, job)) return;
    }
    size_t turn = 0;
    while (may_go_on(engine, job)) {
        run_chunk(engine, worker->streams[turn], worker->streams[!turn], job);
        settle(engine, worker->streams[!turn], job);
        if (is_over(job) || !queue_is_empty(&worker->queue)) break;
        turn = !turn;
    }
    settle(engine, worker->streams[0], job);
    settle(engine, worker->streams[1], job);
}

/* Gives the columns that the table leaves out their defaults. */
static bool fill_defaults(struct sphere_list *list, size_t first, struct arena *arena, struct error *err)
{
    size_t count = list->count;
    int64_t *ids = arena_alloc(arena, list->ids ? 0 : count * sizeof *ids, err);
    uint32_t *layers = arena_alloc(arena, list->layers ? 0 : count * sizeof *layers, err);
    double *weights = arena_alloc(arena, list->weights ? 0 : count * sizeof *weights, err);
    if (!ids || !layers || !weights) return false;
    for (size_t i = 0; i < count; i++) {
        if (!list->ids) ids[i] = (int64_t)(first + i);
        if (!list->layers) layers[i] = 1;
        if (!list->weights) weights[i] = 1;
    }
    if (!list->spheres) list->spheres = weights; /* An empty set has no buffers. */
    if (!list->ids) list->ids = ids;
    if (!list->layers) list->layers = layers;
    if (!list->weights) list->weights = weights;
    return true;
}

static void read_spheres(struct worker *worker, struct job *job)
{
    const struct table *table = &job->target->table;
    size_t first = MIN(job->offset, table->count), count = MIN(job->limit, table->count - first);
    if (table_download(worker->streams[0], table, first, count, &job->results.memory, &job->spheres, &job->error))
        fill_defaults(&job->spheres, first, &job->results.memory, &job->error);
    else
        check_device(worker->engine, worker->streams[0], &job->error);
}

void *run_chunker(void *argument)
{
    struct worker *worker = argument;
    uint64_t waiting_rows = 0; /* Held by the queries in the queue. */
    for (struct job *job; (job = queue_take(&worker->queue));) {
        waiting_rows -= rows_held(job);
        if (job->kind == JOB_READ_SPHERES)
            read_spheres(worker, job);
        else if (waiting_rows > worker->engine->config.max_hits && rows_held(job))
            error_set(&job->error, ERROR_BUSY,
                      "other running queries hold more hits than --max-hits; try again shortly");
        else
            take_turn(worker, job);

        if (job->kind == JOB_READ_SPHERES || is_over(job)) {
            job_finish(worker->engine, job);
        } else {
            waiting_rows += rows_held(job);
            queue_push(&worker->queue, job);
        }
    }
    return NULL;
}
