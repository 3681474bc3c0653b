/* Launches the kernels of a search, and judges what they did. */
#include "device/search/search.h"

#include "base/tallies.h"
#include "device/search/hit_lists.h"
#include "device/search/io_buffer.h"
#include "device/search/reducers.h"

#include <math.h>

static cl_mem twins_for(struct stream *stream, const struct search_request *request)
{
    const struct query *query = request->query;
    bool matter = query->probes.source.kind == SOURCE_SURFACES || mode_has_paths(query->options.mode);
    return matter ? twins_find(stream, request->table, request->tree, request->twins) : NULL;
}

static void make_probes(struct run *run)
{
    const struct table *table = run->request->table;
    struct probe_source source = run->request->query->probes.source;
    if (source.kind == SOURCE_SENT) return;
    source.first += run->request->first;
    LAUNCH(run->stream, KERNEL_MAKE_PROBES, run->search->probe_count, RECORD(*run->search), RECORD(source),
           BUFFER(run->answers.io), BUFFER(table->spheres), BUFFER(table->ids), BUFFER(table->order.rows),
           BUFFER(run->twins), BUFFER(run->request->tree->parts));
}

static void read_status(struct run *run)
{
    run->status = io_buffer_status(run->stream, run->answers.io, run->search);
}

/* Leaves the hits in the pool, and the status, offsets and plain values in the io buffer. False as run_walks is. */
static bool find_hits(struct run *run)
{
    run->walks = (struct walks){
        .stream = run->stream, .request = run->request, .io = run->answers.io, .twins = run->twins, .share = 1};
    if (reducer_of(run)->before_walk) reducer_of(run)->before_walk(run);
    bool ended = run->plan.collector == COLLECT_NOTHING || run_walks(&run->walks, &run->plan);
    run->status = run->walks.status;
    run->starts = run->walks.found.counts;
    if (!ended) return false;
    reducer_of(run)->after_walk(run);
    return true;
}

/* Orders and reports what find_hits kept, provided that it is within the hits and longest list of `room`. */
static void arrange_hits(struct run *run, const struct status *room)
{
    struct search *search = run->search;
    if (!search->keeps_hits) return;
    search->max_hits = room->hits;
    struct hit_lists lists = {search, run->answers.io, run->starts, run->walks.found.pool,
                              run->walks.found.page_owners};
    cl_mem order = search->one_slot_each ? NULL : sort_hits(run->stream, &lists, run->plan.items, room->longest);
    reducer_of(run)->after_sort(run, order);
}

static enum search_verdict judge(const struct run *run, bool rows_are_final)
{
    const struct status *status = &run->status;
    if (status->at_eye && !stream_failed(run->stream)) {
        size_t index = run->request->first + run->request->count - status->at_eye;
        error_set(&run->stream->error, ERROR_BAD_INPUT,
                  "grid.eye lies at the grid's point for rays[%zu], which so has no direction", index);
        error_set_index(&run->stream->error, index);
    }
    if (status->too_long && !stream_failed(run->stream)) {
        size_t index = run->request->first + run->request->count - status->too_long;
        error_set(&run->stream->error, ERROR_TOO_LARGE,
                  "rays[%zu] runs so nearly along the slab that it may cross more than --max-wraps cells; give a "
                  "max_distance of at most %.3g",
                  index,
                  0.99 * fmin(run->request->query->probes.source.longest, run->request->query->probes.source.farthest));
        error_set_index(&run->stream->error, index);
        error_set_limit(&run->stream->error, "--max-wraps");
    }
    if (stream_failed(run->stream)) return SEARCH_FAILED;
    if (run->walks.stopped) return SEARCH_STOPPED;
    if (status->pages > run->search->page_count) return SEARCH_OUT_OF_SCRATCH;
    if (status->overrun) return SEARCH_OUT_OF_WORK;
    if (rows_are_final && mode_has_lists(run->search->options.mode) &&
        run->search->first_row + status->rows > run->request->max_rows)
        return SEARCH_TOO_MANY_ROWS;
    if (run->has_too_many_rows) return SEARCH_TOO_MANY_ROWS;
    return status->overflow ? SEARCH_OVERFLOW : SEARCH_ANSWERED;
}

/* Gets the status of find_hits, unless what is in hand will do. A paced walk has counted each walker's hits. */
static void count_hits(struct run *run)
{
    const struct search *search = run->search;
    if (search->one_slot_each) return;
    if (run->request->pacer && run->plan.collector == COLLECT_ALL && search->slices == 1)
        run->status.rows = run->status.hits;
    else
        read_status(run);
}

