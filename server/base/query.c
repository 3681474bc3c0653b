/* The tables of modes, fields and the probes' columns, and what follows from them. */
#include "base/query.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static_assert(sizeof(struct query_options) == offsetof(struct query_options, has_edges) + sizeof(u32),
              "options are compared as bytes");

#define F(name) BIT(FIELD_##name)
#define DETAILS (F(ROW) | F(SPHERE) | F(POSITION) | F(APPROACH) | F(IMPACT) | F(IMAGE) | F(NORMAL))

const char *const kind_names[NUM_KINDS] = {"rays", "points"};
const char *const method_names[NUM_METHODS] = {"auto", "flat", "tree"};
const char *const mode_names[NUM_MODES] = {"hits",    "count",  "any",   "sum",      "intervals", "covered",
                                           "nearest", "probes", "paths", "transfer", "spectrum"};

const struct mode_type mode_types[NUM_MODES] = {
    [MODE_HITS] = {FOR_BOTH, COLLECT_ALL, REDUCE_HITS, "hits", F(ID) | F(DISTANCE) | F(EXIT),
                   .more_fields = DETAILS | F(TERM)},
    [MODE_COUNT] = {FOR_BOTH, COLLECT_COUNT, REDUCE_COUNTS, .fields = F(VALUE), .value = NUMBER_I64},
    [MODE_ANY] = {FOR_BOTH, COLLECT_COUNT, REDUCE_COUNTS, .fields = F(VALUE), .value = NUMBER_BOOL,
                  .stops_at_any = true},
    [MODE_SUM] = {FOR_BOTH, COLLECT_SUM, REDUCE_SUMS, .fields = F(VALUE)},
    [MODE_INTERVALS] = {FOR_RAYS, COLLECT_ALL, REDUCE_INTERVALS, "intervals", .fields = F(DISTANCE) | F(EXIT)},
    [MODE_COVERED] = {FOR_RAYS, COLLECT_ALL, REDUCE_COVERED, .fields = F(VALUE)},
    [MODE_NEAREST] = {FOR_POINTS, COLLECT_FIRST, REDUCE_HITS, "hits", F(ID) | F(GAP),
                      .more_fields = F(DISTANCE) | DETAILS, .by_gap = true},
    [MODE_PROBES] = {FOR_BOTH, COLLECT_NOTHING, REDUCE_PROBES, .fields = F(POINT) | F(ORIGIN) | F(DIRECTION)},
    [MODE_TRANSFER] = {FOR_RAYS, COLLECT_SUM, REDUCE_TRANSFER, .fields = F(TRANSMISSION), .alone = true},
    [MODE_SPECTRUM] = {FOR_RAYS, COLLECT_SPECTRUM, REDUCE_SUMS, .fields = F(VALUE)},
    [MODE_PATHS] = {FOR_RAYS, COLLECT_PATH, REDUCE_PATHS,
                    .fields = F(FATE) | F(ID) | F(BOUNCES) | F(DISTANCE) | F(POSITION) | F(DIRECTION), .alone = true},
};

const struct field_type field_types[NUM_FIELDS] = {
    [FIELD_ID] = {"id", FOR_BOTH, .width = 1, .number = NUMBER_I64},
    [FIELD_ROW] = {"row", FOR_BOTH, .width = 1, .number = NUMBER_I64},
    [FIELD_GAP] = {"gap", FOR_POINTS, .width = 1},
    [FIELD_DISTANCE] = {"distance", FOR_BOTH, .width = 1},
    [FIELD_EXIT] = {"exit", FOR_RAYS, .width = 1},
    [FIELD_SPHERE] = {"sphere", FOR_BOTH, .width = 4},
    [FIELD_POSITION] = {"position", FOR_RAYS, .width = 3},
    [FIELD_APPROACH] = {"approach", FOR_RAYS, .width = 1},
    [FIELD_IMPACT] = {"impact", FOR_RAYS, .width = 1},
    [FIELD_IMAGE] = {"image", FOR_BOTH, .width = 3, .number = NUMBER_I64},
    [FIELD_TERM] = {"term", FOR_BOTH, .width = 1},
    [FIELD_NORMAL] = {"normal", FOR_RAYS, .width = 3},
    [FIELD_VALUE] = {.kinds = FOR_BOTH, .width = 1},
    [FIELD_TRANSMISSION] = {"transmission", FOR_RAYS, .width = 1},
    [FIELD_INTENSITY] = {"intensity", FOR_RAYS, .width = 1},
    [FIELD_DEPTH] = {"depth", FOR_RAYS, .width = 1},
    [FIELD_POINT] = {"point", FOR_POINTS, .width = 3, .tensor = "points"},
    [FIELD_ORIGIN] = {"origin", FOR_RAYS, .width = 3, .tensor = "origins"},
    [FIELD_DIRECTION] = {"direction", FOR_RAYS, .width = 3, .tensor = "directions"},
    [FIELD_EXCLUDE] = {"exclude", FOR_BOTH, .width = 1, .number = NUMBER_I64},
    [FIELD_FATE] = {"fate", FOR_RAYS, .width = 1, .number = NUMBER_I64},
    [FIELD_BOUNCES] = {"bounces", FOR_RAYS, .width = 1, .number = NUMBER_I64},
};

