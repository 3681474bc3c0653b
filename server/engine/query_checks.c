/* Holds a query against its set and the limits. */
#include "engine/query_checks.h"

#include "base/tallies.h"
#include "base/vector.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* What a packed image has bits for, with some to spare. */
#define MOST_WRAPS 1000000

uint64_t wraps_limit(const struct engine *engine)
{
    return MIN(engine->config.max_wraps, MOST_WRAPS);
}

static bool count_surfaces(struct job *job)
{
    struct probes *probes = &job->query.probes;
    if (probes->source.kind != SOURCE_SURFACES) return true;
    if (!probes_take_stretch(probes, saturated_product(job->target->info.count, probes->source.samples), &job->error))
        return false;
    const struct probe_values *radii = &probes->columns[PROBE_RADIUS];
    return !radii->rows || radii->count == probes->count ||
           fail(&job->error, ERROR_BAD_INPUT, "radius has length %zu, but surfaces has length %zu; they must be equal",
                radii->count, probes->count);
}

static bool finds_channels(struct job *job)
{
    for (size_t i = 0; i < job->query.options.listed_channels; i++) {
        const struct named_channel *channel = &job->query.channels[i];
        if (strcmp(channel->name, WEIGHT_CHANNEL) != 0 &&
            !channel_names_have(&job->target->info.channels, channel->name))
            return fail(&job->error, ERROR_BAD_INPUT, "%s names %s, but set %s has no such channel", channel->option,
                        channel->name, job->set);
        if (!channel->values) continue;
        /* No value is above MAX_MAGNITUDE, though the range may have been rounded past it. */
        struct value_range range = table_channel_range(&job->target->table, channel->name);
        if (range.low < channel->values->low || fmin(range.high, MAX_MAGNITUDE) > channel->values->high)
            return fail(&job->error, ERROR_BAD_INPUT, "%s names %s, which in set %s has values %s %g; each must be %s",
                        channel->option, channel->name, job->set, range.low < channel->values->low ? "below" : "above",
                        range.low < channel->values->low ? channel->values->low : channel->values->high,
                        channel->values->wording);
    }
    return true;
}

/* Or all but one, which it excludes. */
static bool finds_every_sphere(const struct query *query)
{
    const struct probe_values *reach = &query->probes.columns[PROBE_MAX_DISTANCE];
    return !query->options.filter_layers && !reach->rows && isinf(*reach->shared.reals);
}

/* What the reply is known to hold, as far as it counts against --max-hits. An empty one still has a shape. */
static uint64_t count_values(const struct job *job)
{
    const struct query *query = &job->query;
    const struct query_options *options = &query->options;
    if (options->mode == MODE_NEAREST && tree_is_periodic(&job->target->tree))
        return saturated_product(query->probes.count, options->limit);
    if (options->mode == MODE_NEAREST && job->target->info.count > 1 && finds_every_sphere(query))
        return saturated_product(query->probes.count, MIN(options->limit, job->target->info.count - 1));
    if (query_has_tallies(query)) return tallied_spheres(query, job->target->info.count);
    size_t width = mode_has_lists(options->mode) ? 1 : fields_width(options);
    return width > 1 || query_made_columns(query) ? saturated_product(MAX(query_result_count(query), 1), width) : 0;
}

bool query_bind(const struct engine *engine, struct job *job)
{
    const struct engine_config *config = &engine->config;
    const struct query *query = &job->query;
    const char *kind = kind_names[query->options.kind];
    if (!count_surfaces(job) || !finds_channels(job)) return false;
    if (config->max_probes && query->probes.count > config->max_probes)
        return fail_limit(&job->error, "--max-probes", ERROR_TOO_LARGE,
                          "the query has %zu %s; the limit is %" PRIu64 " (--max-probes)", query->probes.count, kind,
                          config->max_probes);
    if (query->options.group && query->probes.count % query->options.group)
        return fail(&job->error, ERROR_BAD_INPUT,
                    "group is %" PRIu64 ", but the number of %s, %zu, is no multiple of it", query->options.group, kind,
                    query->probes.count);
    if (count_values(job) > config->max_hits)
        return fail_limit(&job->error, "--max-hits", ERROR_TOO_LARGE,
                          "the answer would have %" PRIu64 " values; the limit is %" PRIu64
                          " (--max-hits); ask for fewer %s at a time, or for less of each",
                          count_values(job), config->max_hits, kind);
    if (query->options.mode == MODE_NEAREST && tree_is_periodic(&job->target->tree) &&
        query->options.limit / 2 > MOST_WRAPS)
        return fail(&job->error, ERROR_BAD_INPUT, "limit must be at most %d for mode nearest in a periodic set",
                    2 * MOST_WRAPS);
    return true;
}

