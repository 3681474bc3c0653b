/* Drivers finish compiling and load a kernel only at its first launch. A tiny set takes that wait from the first users.
 */
#include "engine/workers.h"

static bool always(void *context, double share_done)
{
    (void)context, (void)share_done;
    return true;
}

/* With a pacer, as the chunker has, even one probe makes a bundle of this budget. */
static bool try_query(struct stream *stream, const struct set *set, struct query_options options, bool paced,
                      struct error *err)
{
    struct pacer pacer = {.may_go_on = always};
    struct query query = {.options = options, .probes = no_probes};
    query.probes.count = 1;
    query.probes.source = (struct probe_source){.kind = SOURCE_GRID, .shape = {1, 1, 1}};
    *query.probes.columns[PROBE_VECTOR].shared.reals = *query.probes.columns[PROBE_MAX_DISTANCE].shared.reals = 1;
    struct search_request request = {
        .table = &set->table,
        .tree = &set->tree,
        .query = &query,
        .method = METHOD_TREE,
        .count = 1,
        .max_rows = UINT64_MAX,
        .budget = stream->device->tuning.small,
        .hits_per_probe = (double)set->table.count,
        .pacer = paced ? &pacer : NULL,
        .expected_hits = paced ? 0 : set->table.count,
    };
    struct results results = {0};
    struct search_outcome outcome;
    search_run(stream, &request, &results, &outcome);
    bool ok = stream_finish(stream, NULL, err);
    arena_release(&results.memory);
    return ok;
}

static bool try_every_walk(struct stream *stream, const struct set *set, struct error *err)
{
    static const struct query_options variants[] = {
        {.mode = MODE_HITS, .fields = BIT(FIELD_ID)},
        {.mode = MODE_HITS, .fields = BIT(FIELD_ID), .limit = 1},
        {.mode = MODE_HITS, .fields = BIT(FIELD_ID), .limit = 2},
        {.mode = MODE_COUNT, .fields = BIT(FIELD_VALUE)},
        {.mode = MODE_SUM, .fields = BIT(FIELD_VALUE)},
        {.mode = MODE_SUM, .fields = BIT(FIELD_VALUE), .profile = PROFILE_CUBIC_SPLINE},
        {.mode = MODE_SUM, .fields = BIT(FIELD_VALUE), .bins = 2},
    };
    for (enum query_kind kind = 0; kind < NUM_KINDS; kind++) {
        for (size_t i = 0; i < COUNT_OF(variants); i++) {
            struct query_options options = variants[i];
            options.kind = kind;
            if (options.bins && kind == KIND_POINTS) continue;
            if (!try_query(stream, set, options, false, err)) return false;
            bool bundles = options.mode != MODE_HITS && !options.bins;
            if (bundles && !try_query(stream, set, options, true, err)) return false;
        }
    }
    return true;
}

bool warm_up(struct engine *engine, struct error *err)
{
    static const struct recipe recipe = {.count = 20, .high = {1, 1, 1}, .radius = {0.1, 0.2}};
    struct set *set = set_new(engine->device, &(struct set_info){0}, err);
    if (!set) return false;
    struct stream *stream = engine->workers[WRITER].streams[0];
    table_generate(stream, &recipe, &set->table);
    tree_build(stream, &set->table, set->info.period, &set->tree);
    search_prepare(stream, false); /* Pixel means are only compiled, since a device may have no room for their table. */
    bool ok = stream_finish(stream, NULL, err) && try_every_walk(engine->workers[BATCHER].streams[0], set, err);
    set_release(set);
    return ok;
}
