/* The worker for large queries, and for reading spheres back. It decides who has the device when.
 *
 * A query runs in chunks, which are large so that neighbouring probes stay together. Two streams alternate, so that one
 * chunk's answers travel to the host while the next is computed.
 *
 * A chunk's walk pauses between launches. There the chunker ends the jobs that are no longer wanted, and lets those
 * that wait take a turn on the other stream, as guests. A guest cannot be left paused in its turn, so its chunks are
 * short. */
#include "base/tallies.h"
#include "engine/chunk_plan.h"
#include "engine/jobs.h"
#include "engine/query_checks.h"
#include "engine/read_back.h"

#include <math.h>

/* The longest that a chunk's walk should take. It is a guest's whole turn; otherwise it is what a retry can lose. */
#define GUEST_CHUNK_MS 200
#define LEADER_CHUNK_MS 10000

/* A chunk's first launch may say little about the rest, so a chunk shrinks by no more than this at a time. */
#define DEEPEST_CUT 16

#define SIFTING_INTERVAL_MS 50

struct chunker {
    struct worker *worker;
    struct engine *engine;
    double sifted_ms;
    /* The last query's measures, with which one like it needs no trial. */
    struct precedent {
        uint64_t version;
        struct query_options options;
        double work_per_ms, hits_per_probe;
    } precedent;
};

struct turn {
    struct chunker *chunker;
    struct job *job;
    struct stream *stream, *other; /* A guest has no other. */
    double guests_due_ms;

    /* Of the chunk under way. */
    size_t count;
    struct pacer pacer;
    bool has_paused;
};

static void take_turn(struct chunker *chunker, struct job *job, struct stream *stream, struct stream *other);

/* Waits for the stream's last chunk. The job keeps its first error. */
static void settle(struct engine *engine, struct stream *stream, struct job *job)
{
    struct stream_timing timing = {0};
    struct error error;
    if (!stream) return;
    if (stream_finish(stream, &timing, &error)) {
        job_add_timing(job, &timing);
        return;
    }
    check_device(engine, stream, &error);
    if (job->error.code == ERROR_NONE) job->error = error;
}

/* Before each launch. */
static bool may_launch(struct chunker *chunker, struct job *job)
{
    struct engine *engine = chunker->engine;
    if (now_ms() > chunker->sifted_ms + SIFTING_INTERVAL_MS) {
        drop_unwanted_jobs(chunker->worker);
        chunker->sifted_ms = now_ms();
    }
    /* Or each of a small query's kernels would wait for a launch of its own. */
    if (engine->device->tuning.on_cpu) queue_await_round(&engine->workers[BATCHER].queue);
    return job->error.code == ERROR_NONE && job_may_go_on(engine, job, 0);
}

/* Gives each waiting job a turn. The leader then gets as long as one of them took. */
static void admit_guests(struct turn *turn)
{
    struct chunker *chunker = turn->chunker;
    size_t guests = queue_length(&chunker->worker->queue);
    if (!guests) return;
    struct stream_timing timing = {0};
    stream_end_lap(turn->stream, &timing);
    job_add_timing(turn->job, &timing);
    settle(chunker->engine, turn->other, turn->job);

    double began_ms = now_ms();
    for (size_t i = 0; i < guests && may_launch(chunker, turn->job); i++) {
        struct job *guest = queue_try_take(&chunker->worker->queue);
        if (guest) take_turn(chunker, guest, turn->other, NULL);
    }
    turn->guests_due_ms = now_ms() + (now_ms() - began_ms) / (double)guests;
}

static double longest_chunk_ms(const struct turn *turn)
{
    return turn->other ? LEADER_CHUNK_MS : GUEST_CHUNK_MS;
}

/* Keeps the next chunk well within the time allowed, if this one takes `whole_ms`. */
static void fit_to_time(const struct turn *turn, double whole_ms)
{
    struct progress *progress = &turn->job->progress;
    double fitting = (double)turn->count * fmax(longest_chunk_ms(turn) / 2 / whole_ms, 1.0 / DEEPEST_CUT);
    progress->chunk = (size_t)fmax(fmin((double)progress->chunk, fitting), 1);
}

/* A leader is cut short only at its first pause, where little is lost. */
static bool is_too_long(struct turn *turn, double share_done)
{
    double whole_ms = turn->pacer.walked_ms / share_done;
    bool is_guest = !turn->other, may_be_cut = is_guest || (!turn->has_paused && turn->count > 1 && share_done > 0);
    turn->has_paused = true;
    if (!may_be_cut || whole_ms <= longest_chunk_ms(turn)) return false;
    fit_to_time(turn, whole_ms);
    turn->job->progress.heavy.outlasts_a_turn = turn->count == 1;
    return true;
}

static void show_progress(struct progress *progress, size_t walked)
{
    progress->walked = MAX(progress->walked, walked);
}

static bool at_pause(void *context, double share_done)
{
    struct turn *turn = context;
    struct progress *progress = &turn->job->progress;
    if (is_too_long(turn, share_done)) return false;
    show_progress(progress, progress->answered + (size_t)(share_done * (double)turn->count));
    if (turn->other && now_ms() >= turn->guests_due_ms) admit_guests(turn);
    return may_launch(turn->chunker, turn->job);
}

