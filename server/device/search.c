/* Launches the kernels of a search, and brings its answers to the host. */
#include "device/search.h"

#include "device/exchange.h"
#include "device/hit_lists.h"
#include "device/primitives.h"
#include "device/search_plan.h"

#include <string.h>

#define GEOMETRY_FIELDS (~(FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_DISTANCE) | FIELD_BIT(FIELD_EXIT)))

struct run {
    struct lane *lane;
    const struct search_request *request;
    struct search_plan plan;
    struct search *search;
    size_t exchange_end, columns_size;
    cl_mem exchange, pool, page_owners, starts, columns;
    struct status status;
};

void search_prepare(struct lane *lane, bool periodic)
{
    for (enum collector collector = 0; collector < COLLECTOR_COUNT; collector++) {
        lane_prepare(lane, walk_kernel(true, collector, periodic));
        lane_prepare(lane, walk_kernel(false, collector, periodic));
    }
}

static cl_mem new_counts(struct run *run, size_t count)
{
    return lane_scratch(run->lane, (count + 1) * sizeof(u32));
}

static cl_mem order_probes(struct run *run)
{
    if (!run->plan.origin_bits) return NULL;
    struct lane *lane = run->lane;
    size_t count = run->search->probe_count,
           bin_count = (size_t)1 << 3 * (run->plan.origin_bits + run->plan.direction_bits);
    cl_mem bins = new_counts(run, bin_count), order = new_counts(run, count);
    cl_mem tickets = lane_scratch(lane, count * sizeof(cl_uint2));
    lane_zero(lane, bins, bin_count * sizeof(u32));
    LAUNCH(lane, KERNEL_BIN_PROBES, count, RECORD(*run->search), BUFFER(run->exchange),
           BUFFER(run->request->tree->parts), UINT(run->plan.origin_bits), UINT(run->plan.direction_bits), BUFFER(bins),
           BUFFER(tickets));
    scan(lane, bins, bin_count);
    LAUNCH(lane, KERNEL_LINE_UP_PROBES, count, BUFFER(tickets), UINT(count), BUFFER(bins), BUFFER(order));
    return order;
}

static void report_probes(struct run *run, cl_mem row_counts, cl_mem sums)
{
    if (row_counts) scan(run->lane, row_counts, run->search->probe_count);
    LAUNCH(run->lane, KERNEL_REPORT_PROBES, run->search->probe_count + 1, RECORD(*run->search), BUFFER(run->exchange),
           BUFFER(run->starts), BUFFER(row_counts), BUFFER(sums));
}

/* Leaves the hits in the pool, and the status, offsets and plain values in the exchange. */
static void find_hits(struct run *run)
{
    struct lane *lane = run->lane;
    const struct search *search = run->search;
    const struct table *table = run->request->table;
    const struct tree *tree = run->request->tree;
    size_t walkers = run->plan.walkers;
    if (run->plan.keeps_hits) {
        run->pool =
            lane_scratch(lane, (search->nearest ? walkers : (size_t)search->page_count * PAGE) * sizeof(struct hit));
        run->page_owners = lane_scratch(lane, search->page_count * sizeof(struct page_owner));
    }
    run->starts = new_counts(run, walkers);
    cl_mem sums = run->plan.collector == COLLECT_SUM ? lane_scratch(lane, walkers * sizeof(double)) : NULL;
    cl_mem order = order_probes(run);
    LAUNCH(lane, walk_kernel(search->rays, run->plan.collector, search->periodic), run->plan.items, RECORD(*search),
           BUFFER(run->exchange), BUFFER(order), BUFFER(tree->parts), BUFFER(tree->nodes), BUFFER(tree->rough),
           BUFFER(tree->exact), BUFFER(tree->rows), BUFFER(table->ids), BUFFER(table->layers), BUFFER(table->weights),
           BUFFER(run->pool), BUFFER(run->page_owners), BUFFER(run->starts), BUFFER(sums));
    scan(lane, run->starts, walkers);

    cl_mem row_counts = NULL;
    if (search->limit < UINT32_MAX && (search->limit > 1 || search->slices > 1)) {
        row_counts = new_counts(run, search->probe_count);
        LAUNCH(lane, KERNEL_LIMIT_COUNTS, search->probe_count, RECORD(*search), BUFFER(run->starts),
               BUFFER(row_counts));
    }
    report_probes(run, row_counts, sums);
}

static void lay_out_columns(struct run *run, size_t rows)
{
    const struct query_options *options = run->request->options;
    run->columns_size = 0;
    for (enum field field = 0; field < FIELD_COUNT; field++)
        run->search->columns[field] = options->fields & FIELD_BIT(field)
                                          ? append_section(&run->columns_size, rows * field_size(options, field))
                                          : ABSENT;
    run->columns = run->columns_size ? lane_scratch(run->lane, run->columns_size) : NULL;
}

static void report_intervals(struct run *run, cl_mem hits, cl_mem order, cl_mem row_counts, cl_mem columns)
{
    LAUNCH(run->lane, KERNEL_REPORT_INTERVALS, run->search->probe_count, RECORD(*run->search), BUFFER(run->exchange),
           BUFFER(hits), BUFFER(run->starts), BUFFER(order), BUFFER(row_counts), BUFFER(columns));
}

