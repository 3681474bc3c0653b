/* Launches the kernels of kernels/reduce/. */
#include "device/search/reducers.h"

#include "device/runtime/primitives.h"
#include "device/search/paths.h"
#include "device/search/profiles.h"
#include "device/search/transfer.h"

#define GEOMETRY_FIELDS (~(BIT(FIELD_ID) | BIT(FIELD_ROW) | BIT(FIELD_GAP) | BIT(FIELD_DISTANCE) | BIT(FIELD_EXIT)))

/* Sums that one work-item adds up. */
#define MOST_TERMS 128

/* Less work than this cannot find 2^32 hits, even at 256 for each step. */
#define LEAST_WORK_FOR_A_CARRY (1 << 16)

static cl_mem new_counts(struct run *run, size_t count)
{
    return stream_scratch(run->stream, (count + 1) * sizeof(u32));
}

static void report_probes(struct run *run, cl_mem row_counts)
{
    if (row_counts) scan(run->stream, row_counts, run->search->probe_count);
    LAUNCH(run->stream, KERNEL_REPORT_PROBES, run->search->probe_count + 1, RECORD(*run->search),
           BUFFER(run->answers.io), BUFFER(run->starts), BUFFER(row_counts));
}

/* The kernels know one field, the value. */
static struct search as_value(const struct run *run, enum field field)
{
    struct search search = *run->search;
    const struct query_options *options = &run->request->query->options;
    search.width = (u32)shape_of(options, field).width;
    search.columns[FIELD_VALUE] = search.columns[field];
    EACH_FIELD (earlier, search.carry == ABSENT ? 0 : options->fields & FIRST_BITS(field))
        search.carry += shape_of(options, earlier).width * sizeof(double);
    return search;
}

void report_field(struct run *run, enum field field, cl_mem sums, size_t partials)
{
    const struct search of_field = as_value(run, field), *search = &of_field;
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

static void report_intervals(struct run *run, cl_mem order, cl_mem row_counts, cl_mem columns, cl_mem lengths)
{
    LAUNCH(run->stream, KERNEL_REPORT_INTERVALS, run->search->probe_count, RECORD(*run->search),
           BUFFER(run->answers.io), BUFFER(run->walks.found.pool), BUFFER(run->starts), BUFFER(order),
           BUFFER(row_counts), BUFFER(columns), BUFFER(lengths));
}

void reduce_counts(struct run *run)
{
    const struct search *search = run->search;
    scan(run->stream, run->starts, run->plan.walkers);
    cl_mem row_counts = NULL;
    if (search->limit < UINT32_MAX && (search->limit > 1 || search->slices > 1)) {
        row_counts = new_counts(run, search->probe_count);
        LAUNCH(run->stream, KERNEL_LIMIT_COUNTS, search->probe_count, RECORD(*search), BUFFER(run->starts),
               BUFFER(row_counts));
    }
    report_probes(run, row_counts);
    if (!search->keeps_hits && run->walks.work >= LEAST_WORK_FOR_A_CARRY)
        LAUNCH(run->stream, KERNEL_COUNT_CARRIES, run->plan.walkers, RECORD(*search), BUFFER(run->answers.io),
               BUFFER(run->starts));
}

static void reduce_sums(struct run *run)
{
    reduce_counts(run);
    report_field(run, FIELD_VALUE, run->walks.found.sums, run->search->partials);
}

static void reduce_probes(struct run *run)
{
    LAUNCH(run->stream, KERNEL_REPORT_MADE_PROBES, run->search->probe_count, RECORD(*run->search),
           BUFFER(run->answers.io));
}

static void reduce_hits(struct run *run, cl_mem order)
{
    const struct search *search = run->search;
    const struct table *table = run->request->table;
    cl_mem spheres = search->options.fields & GEOMETRY_FIELDS ? table->spheres : NULL;
    LAUNCH(run->stream, KERNEL_REPORT_HITS, search->one_slot_each ? search->probe_count : search->max_hits,
           RECORD(*search), BUFFER(run->answers.io), BUFFER(run->walks.found.pool), BUFFER(run->starts), BUFFER(order),
           BUFFER(spheres), BUFFER(table->ids), BUFFER(table->order.places),
           BUFFER(profile_for(run->stream, &search->options)), BUFFER(run->answers.columns),
           RECORD(run->request->tree->basis));
}

static void reduce_intervals(struct run *run, cl_mem order)
{
    cl_mem row_counts = new_counts(run, run->search->probe_count);
    report_intervals(run, order, row_counts, NULL, NULL);
    report_probes(run, row_counts);
    report_intervals(run, order, NULL, run->answers.columns, NULL);
}

static void reduce_covered(struct run *run, cl_mem order)
{
    cl_mem lengths = stream_scratch(run->stream, run->search->probe_count * sizeof(double));
    report_intervals(run, order, NULL, NULL, lengths);
    report_field(run, FIELD_VALUE, lengths, 1);
}

const struct reducer_type *reducer_of(const struct run *run)
{
    static const struct reducer_type reducers[NUM_REDUCERS] = {
        [REDUCE_HITS] = {.after_walk = reduce_counts, .after_sort = reduce_hits},
        [REDUCE_COUNTS] = {.after_walk = reduce_counts},
        [REDUCE_SUMS] = {.after_walk = reduce_sums},
        [REDUCE_INTERVALS] = {.after_walk = reduce_counts, .after_sort = reduce_intervals, .counts_rows_late = true},
        [REDUCE_COVERED] = {.after_walk = reduce_counts, .after_sort = reduce_covered},
        [REDUCE_PROBES] = {.after_walk = reduce_probes},
        [REDUCE_TRANSFER] = {.before_walk = prepare_transfer, .after_walk = reduce_transfer},
        [REDUCE_PATHS] = {.after_walk = reduce_counts, .when_answered = deliver_paths},
    };
    return &reducers[mode_types[run->search->options.mode].reducer];
}
