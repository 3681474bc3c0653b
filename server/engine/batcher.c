/* The worker for small queries. It takes whatever is queued, merges the requests that ask the same of the same set into
 * one search, and never waits for more. A batch that turns out to be heavy goes to the chunker, request by request. */
#include "engine/jobs.h"

#include <string.h>

/* Room for this many hits is cheap enough to always have. */
#define SPARE_HITS 512

struct batch {
    struct job_list jobs;
    size_t job_count, probe_count;
};

struct batcher {
    struct engine *engine;
    struct stream *stream;
    double hits_per_probe; /* Of late. */
};

static bool can_merge(const struct job *job, const struct job *other)
{
    const struct query_options *a = &job->query.options, *b = &other->query.options;
    return job->target == other->target && job->results.method == other->results.method && a->kind == b->kind &&
           a->mode == b->mode && a->profile == b->profile && a->limit == b->limit && a->radius == b->radius &&
           a->layers == b->layers && a->filter_layers == b->filter_layers && a->skip_inside == b->skip_inside &&
           a->single_precision == b->single_precision && a->fields == b->fields;
}

/* Takes the first job, and those that can go with it. */
static struct batch take_batch(struct job_list *waiting, size_t max_probes)
{
    struct job *first = job_list_pop(waiting);
    struct batch batch = {.job_count = 1, .probe_count = first->query.probes.count};
    struct job_list others = {0};
    job_list_append(&batch.jobs, first);
    for (struct job *job; (job = job_list_pop(waiting));) {
        size_t count = job->query.probes.count;
        bool joins = batch.probe_count + count <= max_probes && can_merge(first, job);
        job_list_append(joins ? &batch.jobs : &others, job);
        batch.job_count += joins;
        batch.probe_count += joins ? count : 0;
    }
    *waiting = others;
    return batch;
}

/* The requests may differ in any column, so the merged probes have them all. */
static bool merge_probes(const struct batch *batch, struct arena *arena, struct probes *merged, struct error *err)
{
    size_t count = batch->probe_count, row = 0;
    double *origins = arena_alloc(arena, count * (8 * sizeof(double) + sizeof(int64_t) + 1), err);
    if (!origins) return false;
    double *vectors = origins + 3 * count, *min_distances = vectors + 3 * count, *max_distances = min_distances + count;
    int64_t *excluded = (int64_t *)(max_distances + count);
    uint8_t *segments = (uint8_t *)(excluded + count);
    bool rays = batch->jobs.first->query.options.kind == KIND_RAYS;

    for (const struct job *job = batch->jobs.first; job; job = job->next) {
        const struct probes *probes = &job->query.probes;
        memcpy(origins + 3 * row, probes->origins, probes->count * 3 * sizeof(double));
        if (rays) memcpy(vectors + 3 * row, probes->vectors, probes->count * 3 * sizeof(double));
        for (size_t i = 0; i < probes->count; i++, row++) {
            segments[row] = probes->segments ? probes->segments[i] : probes->all_segments;
            min_distances[row] = probes->min_distances ? probes->min_distances[i] : probes->min_distance;
            max_distances[row] = probes->max_distances ? probes->max_distances[i] : probes->max_distance;
            excluded[row] = probes->excluded ? probes->excluded[i] : -1;
        }
    }
    *merged = (struct probes){.count = count,
                              .origins = origins,
                              .vectors = rays ? vectors : NULL,
                              .segments = segments,
                              .min_distances = min_distances,
                              .max_distances = max_distances,
                              .excluded = excluded};
    return true;
}

/* Copies `size` bytes to *end and moves that on, keeping it aligned. */
static void *append_copy(char **end, const void *data, size_t size)
{
    void *copy = memcpy(*end, data, size);
    *end += roundup(size, sizeof(double));
    return copy;
}

