/* Turns a request into the kernels' terms. */
#include "device/search/search_plan.h"

#include "device/search/boxes.h"
#include "device/search/profile_tables.h"

#include <assert.h>
#include <string.h>

static_assert(NO_COLUMN == ABSENT, "the kernels take the table's offsets as they are");

#define SHORTEST_FLAT_SPAN ((size_t)16 * WIDTH)

/* Spares the pool's one counter, which all work-items contend for. */
#define MOST_PAGES_AT_ONCE 4

/* Below this many spheres, a ray is too short a walk to share. */
#define FEWEST_SLICED_SPHERES 512

/* The most walkers that share one heavy probe. */
#define MOST_RAY_SLICES ((size_t)1 << 15)
#define MOST_FLAT_SLICES ((size_t)1 << 22)

/* In one search. Smaller searches let one's rows travel while the next is computed. */
#define MOST_LISTS ((size_t)1 << 20)

/* The work of walkers that fill bins is uneven, so each work-item gets several. */
#define BIN_WALKERS_PER_ITEM 4

/* A line costs so much more than finding its sphere that a ray is worth cutting finer. */
#define SPECTRUM_SLICE_FACTOR 8

/* Every slice of a bundle opens all its nodes, of which there is one for about this many spheres. */
#define MOST_BUNDLE_SLICES 32

/* A bundle walks once for each bin, and a launch can pause only between slices. */
#define MOST_BINS_PER_SLICE 8

/* In the set, at the least. */
#define SPHERES_PER_BUNDLE_SLICE 128

/* The share of the scratch budget that a probe stands for. Its inputs, order, counts and first sum take under half. */
#define PROBE_BYTES 256

/* Each further sum lies in the walk's buffer and in the io buffer, which are rounded up. */
#define SUM_BYTES (3 * sizeof(double))

/* Sums in one search. Keeps their indices within 32 bits. */
#define MOST_SUMS ((size_t)INT32_MAX)

/* Marching keeps about as much again for each of a ray's sums. */
#define MARCHING_FACTOR 2

static size_t magnitude_count(const struct search_request *request)
{
    const struct channel_option *emission = &request->query->options.emission;
    for (size_t i = emission->first; i < emission->first + emission->count; i++)
        if (table_channel_range(request->table, request->query->channels[i].name).low < 0) return emission->count;
    return 0;
}

static size_t sums_per_probe(const struct search_request *request)
{
    const struct query_options *options = &request->query->options;
    if (options->mode == MODE_TRANSFER) return options->listed_channels + magnitude_count(request);
    return mode_has_sums(options->mode) ? fields_width(options) : 1;
}

static size_t room_for_sums(const struct search_budget *budget)
{
    return MIN(budget->scratch_bytes / SUM_BYTES, MOST_SUMS);
}

bool sums_fit(const struct search_request *request)
{
    return sums_per_probe(request) <= MAX(room_for_sums(&request->budget) / request->count, 1);
}

static u64 channel_offset(const struct search_request *request, size_t index)
{
    return table_channel_offset(request->table, request->query->channels[index].name);
}

size_t list_channel_offsets(const struct search_request *request, u64 offsets[MOST_CHANNEL_OFFSETS])
{
    const struct query_options *options = &request->query->options;
    size_t listed = options->listed_channels, magnitudes = magnitude_count(request);
    for (size_t i = 0; i < listed; i++) offsets[i] = channel_offset(request, i);
    for (size_t i = 0; i < magnitudes; i++)
        offsets[listed + i] = channel_offset(request, options->emission.first + i) | MAGNITUDE_BIT;
    return listed + magnitudes;
}

static u64 first_summed_offset(const struct search_request *request)
{
    const struct query_options *options = &request->query->options;
    return options->channel_count || options->absorption.count ? channel_offset(request, 0)
                                                               : table_channel_offset(request->table, WEIGHT_CHANNEL);
}

static enum collector collector_for(const struct query_options *options)
{
    if (options->limit) return COLLECT_FIRST;
    return has_distance_bins(options) ? COLLECT_BINS : mode_types[options->mode].collector;
}

static size_t pages_in_budget(const struct search_request *request)
{
    /* A hit may be in the pool, two orders and the columns, in buffers that are rounded up. */
    const struct query_options *options = &request->query->options;
    size_t hit_bytes = sizeof(struct hit) + 2 * sizeof(u32);
    if (mode_has_lists(options->mode)) hit_bytes += fields_size(options);
    hit_bytes += hit_bytes / 8;
    size_t hits = MIN(howmany(request->budget.scratch_bytes, hit_bytes), request->budget.kept_hits);
    return MIN(howmany(hits, PAGE), INT32_MAX / PAGE);
}

static bool keeps_hits(const struct query_options *options)
{
    return collector_for(options) == COLLECT_ALL || collector_for(options) == COLLECT_FIRST;
}