/* Orders and reports what find_hits kept, provided that it is within the hits, rows and longest list of `room`. */
static void arrange_hits(struct run *run, const struct status *room)
{
    struct search *search = run->search;
    const struct table *table = run->request->table;
    if (!run->plan.keeps_hits) return;
    search->max_hits = room->hits;
    lay_out_columns(run, room->rows);
    struct hit_lists lists = {search, run->exchange, run->starts};
    cl_mem hits =
        search->nearest ? run->pool : compact_hits(run->lane, &lists, run->pool, run->page_owners, run->plan.items);
    cl_mem order = search->nearest ? NULL : sort_hits(run->lane, &lists, hits, room->longest);

    if (search->answer == ANSWER_HITS) {
        cl_mem spheres = run->request->options->fields & GEOMETRY_FIELDS ? table->spheres : NULL;
        LAUNCH(run->lane, KERNEL_REPORT_HITS, search->nearest ? search->probe_count : room->hits, RECORD(*search),
               BUFFER(run->exchange), BUFFER(hits), BUFFER(run->starts), BUFFER(order), BUFFER(spheres),
               BUFFER(table->ids), BUFFER(run->columns));
        return;
    }
    if (search->answer == ANSWER_INTERVALS) {
        cl_mem row_counts = new_counts(run, search->probe_count);
        report_intervals(run, hits, order, row_counts, NULL);
        report_probes(run, row_counts, NULL);
    }
    report_intervals(run, hits, order, NULL, run->columns);
}

static enum search_verdict judge(const struct run *run, bool rows_are_final)
{
    const struct status *status = &run->status;
    if (lane_failed(run->lane)) return SEARCH_FAILED;
    if (status->pages > run->search->page_count) return SEARCH_OUT_OF_SCRATCH;
    if (status->overrun) return SEARCH_OUT_OF_WORK;
    if (rows_are_final && mode_has_lists(run->request->options->mode) && status->rows > run->request->max_rows)
        return SEARCH_TOO_MANY_ROWS;
    return status->overflow ? SEARCH_OVERFLOW : SEARCH_ANSWERED;
}

static void read_status(struct run *run)
{
    lane_read(run->lane, run->exchange, run->search->status, sizeof run->status, run->lane->staging);
    if (lane_wait(run->lane)) memcpy(&run->status, run->lane->staging, sizeof run->status);
}

static void *new_host_memory(struct run *run, struct arena *arena, size_t size)
{
    return lane_failed(run->lane) ? NULL : arena_alloc(arena, size, &run->lane->error);
}

/* A piece whose parts lie in `memory`: the back of the exchange, and then the buffer of columns. */
static struct result_piece *piece_over(struct run *run, struct arena *arena, char *memory)
{
    const struct search *search = run->search;
    struct result_piece *piece = new_host_memory(run, arena, sizeof *piece);
    if (!piece) return NULL;
    *piece = (struct result_piece){.probe_count = search->probe_count};
    piece->offsets = (int64_t *)(memory + (search->offsets - search->status));
    if (!mode_has_lists(run->request->options->mode)) piece->values = memory + (search->values - search->status);
    for (enum field field = 0; field < FIELD_COUNT; field++)
        if (run->request->options->fields & FIELD_BIT(field))
            piece->columns[field] = memory + (run->exchange_end - search->status) + search->columns[field];
    return piece;
}

static size_t download_size(const struct run *run)
{
    return run->exchange_end - run->search->status + run->columns_size;
}

static void download(struct run *run, char *memory)
{
    size_t head_size = run->exchange_end - run->search->status;
    if (!memory) return;
    lane_read(run->lane, run->exchange, run->search->status, head_size, memory);
    lane_read(run->lane, run->columns, 0, run->columns_size, memory + head_size);
}

/* Queues the rest on the strength of the expected number of hits. Returns the memory with the answers if that held. */
static char *finish_on_a_guess(struct run *run, struct arena *arena)
{
    u32 expected = run->search->nearest ? run->search->probe_count : (u32)run->request->expected_hits;
    arrange_hits(run, &(struct status){.hits = expected, .rows = expected});
    char *memory = new_host_memory(run, arena, MAX(download_size(run), STAGING_SIZE));
    download(run, memory);
    if (!lane_wait(run->lane)) return NULL;
    memcpy(&run->status, memory, sizeof run->status);
    if (!run->plan.keeps_hits || (run->status.hits <= expected && !run->status.longest)) return memory;
    /* Intervals may have been counted from lists that were not yet in order. */
    if (run->search->answer == ANSWER_INTERVALS) run->status.rows = run->status.hits;
    return NULL;
}

/* With the status of find_hits in hand. Leaves the download running. */
static char *finish_on_the_count(struct run *run, struct arena *arena)
{
    if (judge(run, run->search->answer == ANSWER_HITS) != SEARCH_ANSWERED) return NULL;
    if (run->plan.keeps_hits) {
        arrange_hits(run, &run->status);
        read_status(run);
        if (judge(run, true) != SEARCH_ANSWERED) return NULL;
    }
    char *memory = new_host_memory(run, arena, download_size(run));
    download(run, memory);
    lane_flush(run->lane);
    return memory;
}

enum search_verdict search_run(struct lane *lane, const struct search_request *request, struct arena *arena,
                               struct search_outcome *outcome)
{
    struct run run = {.lane = lane, .request = request, .plan = plan_search(lane->device, request)};
    run.search = &run.plan.search;
    run.exchange = exchange_open(lane, request->options, &request->probes, run.search, &run.exchange_end);
    find_hits(&run);

    char *memory = NULL;
    if (request->expected_hits)
        memory = finish_on_a_guess(&run, arena);
    else
        read_status(&run);
    if (!memory) memory = finish_on_the_count(&run, arena);

    *outcome = (struct search_outcome){
        .piece = memory ? piece_over(&run, arena, memory) : NULL,
        .hits = run.status.hits,
        .rows = run.status.rows,
        .load = MAX((double)run.status.charges / request->budget.charges,
                    (double)run.status.pages / (double)run.plan.budgeted_pages),
    };
    return judge(&run, true);
}
