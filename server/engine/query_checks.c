/* Holds a query against its set and the limits. */
#include "engine/query_checks.h"

#include "base/tallies.h"
#include "engine/wraps.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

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

static bool bins_have_ends(struct job *job)
{
    const struct probes *probes = &job->query.probes;
    if (!has_distance_bins(&job->query.options) || job->query.options.has_edges) return true;
    for (size_t i = 0, count = probes_distinct(probes, BIT(PROBE_SEGMENT) | BIT(PROBE_MAX_DISTANCE)); i < count; i++)
        if (isinf(probe_real(probes, PROBE_MAX_DISTANCE, i)) && !*(const uint8_t *)probe_row(probes, PROBE_SEGMENT, i))
            return fail_at(&job->error, i, ERROR_BAD_INPUT,
                           "rays[%zu] needs an end or a max_distance, because bins cuts its range into parts", i);
    return true;
}

bool query_check_probes(const struct engine *engine, struct job *job)
{
    if (job->query.options.mode == MODE_PROBES) return true;
    return bins_have_ends(job) && (!tree_is_periodic(&job->target->tree) || probes_suit_cell(engine, job));
}