/* Leaves the answers on their way, on the turn's stream. */
static void run_chunk(struct turn *turn)
{
    struct engine *engine = turn->chunker->engine;
    struct job *job = turn->job;
    struct search_request chunk = next_chunk(engine, job);
    chunk.pacer = &turn->pacer;
    chunk.totals = &job->progress.totals;
    chunk.previous = turn->other;
    turn->count = chunk.count;
    turn->pacer = (struct pacer){.work_per_ms = job->progress.work_per_ms, .may_go_on = at_pause, .context = turn};
    turn->has_paused = false;

    struct search_outcome outcome;
    enum search_verdict verdict = search_run(turn->stream, &chunk, &job->results, &outcome);
    if (turn->stream->error.code != ERROR_NOT_COMPILED) count_batch(engine, 1);
    job->progress.work_per_ms = turn->pacer.work_per_ms;
    settle(engine, turn->other, job);
    if (verdict != SEARCH_ANSWERED) settle(engine, turn->stream, job);
    if (job->error.code != ERROR_NONE) return;
    learn_from_chunk(engine, job, &chunk, verdict, &outcome);
    if (verdict == SEARCH_ANSWERED) fit_to_time(turn, turn->pacer.walked_ms);
    show_progress(&job->progress, job->progress.answered);
}

static bool is_over(const struct job *job)
{
    return job->error.code != ERROR_NONE || job->progress.answered == job->query.probes.count;
}

static bool begin_query(const struct chunker *chunker, struct job *job)
{
    const struct precedent *precedent = &chunker->precedent;
    job->results.timing.queue = now_ms() - job->submitted_ms;
    job->progress.chunk = job->query.probes.count;
    if (precedent->version == job->info.version && query_options_match(&precedent->options, &job->query.options)) {
        job->progress.work_per_ms = precedent->work_per_ms;
        job->progress.hits_per_probe = precedent->hits_per_probe;
    }
    if (!query_check_probes(chunker->engine, job)) return false;
    if (query_has_tallies(&job->query))
        return tallies_open(&job->query, job->info.count, &job->results, &job->error) && !is_over(job);
    /* Room of a known size is made first, so that its pages are faulted in while the device works. */
    return mode_has_lists(job->query.options.mode) ||
           results_reserve(&job->query, &job->results, 0, query_result_count(&job->query), false, &job->error);
}

/* A guest runs one chunk. A leader goes on until the query is over or another job is waiting. */
static void run_chunks(struct turn *turn)
{
    struct chunker *chunker = turn->chunker;
    struct job *job = turn->job;
    if (!job->progress.chunk && !begin_query(chunker, job)) return;
    while (may_launch(chunker, job) && (turn->other || !job->progress.heavy.outlasts_a_turn)) {
        run_chunk(turn);
        if (is_over(job) || !turn->other || queue_length(&chunker->worker->queue)) break;
        struct stream *idle = turn->other;
        turn->other = turn->stream;
        turn->stream = idle;
    }
    settle(chunker->engine, turn->stream, job);
    settle(chunker->engine, turn->other, job);
    /* A failure's guesses were raised with each try, and a repeat would raise them further. */
    if (job->error.code != ERROR_NONE) return;
    chunker->precedent = (struct precedent){job->info.version, job->query.options, job->progress.work_per_ms,
                                            job->progress.hits_per_probe};
}

/* Rows that an unfinished query holds in host memory. */
static uint64_t rows_held(const struct job *job)
{
    const struct query *query = &job->query;
    if (mode_has_lists(query->options.mode)) return job->results.hit_count;
    if (query_has_tallies(query)) return job->results.tallied_spheres + job->results.pair_count;
    return query_made_columns(query) || query->options.bins ? job->results.capacity * fields_width(&query->options) : 0;
}

static void hold_rows(struct engine *engine, struct job *job)
{
    job->progress.rows_held = rows_held(job);
    engine->rows_held += job->progress.rows_held;
}

/* Ends the job, or puts it back in a queue. */
static void take_turn(struct chunker *chunker, struct job *job, struct stream *stream, struct stream *other)
{
    struct engine *engine = chunker->engine;
    engine->rows_held -= job->progress.rows_held;
    job->progress.rows_held = 0;
    if (job->kind == JOB_READ_SPHERES) {
        if (job_may_go_on(engine, job, 0)) read_spheres(engine, stream, job);
    } else if (engine->rows_held > engine->config.max_hits && rows_held(job)) {
        error_set(&job->error, ERROR_BUSY, "other running queries hold more hits than --max-hits; try again shortly");
        error_set_limit(&job->error, "--max-hits");
    } else {
        run_chunks(&(struct turn){.chunker = chunker, .job = job, .stream = stream, .other = other});
    }

    if (job->kind == JOB_READ_SPHERES || is_over(job)) {
        arena_end_prefaults(&job->results.memory);
        if (job->kind == JOB_QUERY && job->error.code == ERROR_NOT_COMPILED) hold_rows(engine, job);
        job_finish(engine, job);
        return;
    }
    hold_rows(engine, job);
    queue_push(&chunker->worker->queue, job);
}

void *run_chunker(void *argument)
{
    struct worker *worker = argument;
    struct chunker chunker = {.worker = worker, .engine = worker->engine};
    for (struct job *job; (job = queue_take(&worker->queue));)
        take_turn(&chunker, job, worker->streams[0], worker->streams[1]);
    return NULL;
}