/* Gives the job a piece of its own, with the answers to the probes from `first` on. */
static void copy_answers(struct job *job, const struct result_piece *whole, size_t first)
{
    const struct query_options *options = &job->query.options;
    size_t count = job->query.probes.count, first_row = (size_t)whole->offsets[first];
    size_t rows = (size_t)whole->offsets[first + count] - first_row;
    size_t size = sizeof *whole + (2 * count + 1) * sizeof(int64_t);
    for (enum field field = 0; field < NUM_FIELDS; field++)
        if (whole->columns[field]) size += roundup(rows * field_size(options, field), sizeof(double));
    struct result_piece *piece = arena_alloc(&job->results.memory, size, &job->error);
    if (!piece) return;

    char *end = (char *)(piece + 1);
    *piece = (struct result_piece){.probe_count = count};
    piece->offsets = append_copy(&end, whole->offsets + first, (count + 1) * sizeof(int64_t));
    for (size_t i = 0; i <= count; i++) piece->offsets[i] -= (int64_t)first_row;
    if (whole->values)
        piece->values =
            append_copy(&end, (char *)whole->values + first * value_size(options), count * value_size(options));
    for (enum field field = 0; field < NUM_FIELDS; field++) {
        size_t row_size = field_size(options, field);
        if (whole->columns[field])
            piece->columns[field] =
                append_copy(&end, (char *)whole->columns[field] + first_row * row_size, rows * row_size);
    }
    job->results.pieces = piece;
    job->results.hit_count = rows;
}

static enum search_verdict search_batch(struct batcher *batcher, const struct batch *batch, struct arena *arena,
                                        struct search_outcome *outcome)
{
    const struct job *first = batch->jobs.first;
    struct search_request request = {
        .table = &first->target->table,
        .tree = &first->target->tree,
        .options = &first->query.options,
        .method = first->results.method,
        .probes = first->query.probes,
        .max_rows = batcher->engine->config.max_hits,
        .budget = batcher->engine->device->tuning.small,
    };
    size_t likely_hits = (size_t)(1.5 * batcher->hits_per_probe * (double)batch->probe_count);
    request.expected_hits = SPARE_HITS + MIN(likely_hits, request.budget.scratch_bytes / KIB);
    if (batch->job_count > 1 && !merge_probes(batch, arena, &request.probes, &batcher->stream->error))
        return SEARCH_FAILED;

    enum search_verdict verdict = search_run(batcher->stream, &request, arena, outcome);
    if (verdict == SEARCH_ANSWERED)
        batcher->hits_per_probe += ((double)outcome->hits / (double)batch->probe_count - batcher->hits_per_probe) / 4;
    return verdict;
}

static void run_batch(struct batcher *batcher, struct batch *batch)
{
    struct engine *engine = batcher->engine;
    struct arena arena = {0};
    struct search_outcome outcome;
    struct stream_timing timing = {0};
    struct error error = {0};
    double started_ms = now_ms();
    enum search_verdict verdict = search_batch(batcher, batch, &arena, &outcome);
    bool failed = !stream_finish(batcher->stream, &timing, &error);
    if (failed) check_device(engine, batcher->stream, &error);
    count_batch(engine, batch->job_count);

    size_t first = 0;
    for (struct job *job; (job = job_list_pop(&batch->jobs));) {
        job_add_timing(job, &timing);
        if (!failed && verdict != SEARCH_ANSWERED) {
            queue_push(&engine->workers[CHUNKER].queue, job);
            continue;
        }
        job->results.timing.queue = started_ms - job->submitted_ms;
        if (failed)
            job->error = error;
        else
            copy_answers(job, outcome.piece, first);
        first += job->query.probes.count;
        job_finish(engine, job);
    }
    arena_release(&arena);
}

void *run_batcher(void *argument)
{
    struct worker *worker = argument;
    struct engine *engine = worker->engine;
    struct batcher batcher = {.engine = engine, .stream = worker->streams[0]};
    for (struct job_list taken; (taken = queue_take_all(&worker->queue)).first;) {
        struct job_list waiting = {0};
        for (struct job *job; (job = job_list_pop(&taken));) {
            if (job_has_time(engine, job, 0) && job_suits_period(engine, job))
                job_list_append(&waiting, job);
            else
                job_finish(engine, job);
        }
        while (waiting.first) {
            struct batch batch = take_batch(&waiting, engine->device->tuning.small.probes);
            run_batch(&batcher, &batch);
        }
    }
    return NULL;
}
