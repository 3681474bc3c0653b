/* Launches the kernels of a search, and brings its answers to the host. */
#include "device/search.h"

#include "device/hit_lists.h"
#include "device/io_buffer.h"
#include "device/primitives.h"
#include "device/search_plan.h"

#include <string.h>

#define GEOMETRY_FIELDS (~(FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_DISTANCE) | FIELD_BIT(FIELD_EXIT)))

struct run {
    struct stream *stream;
    const struct search_request *request;
    struct search_plan plan;
    struct search *search;
    size_t io_end, columns_size;
    cl_mem io, pool, page_owners, starts, columns;
    struct status status;
};

void search_prepare(struct stream *stream, bool periodic)
{
    for (enum collector collector = 0; collector < NUM_COLLECTORS; collector++) {
        stream_prepare(stream, walk_kernel(true, collector, periodic));
        stream_prepare(stream, walk_kernel(false, collector, periodic));
    }
}

static cl_mem new_counts(struct run *run, size_t count)
{
    return stream_scratch(run->stream, (count + 1) * sizeof(u32));
}

static cl_mem order_probes(struct run *run)
{
    if (!run->plan.origin_bits) return NULL;
    struct stream *stream = run->stream;
    size_t count = run->search->probe_count,
           bin_count = (size_t)1 << 3 * (run->plan.origin_bits + run->plan.direction_bits);
    cl_mem bins = new_counts(run, bin_count), order = new_counts(run, count);
    cl_mem tickets = stream_scratch(stream, count * sizeof(cl_uint2));
    stream_zero(stream, bins, bin_count * sizeof(u32));
    LAUNCH(stream, KERNEL_BIN_PROBES, count, RECORD(*run->search), BUFFER(run->io), BUFFER(run->request->tree->parts),
           UINT(run->plan.origin_bits), UINT(run->plan.direction_bits), BUFFER(bins), BUFFER(tickets));
    scan(stream, bins, bin_count);
    LAUNCH(stream, KERNEL_LINE_UP_PROBES, count, BUFFER(tickets), UINT(count), BUFFER(bins), BUFFER(order));
    return order;
}

static void report_probes(struct run *run, cl_mem row_counts, cl_mem sums)
{
    if (row_counts) scan(run->stream, row_counts, run->search->probe_count);
    LAUNCH(run->stream, KERNEL_REPORT_PROBES, run->search->probe_count + 1, RECORD(*run->search), BUFFER(run->io),
           BUFFER(run->starts), BUFFER(row_counts), BUFFER(sums));
}

/* Leaves the hits in the pool, and the status, offsets and plain values in the io buffer. */
static void find_hits(struct run *run)
{
    struct stream *stream = run->stream;
    const struct search *search = run->search;
    const struct table *table = run->request->table;
    const struct tree *tree = run->request->tree;
    size_t walkers = run->plan.walkers;
    if (run->plan.keeps_hits) {
        run->pool = stream_scratch(stream, (search->one_slot_each ? walkers : (size_t)search->page_count * PAGE) *
                                               sizeof(struct hit));
        run->page_owners = stream_scratch(stream, search->page_count * sizeof(struct page_owner));
    }
    run->starts = new_counts(run, walkers);
    cl_mem sums = run->plan.collector == COLLECT_SUM ? stream_scratch(stream, walkers * sizeof(double)) : NULL;
    cl_mem order = order_probes(run);
    LAUNCH(stream, walk_kernel(search->rays, run->plan.collector, search->periodic), run->plan.items, RECORD(*search),
           BUFFER(run->io), BUFFER(order), BUFFER(tree->parts), BUFFER(tree->nodes), BUFFER(tree->rough),
           BUFFER(tree->exact), BUFFER(tree->rows), BUFFER(table->ids), BUFFER(table->layers), BUFFER(table->weights),
           BUFFER(run->pool), BUFFER(run->page_owners), BUFFER(run->starts), BUFFER(sums));
    scan(stream, run->starts, walkers);

    cl_mem row_counts = NULL;
    if (search->limit < UINT32_MAX && (search->limit > 1 || search->slices > 1)) {
        row_counts = new_counts(run, search->probe_count);
        LAUNCH(stream, KERNEL_LIMIT_COUNTS, search->probe_count, RECORD(*search), BUFFER(run->starts),
               BUFFER(row_counts));
    }
    report_probes(run, row_counts, sums);
}

