/* Launches the kernels of a search, and judges what they did. */
#include "device/search.h"

#include "device/answers.h"
#include "device/hit_lists.h"
#include "device/io_buffer.h"
#include "device/primitives.h"
#include "device/walks.h"

#define GEOMETRY_FIELDS (~(BIT(FIELD_ID) | BIT(FIELD_ROW) | BIT(FIELD_GAP) | BIT(FIELD_DISTANCE) | BIT(FIELD_EXIT)))

/* Sums that one work-item adds up. */
#define MOST_TERMS 128

/* Less work than this cannot find 2^32 hits, even at 256 for each step. */
#define LEAST_WORK_FOR_A_LAP (1 << 16)

struct run {
    struct stream *stream;
    const struct search_request *request;
    struct results *results;
    struct search_plan plan;
    struct search *search;
    struct answers answers;
    cl_mem starts;
    struct walks walks;
    struct status status;
};

void search_prepare(struct stream *stream, bool periodic)
{
    for (enum collector collector = 0; collector < NUM_COLLECTORS; collector++) {
        stream_prepare(stream, walk_kernel(true, collector, periodic));
        if (collector < COLLECT_BINS) stream_prepare(stream, walk_kernel(false, collector, periodic));
    }
    for (enum bundle_task task = 0; task < NUM_BUNDLE_TASKS; task++) {
        stream_prepare(stream, bundle_kernel(true, task, periodic));
        if (task < BUNDLE_AREAS) stream_prepare(stream, bundle_kernel(false, task, periodic));
    }
}

static cl_mem new_counts(struct run *run, size_t count)
{
    return stream_scratch(run->stream, (count + 1) * sizeof(u32));
}

static void make_probes(struct run *run)
{
    const struct table *table = run->request->table;
    struct probe_source source = run->request->query->probes.source;
    if (source.kind == SOURCE_SENT) return;
    source.first += run->request->first;
    LAUNCH(run->stream, KERNEL_MAKE_PROBES, run->search->probe_count, RECORD(*run->search), RECORD(source),
           BUFFER(run->answers.io), BUFFER(table->spheres), BUFFER(table->ids), BUFFER(table->order.rows));
}

static void report_probes(struct run *run, cl_mem row_counts)
{
    if (row_counts) scan(run->stream, row_counts, run->search->probe_count);
    LAUNCH(run->stream, KERNEL_REPORT_PROBES, run->search->probe_count + 1, RECORD(*run->search),
           BUFFER(run->answers.io), BUFFER(run->starts), BUFFER(row_counts));
}

/* `sums` has `partials` rows for each probe. */
static void report_sums(struct run *run, cl_mem sums, size_t partials)
{
    const struct search *search = run->search;
    size_t count = (size_t)(search->probe_count / search->group) * search->width, terms = search->group * partials;
    for (size_t kept; terms > MOST_TERMS; terms = kept) {
        kept = howmany(terms, MOST_TERMS);
        cl_mem folded = stream_scratch(run->stream, count * kept * sizeof(double));
        LAUNCH(run->stream, KERNEL_FOLD_SUMS, count * kept, RECORD(*search), BUFFER(sums), UINT(terms), UINT(kept),
               UINT(count * kept), BUFFER(folded));
        sums = folded;
    }
    LAUNCH(run->stream, KERNEL_REPORT_SUMS, count, RECORD(*search), BUFFER(run->answers.io), BUFFER(sums), UINT(terms),
           UINT(count));
}

static void read_status(struct run *run)
{
    run->status = io_buffer_status(run->stream, run->answers.io, run->search);
}

/* Leaves the hits in the pool, and the status, offsets and plain values in the io buffer. False as run_walks is. */
static bool find_hits(struct run *run)
{
    struct stream *stream = run->stream;
    const struct search *search = run->search;
    run->walks = (struct walks){.stream = stream, .request = run->request, .io = run->answers.io};
    bool ended = run_walks(&run->walks, &run->plan);
    run->status = run->walks.status;
    run->starts = run->walks.found.counts;
    if (!ended) return false;
    scan(stream, run->starts, run->plan.walkers);

    cl_mem row_counts = NULL;
    if (search->limit < UINT32_MAX && (search->limit > 1 || search->slices > 1)) {
        row_counts = new_counts(run, search->probe_count);
        LAUNCH(stream, KERNEL_LIMIT_COUNTS, search->probe_count, RECORD(*search), BUFFER(run->starts),
               BUFFER(row_counts));
    }
    report_probes(run, row_counts);
    if (!run->plan.keeps_hits && run->walks.work >= LEAST_WORK_FOR_A_LAP)
        LAUNCH(stream, KERNEL_COUNT_LAPS, run->plan.walkers, RECORD(*search), BUFFER(run->answers.io),
               BUFFER(run->starts));
    if (run->walks.found.sums) report_sums(run, run->walks.found.sums, search->partials);
    return true;
}