/* Queues the rest on the strength of the expected number of hits. False unless that held. */
static bool finish_on_a_guess(struct run *run)
{
    const struct search *search = run->search;
    u32 expected = (u32)expected_rows(run->request, search);
    arrange_hits(run, &(struct status){.hits = expected});
    if (!answers_fetch(run->stream, &run->answers, run->results, &run->status)) return false;
    if (!run->plan.search.keeps_hits || (run->status.hits <= expected && !run->status.longest)) return true;
    /* Rows may have been counted from lists that were not yet in order. */
    if (reducer_of(run)->counts_rows_late) run->status.rows = run->status.hits;
    return false;
}

static void make_columns(struct run *run, size_t rows)
{
    size_t size = 0;
    lay_out_fields(run->search, rows, &size);
    run->answers.columns = size ? stream_scratch(run->stream, size) : NULL;
}

/* With the status of find_hits in hand, unless no probe can have more than one row. Leaves the download running. */
static void finish_on_the_count(struct run *run)
{
    const struct search *search = run->search;
    struct status one_each = {.hits = search->probe_count, .rows = search->probe_count};
    if (judge(run, !reducer_of(run)->counts_rows_late) != SEARCH_ANSWERED) return;
    if (run->plan.search.keeps_hits) {
        const struct status *room = search->one_slot_each ? &one_each : &run->status;
        if (mode_has_lists(search->options.mode)) make_columns(run, room->rows);
        arrange_hits(run, room);
        read_status(run);
    }
    if (judge(run, true) != SEARCH_ANSWERED) return;
    if (reducer_of(run)->when_answered)
        reducer_of(run)->when_answered(run);
    else
        answers_download(run->stream, &run->answers, run->request, run->status.rows, run->results);
}

static struct search_outcome outcome_of(const struct run *run)
{
    const struct status *status = &run->status;
    const struct search_plan *plan = &run->plan;
    struct search_outcome outcome = {
        .hits = (uint64_t)status->hit_carries << 32 | status->hits,
        .hits_per_probe = status->hits / (double)run->request->count,
        .pool_at_budget = run->search->page_count == plan->budgeted_pages,
        .load = (double)run->walks.work * run->walks.load_per_work,
        .slices = run->search->slices,
        .most_slices = plan->most_slices,
    };
    if (plan->collector == COLLECT_PATH) outcome.load = 0; /* Those under way are parked. */
    if (status->pages > run->search->page_count) {
        /* Those that were under way count as half done. */
        double begun = (double)MIN(status->walkers, plan->walkers),
               done = MAX(begun - (double)plan->items / 2, begun / 2);
        outcome.hits_per_probe = (double)status->pages * PAGE / done * run->search->slices;
    }
    return outcome;
}

enum search_verdict search_run(struct stream *stream, const struct search_request *request, struct results *results,
                               struct search_outcome *outcome)
{
    *outcome = (struct search_outcome){.pool_at_budget = true};
    if (!sums_fit(request)) return SEARCH_OUT_OF_SCRATCH;
    struct run run = {
        .stream = stream, .request = request, .results = results, .plan = plan_search(stream->device, request)};
    run.search = &run.plan.search;
    run.answers.plan = &run.plan;
    run.search->first_row = results->hit_count;
    stream_require(stream, program_of_kernel(KERNEL_REPORT_PROBES));
    if (run.search->keeps_hits) stream_require(stream, program_of_kernel(KERNEL_REPORT_HITS));
    if (query_has_tallies(request->query)) stream_require(stream, program_of_kernel(KERNEL_TALLY_SPHERES));
    run.twins = twins_for(stream, request);
    run.answers.io = run.answers.columns = io_buffer_open(stream, request, results, &run.plan, &run.answers.io_end);
    make_probes(&run);
    if (find_hits(&run)) {
        if (!request->expected_hits) count_hits(&run);
        if (!request->expected_hits || !finish_on_a_guess(&run)) finish_on_the_count(&run);
    }

    *outcome = outcome_of(&run);
    enum search_verdict verdict = judge(&run, true);
    if (verdict == SEARCH_ANSWERED) results->hit_count += (uint64_t)run.status.hit_carries << 32 | run.status.rows;
    return verdict;
}