static void lay_out_columns(struct run *run, size_t rows)
{
    const struct query_options *options = run->request->options;
    run->columns_size = 0;
    for (enum field field = 0; field < NUM_FIELDS; field++)
        run->search->columns[field] = options->fields & FIELD_BIT(field)
                                          ? append_section(&run->columns_size, rows * field_size(options, field))
                                          : ABSENT;
    run->columns = run->columns_size ? stream_scratch(run->stream, run->columns_size) : NULL;
}

static void report_intervals(struct run *run, cl_mem hits, cl_mem order, cl_mem row_counts, cl_mem columns)
{
    LAUNCH(run->stream, KERNEL_REPORT_INTERVALS, run->search->probe_count, RECORD(*run->search), BUFFER(run->io),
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
    struct hit_lists lists = {search, run->io, run->starts};
    cl_mem hits = search->one_slot_each
                      ? run->pool
                      : compact_hits(run->stream, &lists, run->pool, run->page_owners, run->plan.items);
    cl_mem order = search->one_slot_each ? NULL : sort_hits(run->stream, &lists, hits, room->longest);

    if (search->answer == ANSWER_HITS) {
        cl_mem spheres = run->request->options->fields & GEOMETRY_FIELDS ? table->spheres : NULL;
        LAUNCH(run->stream, KERNEL_REPORT_HITS, search->one_slot_each ? search->probe_count : room->hits,
               RECORD(*search), BUFFER(run->io), BUFFER(hits), BUFFER(run->starts), BUFFER(order), BUFFER(spheres),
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
    if (stream_failed(run->stream)) return SEARCH_FAILED;
    if (status->pages > run->search->page_count) return SEARCH_OUT_OF_SCRATCH;
    if (status->overrun) return SEARCH_OUT_OF_WORK;
    if (rows_are_final && mode_has_lists(run->request->options->mode) && status->rows > run->request->max_rows)
        return SEARCH_TOO_MANY_ROWS;
    return status->overflow ? SEARCH_OVERFLOW : SEARCH_ANSWERED;
}

static void read_status(struct run *run)
{
    stream_read(run->stream, run->io, run->search->status, sizeof run->status, run->stream->staging);
    if (stream_wait(run->stream)) memcpy(&run->status, run->stream->staging, sizeof run->status);
}

static void *new_host_memory(struct run *run, struct arena *arena, size_t size)
{
    return stream_failed(run->stream) ? NULL : arena_alloc(arena, size, &run->stream->error);
}

/* A piece whose parts lie in `memory`: the back of the io buffer, and then the buffer of columns. */
static struct result_piece *piece_over(struct run *run, struct arena *arena, char *memory)
{
    const struct search *search = run->search;
    struct result_piece *piece = new_host_memory(run, arena, sizeof *piece);
    if (!piece) return NULL;
    *piece = (struct result_piece){.probe_count = search->probe_count};
    piece->offsets = (int64_t *)(memory + (search->offsets - search->status));
    if (!mode_has_lists(run->request->options->mode)) piece->values = memory + (search->values - search->status);
    for (enum field field = 0; field < NUM_FIELDS; field++)
        if (run->request->options->fields & FIELD_BIT(field))
            piece->columns[field] = memory + (run->io_end - search->status) + search->columns[field];
    return piece;
}

static size_t download_size(const struct run *run)
{
    return run->io_end - run->search->status + run->columns_size;
}

static void download(struct run *run, char *memory)
{
    size_t head_size = run->io_end - run->search->status;
    if (!memory) return;
    stream_read(run->stream, run->io, run->search->status, head_size, memory);
    stream_read(run->stream, run->columns, 0, run->columns_size, memory + head_size);
}

/* Queues the rest on the strength of the expected number of hits. Returns the memory with the answers if that held. */
static char *finish_on_a_guess(struct run *run, struct arena *arena)
{
    u32 expected = run->search->one_slot_each ? run->search->probe_count : (u32)run->request->expected_hits;
    arrange_hits(run, &(struct status){.hits = expected, .rows = expected});
    char *memory = new_host_memory(run, arena, MAX(download_size(run), STAGING_SIZE));
    download(run, memory);
    if (!stream_wait(run->stream)) return NULL;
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
    stream_flush(run->stream);
    return memory;
}

enum search_verdict search_run(struct stream *stream, const struct search_request *request, struct arena *arena,
                               struct search_outcome *outcome)
{
    struct run run = {.stream = stream, .request = request, .plan = plan_search(stream->device, request)};
    run.search = &run.plan.search;
    run.io = io_buffer_open(stream, request->options, &request->probes, run.search, &run.io_end);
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
        .load = MAX((double)run.status.work / request->budget.work,
                    (double)run.status.pages / (double)run.plan.budgeted_pages),
    };
    return judge(&run, true);
}
