/* Launches the kernels of tallies.cl, and brings their counts into the results. */
#include "device/search/paths.h"

#include "base/tallies.h"
#include "device/runtime/primitives.h"
#include "device/set/lattice.h"

#include <float.h>
#include <math.h>

/* A source's results besides its pairs, in the order in which report_pairs gives them. */
static const enum tally_kind source_tallies[] = {TALLY_OFFSETS, TALLY_ESCAPED, TALLY_UNFINISHED, TALLY_BURIED};

struct path_rules path_rules_for(const struct search_request *request)
{
    const struct query *query = request->query;
    const struct tree *tree = request->tree;
    struct path_rules rules = {.max_wraps = (double)request->max_wraps,
                               .first = query->options.first + query->probes.source.first + request->first};
    double frequencies[3];
    for (size_t axis = 0; axis < 3; axis++) {
        double low = tree->cell_low[axis], high = tree->cell_high[axis];
        rules.bounds.cell_centre[axis] = (low + high) / 2;
        rules.bounds.cell_half_size[axis] = (high - low) / 2 + 2 * DBL_EPSILON * fmax(fabs(low), fabs(high));
        frequencies[axis] = tree->cell.period[axis] > 0 ? 1 / tree->cell.period[axis] : 0;
    }
    if (tree_is_periodic(tree))
        rules.first_leg = fmin(LEG_CELLS, rules.max_wraps) / lattice_most_crossing(&tree->cell, frequencies);
    return rules;
}

static void download_totals(struct stream *stream, cl_mem totals, struct results *results)
{
    int64_t shared[FIRST_ABSORBED], *escaped = results->tallies[TALLY_ESCAPED];
    stream_read(stream, totals, 0, sizeof shared, shared);
    stream_read(stream, totals, sizeof shared, results->tallied_spheres * sizeof(int64_t),
                results->tallies[TALLY_ABSORBED]);
    if (!stream_wait(stream)) return;
    for (size_t axis = 0; axis < 3; axis++) {
        escaped[2 * axis] = escaped[2 * axis + 1] = 0;
        for (size_t octant = 0; octant < NUM_OCTANTS; octant++)
            escaped[2 * axis + !(octant & BIT(axis))] += shared[octant];
    }
    *results->tallies[TALLY_UNFINISHED] = shared[OUTCOME_UNFINISHED];
    *results->tallies[TALLY_BURIED] = shared[OUTCOME_BURIED];
}

static void tally_spheres(struct run *run)
{
    struct stream *stream = run->stream;
    const struct search_request *request = run->request;
    if (request->previous) stream_wait(request->previous);
    if (!*request->totals) {
        size_t size = (FIRST_ABSORBED + request->table->count) * sizeof(u64);
        *request->totals = stream_keep(stream, size);
        stream_zero(stream, *request->totals, size);
    }
    LAUNCH(stream, KERNEL_TALLY_SPHERES, howmany(request->count, TALLIED_RUN), RECORD(*run->search),
           BUFFER(run->answers.io), BUFFER(request->table->order.places), BUFFER(*request->totals));
    if (request->first + request->count == request->query->probes.count)
        download_totals(stream, *request->totals, run->results);
    stream_flush(stream);
}

/* A search has whole sources, or a part of one. */
struct sorted_paths {
    size_t samples, span; /* Paths and keys for each source. */
    cl_mem keys, starts;
    u32 pair_count;
};

static bool sort_paths(struct run *run, struct sorted_paths *paths)
{
    struct stream *stream = run->stream;
    const struct search_request *request = run->request;
    size_t count = request->count;
    /* The walkers' counts are spent, so their buffer serves for the values that a sort needs, and then for the marks.
     */
    struct sortable sortable = sortable_new(stream, run->starts, count);
    *paths = (struct sorted_paths){.samples = MIN(request->query->probes.source.samples, count),
                                   .span = FIRST_ABSORBED + request->table->count,
                                   .keys = sortable.keys,
                                   .starts = run->starts};
    LAUNCH(stream, KERNEL_KEY_PAIRS, count, RECORD(*run->search), BUFFER(run->answers.io),
           BUFFER(request->table->order.places), UINT(paths->samples), UINT(paths->span), BUFFER(paths->keys));
    radix_sort(stream, &sortable, 0, count, count / paths->samples * paths->span - 1);
    LAUNCH(stream, KERNEL_MARK_PAIRS, count, BUFFER(paths->keys), UINT(count), UINT(paths->samples), UINT(paths->span),
           BUFFER(paths->starts));
    scan(stream, paths->starts, count);
    stream_read(stream, paths->starts, count * sizeof(u32), sizeof(u32), &paths->pair_count);
    return stream_wait(stream);
}