static void report_intervals(struct run *run, cl_mem order, cl_mem row_counts, cl_mem columns, cl_mem lengths)
{
    LAUNCH(run->stream, KERNEL_REPORT_INTERVALS, run->search->probe_count, RECORD(*run->search),
           BUFFER(run->answers.io), BUFFER(run->walks.found.pool), BUFFER(run->starts), BUFFER(order),
           BUFFER(row_counts), BUFFER(columns), BUFFER(lengths));
}

/* Orders and reports what find_hits kept, provided that it is within the hits and longest list of `room`. */
static void arrange_hits(struct run *run, const struct status *room)
{
    struct search *search = run->search;
    const struct table *table = run->request->table;
    if (!run->plan.keeps_hits) return;
    search->max_hits = room->hits;
    struct hit_lists lists = {search, run->answers.io, run->starts, run->walks.found.pool,
                              run->walks.found.page_owners};
    cl_mem order = search->one_slot_each ? NULL : sort_hits(run->stream, &lists, run->plan.items, room->longest);

    if (search->options.mode == MODE_COVERED) {
        cl_mem lengths = stream_scratch(run->stream, search->probe_count * sizeof(double));
        report_intervals(run, order, NULL, NULL, lengths);
        report_sums(run, lengths, 1);
    } else if (search->options.mode == MODE_INTERVALS) {
        cl_mem row_counts = new_counts(run, search->probe_count);
        report_intervals(run, order, row_counts, NULL, NULL);
        report_probes(run, row_counts);
        report_intervals(run, order, NULL, run->answers.columns, NULL);
    } else {
        cl_mem spheres = search->options.fields & GEOMETRY_FIELDS ? table->spheres : NULL;
        LAUNCH(run->stream, KERNEL_REPORT_HITS, search->one_slot_each ? search->probe_count : room->hits,
               RECORD(*search), BUFFER(run->answers.io), BUFFER(run->walks.found.pool), BUFFER(run->starts),
               BUFFER(order), BUFFER(spheres), BUFFER(table->ids), BUFFER(table->order.places),
               BUFFER(run->answers.columns));
    }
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
    if (stream_failed(run->stream)) return SEARCH_FAILED;
    if (run->walks.stopped) return SEARCH_STOPPED;
    if (status->pages > run->search->page_count) return SEARCH_OUT_OF_SCRATCH;
    if (status->overrun) return SEARCH_OUT_OF_WORK;
    if (rows_are_final && mode_has_lists(run->search->options.mode) &&
        run->search->first_row + status->rows > run->request->max_rows)
        return SEARCH_TOO_MANY_ROWS;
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
    if (!run->plan.keeps_hits || (run->status.hits <= expected && !run->status.longest)) return true;
    /* Intervals may have been counted from lists that were not yet in order. */
    if (search->options.mode == MODE_INTERVALS) run->status.rows = run->status.hits;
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
    if (judge(run, search->options.mode != MODE_INTERVALS) != SEARCH_ANSWERED) return;
    if (run->plan.keeps_hits) {
        const struct status *room = search->one_slot_each ? &one_each : &run->status;
        if (mode_has_lists(search->options.mode)) make_columns(run, room->rows);
        arrange_hits(run, room);
        read_status(run);
    }
    if (judge(run, true) == SEARCH_ANSWERED)
        answers_download(run->stream, &run->answers, run->request, run->status.rows, run->results);
}

static struct search_outcome outcome_of(const struct run *run)
{
    const struct status *status = &run->status;
    const struct search_plan *plan = &run->plan;
    struct search_outcome outcome = {
        .hits = (uint64_t)status->hit_laps << 32 | status->hits,
        .hits_per_probe = status->hits / (double)run->request->count,
        .pool_at_budget = run->search->page_count == plan->budgeted_pages,
        .load = (double)run->walks.work / (double)plan->walkers * (double)plan->items / run->search->max_work,
        .slices = run->search->slices,
        .most_slices = plan->most_slices,
    };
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
    run.answers.io = run.answers.columns = io_buffer_open(stream, request, results, &run.plan, &run.answers.io_end);
    make_probes(&run);
    bool walks = run.search->options.mode != MODE_PROBES;
    if (!walks) LAUNCH(stream, KERNEL_REPORT_MADE_PROBES, request->count, RECORD(*run.search), BUFFER(run.answers.io));
    if (!walks || find_hits(&run)) {
        if (!request->expected_hits) count_hits(&run);
        if (!request->expected_hits || !finish_on_a_guess(&run)) finish_on_the_count(&run);
    }

    *outcome = outcome_of(&run);
    enum search_verdict verdict = judge(&run, true);
    if (verdict == SEARCH_ANSWERED) results->hit_count += (uint64_t)run.status.hit_laps << 32 | run.status.rows;
    return verdict;
}
