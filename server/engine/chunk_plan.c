/* Sizes chunks, and tries again in another way when one exceeds its budget. */
#include "engine/chunk_plan.h"

#include "engine/jobs.h"
#include "engine/wraps.h"

#include <inttypes.h>
#include <math.h>

/* By this much a chunk shrinks after it ran out of work, and grows at most; and a heavy probe gets more walkers. */
#define STEP 8

/* Walkers under way should take about one launch's time to finish. */
#define TARGET_LOAD 0.3

/* The pool has room for FIRST_GUESS hits a probe, and later for a margin more than the last chunk kept. It shrinks only
 * by degrees, since running out loses a chunk. */
#define FIRST_GUESS 14
#define POOL_MARGIN 1.3
#define POOL_DECAY 0.75

/* A probe that cannot be shared any further gets this many times the work for each walker. */
#define BOOST 4

/* Keeps a walker's hits within 32 bits. */
#define MOST_WALKER_WORK ((uint32_t)1 << 23)

/* Half of the room, since buffers are rounded up and the next chunk begins while the last one's answers travel. */
struct search_budget budget_within_room(struct device *device, struct search_budget budget)
{
    uint64_t room = MIN(memory_room(&device->memory) / 2, device->info->max_buffer_bytes);
    budget.scratch_bytes = MAX(MIN(budget.scratch_bytes, room), 1);
    return budget;
}

struct search_request next_chunk(const struct engine *engine, const struct job *job)
{
    const struct progress *progress = &job->progress;
    struct search_budget budget = engine->device->tuning.large;
    struct search_request chunk = {
        .table = &job->target->table,
        .tree = &job->target->tree,
        .twins = &job->target->geometry->twins,
        .query = &job->query,
        .method = progress->heavy.flat ? METHOD_FLAT : job->results.method,
        .first = progress->answered,
        .max_rows = engine->config.max_hits,
        .max_wraps = wraps_limit(engine),
        .budget = budget_within_room(engine->device, budget),
        .hits_per_probe = progress->hits_per_probe ? progress->hits_per_probe : FIRST_GUESS,
        .slices = progress->heavy.slices,
    };
    chunk.count = search_fit(&chunk, progress->chunk);
    if (chunk.count > 1) return chunk;

    /* One probe cannot be cut, so it may have all the memory there is. */
    budget.scratch_bytes = budget.kept_hits = SIZE_MAX;
    /* Its walkers are all about as long, so each launch takes one's whole time. */
    if (chunk.slices) budget.walker_work /= BOOST;
    for (unsigned i = 0; i < progress->heavy.boosts; i++)
        budget.walker_work = MIN(budget.walker_work * BOOST, MOST_WALKER_WORK);
    chunk.budget = budget_within_room(engine->device, budget);
    return chunk;
}

static void move_on(struct progress *progress, const struct search_request *chunk, const struct search_outcome *outcome)
{
    progress->answered += chunk->count;
    double growth = chunk->slices ? 1 : fmin(TARGET_LOAD / outcome->load, STEP);
    progress->chunk = (size_t)fmax((double)chunk->count * growth, 1);
    progress->hits_per_probe = fmax(fmax(POOL_MARGIN * outcome->hits_per_probe, POOL_DECAY * chunk->hits_per_probe), 1);
    progress->heavy = (struct heavy_probe){0};
}

static void find_more_scratch(struct job *job, const struct search_request *chunk, const struct search_outcome *outcome)
{
    const struct query_options *options = &job->query.options;
    struct progress *progress = &job->progress;
    progress->hits_per_probe = fmax(POOL_MARGIN * outcome->hits_per_probe, 2 * chunk->hits_per_probe);
    progress->chunk = outcome->pool_at_budget ? howmany(chunk->count, 2) : chunk->count;
    if (chunk->count > 1 || !outcome->pool_at_budget) return;
    bool sums = mode_has_sums(options->mode);
    error_set(&job->error, ERROR_DEVICE_MEMORY, "the %s of %s[%zu] do not fit on the device (--max-device-memory); %s",
              sums ? "sums" : "hits", kind_names[options->kind], chunk->first, sums ? "ask for fewer" : "set a limit");
    error_set_limit(&job->error, "--max-device-memory");
    error_set_index(&job->error, chunk->first);
}

/* One probe has kept a walker too long. Sharing it among more keeps launches short, so more work comes last. */
static void share_heavy_probe(const struct engine *engine, struct job *job, const struct search_request *chunk,
                              const struct search_outcome *outcome)
{
    struct heavy_probe *heavy = &job->progress.heavy;
    size_t slices = MAX(chunk->slices, outcome->slices);
    if (slices < outcome->most_slices) {
        heavy->slices = MIN(slices * STEP, outcome->most_slices);
    } else if (chunk->method == METHOD_TREE && !mode_has_paths(job->query.options.mode)) {
        /* It meets a good part of the set, so the tree saves little, and the flat method can divide the spheres. */
        *heavy = (struct heavy_probe){.flat = true};
        if (job->query.probes.count == 1 && job->query.options.method == METHOD_AUTO) job->results.method = METHOD_FLAT;
    } else if (!chunk->slices) {
        heavy->slices = slices;
    } else if (chunk->budget.walker_work == MOST_WALKER_WORK) {
        error_set(&job->error, ERROR_TOO_LARGE, "%s[%zu] alone takes more than 2^31 tests; shorten it",
                  kind_names[job->query.options.kind], chunk->first);
        error_set_index(&job->error, chunk->first);
    } else if (job_may_go_on(engine, job, BOOST * chunk->pacer->walked_ms)) {
        heavy->boosts++;
    }
}

static void refuse_overflow(struct job *job)
{
    const struct query_options *options = &job->query.options;
    const char *what = options->single_precision ? "a result is too large for dtype f32; ask for f64"
                       : mode_has_sums(options->mode)
                           ? "a sum overflows double precision; scale the weights down"
                           : "the field image cannot count the cells to a position this far outside the first";
    error_set(&job->error, ERROR_BAD_INPUT, "%s", what);
}

static void refuse_rows(const struct engine *engine, struct job *job)
{
    if (job->query.options.per == PER_PAIR)
        error_set(&job->error, ERROR_TOO_LARGE,
                  "the matrix has more than %" PRIu64
                  " pairs (--max-hits); ask for fewer spheres at a time, with surfaces.first and surfaces.count",
                  engine->config.max_hits);
    else
        error_set(&job->error, ERROR_TOO_LARGE,
                  "the answer has more than %" PRIu64
                  " hits (--max-hits); send fewer %s at a time, set a limit, or use mode=count",
                  engine->config.max_hits, kind_names[job->query.options.kind]);
    error_set_limit(&job->error, "--max-hits");
}

void learn_from_chunk(const struct engine *engine, struct job *job, const struct search_request *chunk,
                      enum search_verdict verdict, const struct search_outcome *outcome)
{
    if (verdict == SEARCH_ANSWERED) {
        move_on(&job->progress, chunk, outcome);
    } else if (verdict == SEARCH_OUT_OF_SCRATCH) {
        find_more_scratch(job, chunk, outcome);
    } else if (verdict == SEARCH_OUT_OF_WORK) {
        job->progress.chunk = howmany(chunk->count, STEP);
        if (chunk->count == 1) share_heavy_probe(engine, job, chunk, outcome);
    } else if (verdict == SEARCH_OVERFLOW) {
        refuse_overflow(job);
    } else if (verdict == SEARCH_TOO_MANY_ROWS) {
        refuse_rows(engine, job);
    }
}