/* How many probes need a look, if only these columns matter. */
static size_t distinct_probes(const struct probes *probes, unsigned columns)
{
    for (enum probe_column column = 0; column < NUM_PROBE_COLUMNS; column++)
        if ((columns & BIT(column)) && probes->columns[column].rows) return probes->count;
    return 1;
}

static bool radii_suit_period(struct job *job)
{
    const struct set_info *info = &job->target->info;
    const struct probes *probes = &job->query.probes;
    for (size_t i = 0, count = distinct_probes(probes, BIT(PROBE_RADIUS)); i < count; i++) {
        double radius = probe_real(probes, PROBE_RADIUS, i);
        for (size_t axis = 0; axis < 3; axis++) {
            if (info->period[axis] == 0 || 2 * (info->max_radius + radius) < info->period[axis]) continue;
            error_set(&job->error, ERROR_BAD_INPUT,
                      "radius %g plus the largest sphere's, %g, must stay below half the period %g", radius,
                      info->max_radius, info->period[axis]);
            return probes->columns[PROBE_RADIUS].rows && error_set_index(&job->error, i);
        }
    }
    return true;
}

/* How many periods a ray that has an end crosses, on all axes together. For one whose direction the device chooses, the
 * most that it could. */
static double count_wraps(const struct probes *probes, size_t index, const double period[3])
{
    double range = probe_real(probes, PROBE_MAX_DISTANCE, index);
    double frequency[3];
    for (size_t axis = 0; axis < 3; axis++) frequency[axis] = period[axis] > 0 ? 1 / period[axis] : 0;
    if (probes->source.from_eye || probes->source.kind == SOURCE_SURFACES)
        return range * length_of(vector_at(frequency));

    struct vector way = vector_at(probe_row(probes, PROBE_VECTOR, index));
    if (*(const uint8_t *)probe_row(probes, PROBE_SEGMENT, index)) {
        way = moved(way, -1, vector_at(probe_row(probes, PROBE_ORIGIN, index)));
        range = fmin(range, length_of(way));
    }
    double unit[3], wraps = 0;
    vector_store(unit_along(way), unit);
    for (size_t axis = 0; axis < 3; axis++)
        if (period[axis] > 0) wraps += fabs(unit[axis]) * range / period[axis];
    return wraps;
}

/* To the walk, a ray of `sampling=area` is as thick as its pixel's diagonal, in every direction. This is how many
 * cells it then stands in at a time. */
static double cells_per_pixel(const struct query *query, const double period[3])
{
    const struct probe_source *grid = &query->probes.source;
    if (query->options.sampling != SAMPLING_AREA) return 1;
    double diagonal = hypot(length_of(vector_at(grid->steps[0])), length_of(vector_at(grid->steps[1]))), cells = 1;
    for (size_t axis = 0; axis < 3; axis++)
        if (period[axis] > 0) cells *= 1 + floor(diagonal / period[axis]);
    return cells;
}

bool query_check_probes(const struct engine *engine, struct job *job)
{
    const struct query *query = &job->query;
    const struct probes *probes = &query->probes;
    bool periodic = tree_is_periodic(&job->target->tree), has_bins = query->options.bins && !query->options.has_edges;
    if (query->options.mode == MODE_PROBES) return true;
    if (periodic && !radii_suit_period(job)) return false;
    if (query->options.kind == KIND_POINTS || mode_has_paths(query->options.mode) || !(periodic || has_bins))
        return true;

    uint64_t max_wraps = wraps_limit(engine);
    double cells = cells_per_pixel(query, job->target->info.period);
    for (size_t i = 0, count = distinct_probes(probes, FIRST_BITS(PROBE_RADIUS)); i < count; i++) {
        if (isinf(probe_real(probes, PROBE_MAX_DISTANCE, i)) &&
            !*(const uint8_t *)probe_row(probes, PROBE_SEGMENT, i)) {
            if (has_bins)
                return fail_at(&job->error, i, ERROR_BAD_INPUT,
                               "rays[%zu] needs an end or a max_distance, because bins cuts its range into parts", i);
            return fail_at(&job->error, i, ERROR_BAD_INPUT,
                           "rays[%zu] needs an end or a max_distance, because set %s is periodic", i, job->set);
        }
        double wraps = periodic ? count_wraps(probes, i, job->target->info.period) * cells + (cells - 1) : 0;
        if (wraps <= (double)max_wraps) continue;
        error_set(&job->error, ERROR_TOO_LARGE,
                  "%srays[%zu] crosses %.6g periods; the limit is %" PRIu64 " (--max-wraps)",
                  cells > 1 ? "the pixel of " : "", i, wraps, max_wraps);
        error_set_index(&job->error, i);
        return error_set_limit(&job->error, "--max-wraps");
    }
    return true;
}