/* A probe may leave most of a page unused, and the work-items hold up to a quarter of the pool in reserve. */
static size_t probes_for_pool(const struct search_request *request)
{
    const struct query_options *options = &request->query->options;
    if (!keeps_hits(options)) return SIZE_MAX;
    if (options->limit == 1) return MOST_LISTS;
    return MIN((size_t)(0.75 * (double)pages_in_budget(request) / (request->hits_per_probe / PAGE + 1)), MOST_LISTS);
}

size_t search_fit(const struct search_request *request, size_t wanted)
{
    const struct query *query = request->query;
    const struct search_budget *budget = &request->budget;
    size_t limits[] = {budget->probes, budget->scratch_bytes / PROBE_BYTES, probes_for_pool(request),
                       room_for_sums(budget) / sums_per_probe(request) /
                           (query->options.mode == MODE_TRANSFER ? MARCHING_FACTOR : 1)};
    size_t most = wanted, first = request->first;
    size_t group = query->options.per == PER_PAIR ? query->probes.source.samples : MAX(query->options.group, 1);
    for (size_t i = 0; i < COUNT_OF(limits); i++) most = MAX(MIN(most, limits[i]), 1);
    bool whole_groups = first % group == 0 && group <= most;
    size_t unit = whole_groups ? group : 1;
    size_t left = whole_groups ? (query->probes.count - first) / group : group - first % group;
    return unit * howmany(left, howmany(left, most / unit));
}

static void split_spheres(struct search *search, size_t spheres, size_t slices, size_t shortest_span)
{
    search->flat_span = (u32)roundup(MAX(howmany(spheres, slices), shortest_span), WIDTH);
    search->slices = search->partials = (u32)howmany(spheres, search->flat_span);
}

/* Walkers that divide the bins write to one row of sums. */
static void split_ray(struct search *search, size_t slices)
{
    search->slices = (u32)slices;
    search->partials = has_distance_bins(&search->options) ? 1 : search->slices;
}

/* Every slice of a ray tests the spheres that reach into it, so without a period more slices would mostly repeat each
 * other's work. */
static size_t most_slices(const struct search_request *request, const struct search *search)
{
    size_t room = MIN(room_for_sums(&request->budget) / search->width, request->budget.scratch_bytes / PROBE_BYTES / 4);
    if (request->method == METHOD_FLAT) return MIN(howmany(request->table->count, WIDTH), MIN(room, MOST_FLAT_SLICES));
    if (search->options.kind != KIND_RAYS || !search->periodic || mode_has_paths(search->options.mode)) return 1;
    return MIN(MIN(room, MOST_RAY_SLICES), has_distance_bins(&search->options) ? search->options.bins : SIZE_MAX);
}

/* `share` is the number that just fills the device. */
static size_t ray_slices(const struct device *device, const struct search_request *request,
                         const struct search_plan *plan, size_t items, size_t share)
{
    const struct search *search = &plan->search;
    size_t most = device->tuning.ray_slices, several = howmany(BIN_WALKERS_PER_ITEM * items, search->probe_count);
    if (plan->collector == COLLECT_BINS) return MIN(several, MIN(most, search->options.bins));
    if (plan->collector != COLLECT_SPECTRUM) return MIN(share, most);
    size_t room = room_for_sums(&request->budget) / search->width / search->probe_count;
    return MAX(MIN(MIN(several, room), most > 1 ? SPECTRUM_SLICE_FACTOR * most : 1), 1);
}

/* Few probes get several walkers each, until the device is busy. Each work-item holds pages, so there are only as many
 * as leave most of the pool for hits. */
void divide_work(const struct device *device, const struct search_request *request, struct search_plan *plan)
{
    struct search *search = &plan->search;
    size_t most_items =
        MIN((size_t)device->info->compute_units * device->tuning.busy_items, howmany(plan->budgeted_pages, 4));
    size_t spheres = request->table->count,
           most_walkers = MIN(most_items, room_for_sums(&request->budget) / search->width);
    size_t share = MAX(1, most_walkers / search->probe_count);
    search->slices = search->partials = 1;
    plan->most_slices = most_slices(request, search);
    if (request->slices) {
        if (request->method == METHOD_FLAT)
            split_spheres(search, spheres, request->slices, WIDTH);
        else
            split_ray(search, request->slices);
        /* Its walkers are all long, so only a few may be under way. */
        most_items =
            MIN(most_items, MAX(request->budget.work / request->budget.walker_work * 4, device->info->compute_units));
    } else if (request->method == METHOD_FLAT && spheres) {
        split_spheres(search, spheres, share, SHORTEST_FLAT_SPAN);
    } else if (search->options.kind == KIND_RAYS && search->limit > 1 && spheres >= FEWEST_SLICED_SPHERES) {
        split_ray(search, ray_slices(device, request, plan, most_items, share));
    }
    plan->walkers = search->probe_count * search->slices;
    plan->items = MIN(plan->walkers, most_items);
}