const size_t probe_column_sizes[NUM_PROBE_COLUMNS] = {
    [PROBE_ORIGIN] = 3 * sizeof(double),   [PROBE_VECTOR] = 3 * sizeof(double),   [PROBE_SEGMENT] = sizeof(uint8_t),
    [PROBE_MIN_DISTANCE] = sizeof(double), [PROBE_MAX_DISTANCE] = sizeof(double), [PROBE_RADIUS] = sizeof(double),
    [PROBE_EXCLUDE] = sizeof(int64_t),
};

const struct probes no_probes = {
    .columns = {[PROBE_MAX_DISTANCE].shared.reals = {INFINITY}, [PROBE_EXCLUDE].shared.id = -1},
};

size_t probes_distinct(const struct probes *probes, unsigned columns)
{
    for (enum probe_column column = 0; column < NUM_PROBE_COLUMNS; column++)
        if ((columns & BIT(column)) && probes->columns[column].rows) return probes->count;
    return 1;
}

bool probes_take_stretch(struct probes *probes, uint64_t total, struct error *err)
{
    const char *name = probes->source.kind == SOURCE_GRID ? "grid" : "surfaces";
    uint64_t first = probes->source.first;
    if (first > total)
        return fail(err, ERROR_BAD_INPUT, "%s.first is %" PRIu64 ", past the end of its %" PRIu64 " probes", name,
                    first, total);
    if (probes->takes_the_rest) probes->count = total - first;
    return probes->count <= total - first ||
           fail(err, ERROR_BAD_INPUT, "%s.count is %zu, but only %" PRIu64 " probes follow first, %" PRIu64, name,
                probes->count, total - first, first);
}

unsigned query_made_columns(const struct query *query)
{
    const struct probe_source *source = &query->probes.source;
    if (source->kind == SOURCE_SENT) return 0;
    if (source->kind == SOURCE_GRID) return BIT(source->from_eye ? PROBE_VECTOR : PROBE_ORIGIN);
    return BIT(PROBE_ORIGIN) | BIT(PROBE_EXCLUDE) | (query->options.kind == KIND_RAYS ? BIT(PROBE_VECTOR) : 0);
}

bool query_options_match(const struct query_options *options, const struct query_options *other)
{
    /* They have no padding, and it does no harm that 0 and -0 differ.
     * NOLINTNEXTLINE(bugprone-suspicious-memory-comparison, cert-exp42-c, cert-flp37-c) */
    return memcmp(options, other, sizeof *options) == 0;
}

bool query_can_merge(const struct query *query, const struct query *other)
{
    const struct query_options *options = &query->options;
    if (query_made_columns(query) || query_made_columns(other)) return false;
    if (!query_options_match(options, &other->options)) return false;
    for (size_t i = 0; options->has_edges && i <= options->bins; i++)
        if (query->edges[i] != other->edges[i]) return false;
    for (size_t i = 0; i < options->listed_channels; i++)
        if (strcmp(query->channels[i].name, other->channels[i].name) != 0) return false;
    return true;
}

size_t fields_width(const struct query_options *options)
{
    size_t width = 0;
    EACH_FIELD (field, options->fields) width += shape_of(options, field).width;
    return width;
}

size_t fields_size(const struct query_options *options)
{
    size_t size = 0;
    EACH_FIELD (field, options->fields) size += shape_of(options, field).size;
    return size;
}