static void download_pairs(struct run *run, const struct sorted_paths *paths, size_t first_source)
{
    struct stream *stream = run->stream;
    struct results *results = run->results;
    size_t count = run->request->count, pairs_size = paths->pair_count * sizeof(int64_t),
           sources_size = count / paths->samples * sizeof(int64_t);
    cl_mem pairs = pairs_size ? stream_scratch(stream, 2 * pairs_size) : NULL;
    cl_mem sources = stream_scratch(stream, COUNT_OF(source_tallies) * sources_size);
    u64 first_pair = results->pair_count;
    LAUNCH(stream, KERNEL_REPORT_PAIRS, count, BUFFER(paths->keys), BUFFER(paths->starts), UINT(count),
           UINT(paths->samples), UINT(paths->span), RECORD(first_pair), BUFFER(pairs), BUFFER(sources));
    stream_read(stream, pairs, 0, pairs_size, results->tallies[TALLY_ROW] + first_pair);
    stream_read(stream, pairs, pairs_size, pairs_size, results->tallies[TALLY_COUNT] + first_pair);
    for (size_t i = 0; i < COUNT_OF(source_tallies); i++)
        stream_read(stream, sources, i * sources_size, sources_size,
                    results->tallies[source_tallies[i]] + first_source + (source_tallies[i] == TALLY_OFFSETS));
    results->pair_count += paths->pair_count;
    stream_flush(stream);
}

/* For a source whose first paths were in earlier searches. */
static void add_to_source(struct run *run, const struct sorted_paths *paths, size_t source)
{
    struct results *results = run->results;
    size_t earlier_pairs = results->pair_count;
    int64_t earlier[NUM_TALLIES];
    for (size_t kind = TALLY_ESCAPED; kind < NUM_TALLIES; kind++) earlier[kind] = results->tallies[kind][source];
    download_pairs(run, paths, source);
    if (!stream_wait(run->stream)) return;
    for (size_t kind = TALLY_ESCAPED; kind < NUM_TALLIES; kind++) results->tallies[kind][source] += earlier[kind];
    tallies_merge_pairs(results, source, earlier_pairs, &run->stream->error);
}

static void tally_pairs(struct run *run)
{
    const struct search_request *request = run->request;
    struct results *results = run->results;
    struct sorted_paths paths;
    if (!sort_paths(run, &paths)) return;
    if (request->previous) stream_wait(request->previous);

    size_t samples = request->query->probes.source.samples, needed = results->pair_count + paths.pair_count;
    bool continues = request->first % samples;
    run->has_too_many_rows = !continues && needed > request->max_rows;
    if (run->has_too_many_rows) return;
    size_t most = saturated_product(results->tallied_spheres, MIN(samples, request->table->count));
    if (needed > results->capacity &&
        !tallies_reserve(request->query, results, MAX(MIN(likely_rows(request, needed), most), needed),
                         &run->stream->error))
        return;
    if (continues)
        add_to_source(run, &paths, request->first / samples);
    else
        download_pairs(run, &paths, request->first / samples);
    run->has_too_many_rows = results->pair_count > request->max_rows;
}

void deliver_paths(struct run *run)
{
    enum query_per per = run->search->options.per;
    if (per == PER_SPHERE)
        tally_spheres(run);
    else if (per == PER_PAIR)
        tally_pairs(run);
    else
        answers_download(run->stream, &run->answers, run->request, 0, run->results);
}