void divide_bundles(const struct device *device, const struct search_request *request, size_t bundles,
                    struct search_plan *plan)
{
    struct search *search = &plan->search;
    size_t wanted = (size_t)device->info->compute_units * device->tuning.busy_bundles / bundles;
    size_t most = MIN(MIN(wanted, MIN(request->table->count / SPHERES_PER_BUNDLE_SLICE, MOST_BUNDLE_SLICES)),
                      room_for_sums(&request->budget) / search->width / search->probe_count);
    search->slices = 1;
    while (search->limit > 1 && 2 * (size_t)search->slices <= most) search->slices *= 2;
    search->partials = search->slices;
    size_t bins = search->options.bins;
    if (plan->collector == COLLECT_BINS) split_ray(search, MIN(MAX(wanted, howmany(bins, MOST_BINS_PER_SLICE)), bins));
    plan->walkers = (size_t)search->probe_count * search->slices;
}

static void size_pool(const struct search_request *request, struct search_plan *plan)
{
    struct search *search = &plan->search;
    bool roomy = plan->budgeted_pages >= plan->items * MOST_PAGES_AT_ONCE * 8 && search->slices == 1;
    search->pages_at_once = roomy ? MOST_PAGES_AT_ONCE : 1;
    double pages = (double)((plan->items + GROUP) * search->pages_at_once + plan->walkers) +
                   (double)request->count * request->hits_per_probe / PAGE;
    search->page_count = (u32)MIN(pages + 1, (double)plan->budgeted_pages);
}

program_id plan_program(const struct search_plan *plan, enum kernel walk)
{
    const struct query_options *options = &plan->search.options;
    bool bundled_bins = walk == KERNEL_WALK_BUNDLES && plan->collector == COLLECT_BINS;
    return program_of_walk(walk, bundled_bins ? COLLECT_SUM : plan->collector,
                           (options->kind == KIND_RAYS) * SWITCH_RAYS | plan->cell_switches |
                               (options->sampling == SAMPLING_AREA) * SWITCH_MEANS |
                               (options->channel_count > 1) * SWITCH_CHANNELS |
                               profile_is_flat(options->profile) * SWITCH_FLAT);
}

/* Bundles work a sphere's radius out once for all their probes. The host waits for them, as it does for any walk with a
 * pacer. They know only where a slab starts, and `inside=skip` goes by the whole range. */
static bool may_bundle(const struct search_request *request, const struct search_plan *plan)
{
    return request->pacer && !request->query->probes.columns[PROBE_RADIUS].rows &&
           (request->count >= request->budget.fewest_bundled || request->query->options.sampling == SAMPLING_AREA) &&
           plan_program(plan, KERNEL_WALK_BUNDLES) != NO_PROGRAM;
}

struct search_plan plan_search(const struct device *device, const struct search_request *request)
{
    const struct query *query = request->query;
    const struct query_options *options = &query->options;
    const struct mode_type *mode = &mode_types[options->mode];
    uint64_t limit = mode->stops_at_any || mode_has_paths(options->mode) ? 1
                     : options->limit                                    ? options->limit
                                                                         : UINT32_MAX;
    size_t group = MAX(options->group, 1);
    struct search_plan plan = {
        .collector = collector_for(options),
        .cell_switches = cell_switches(&request->tree->cell, device),
        .budgeted_pages = pages_in_budget(request),
        .continues_group = request->first % group != 0,
        .leaves_group_open = (request->first + request->count) % group != 0,
        .search =
            {
                .options = *options,
                .cell = request->tree->cell,
                .box_reach = box_reach(query),
                .layers = options->filter_layers ? table_offset(request->table, standard_columns[LAYERS_COLUMN].name)
                                                 : ABSENT,
                .weights = mode_has_sums(options->mode) ? first_summed_offset(request) : ABSENT,
                .probe_count = (u32)request->count,
                .part_count = (u32)request->tree->part_count,
                .limit = (u32)MIN(limit, UINT32_MAX),
                .group = (u32)MIN(group, request->count),
                .width = (u32)sums_per_probe(request),
                .pause_work = UINT32_MAX,
                .max_work = request->budget.work,
                .max_walker_work = request->budget.walker_work,
                .periodic = tree_is_periodic(request->tree),
                .excludes = query->probes.columns[PROBE_EXCLUDE].rows || query->probes.source.kind == SOURCE_SURFACES,
                .on_surfaces = query->probes.source.kind == SOURCE_SURFACES,
                .by_gap = mode->by_gap,
                .keeps_hits = keeps_hits(options),
                .count_size = mode->reducer == REDUCE_COUNTS ? (u32)fields_size(options) : 0,
            },
    };
    if (options->mode == MODE_TRANSFER) plan.search.options.channel_count = plan.search.width;
    if (plan.leaves_group_open) plan.search.options.single_precision = false;
    divide_work(device, request, &plan);
    plan.search.one_slot_each = options->limit == 1 && plan.search.slices == 1;
    if (plan.search.one_slot_each && !plan.search.flat_span) plan.collector = COLLECT_ONE;
    if (plan.search.keeps_hits && !plan.search.one_slot_each) size_pool(request, &plan);
    plan.may_bundle = may_bundle(request, &plan);
    return plan;
}
