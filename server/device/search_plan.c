/* Turns a request into the kernels' terms. */
#include "device/search_plan.h"

#include <assert.h>

static_assert((int)ANSWER_COVERED == MODE_COVERED && (int)SHAPE_WENDLAND_C2 == PROFILE_WENDLAND_C2 &&
                  (int)NUM_COLUMNS == NUM_FIELDS,
              "the kernels' enumerations follow the host's");

#define SHORTEST_FLAT_SPAN ((size_t)16 * WIDTH)

/* Spares the pool's one counter, which all work-items contend for. */
#define MOST_PAGES_AT_ONCE 4

/* Below this many spheres, a ray is too short a walk to share. */
#define FEWEST_SLICED_SPHERES 512

static enum collector collector_for(const struct query_options *options)
{
    if (options->mode == MODE_COUNT || options->mode == MODE_ANY) return COLLECT_COUNT;
    if (options->mode == MODE_SUM) return COLLECT_SUM;
    return options->limit ? COLLECT_FIRST : COLLECT_ALL;
}

static size_t pages_in_budget(const struct search_request *request)
{
    /* A hit may be in the pool, the compacted lists, two orders and the columns, in buffers that are rounded up. */
    size_t hit_bytes = 2 * sizeof(struct hit) + 2 * sizeof(u32);
    for (enum field field = 0; field < NUM_FIELDS; field++)
        if (request->options->fields & FIELD_BIT(field)) hit_bytes += field_size(request->options, field);
    hit_bytes += hit_bytes / 8;
    return MIN(howmany(request->budget.scratch_bytes, hit_bytes * PAGE), INT32_MAX / PAGE);
}

/* Few probes get several walkers each, until the device is busy. Each work-item holds pages, so there are only as many
 * as leave most of the pool for hits. */
static void divide_work(const struct device *device, const struct search_request *request, struct search_plan *plan)
{
    struct search *search = &plan->search;
    size_t most_items =
        MIN((size_t)device->info->compute_units * device->tuning.busy_items, howmany(plan->budgeted_pages, 4));
    size_t spheres = request->table->count, share = MAX(1, most_items / request->probes.count);
    search->slices = 1;
    if (request->method == METHOD_FLAT && spheres) {
        search->flat_span = (u32)roundup(MAX(howmany(spheres, share), SHORTEST_FLAT_SPAN), WIDTH);
        search->slices = (u32)howmany(spheres, search->flat_span);
    } else if (search->rays && search->limit > 1 && spheres >= FEWEST_SLICED_SPHERES) {
        search->slices = (u32)MIN(share, device->tuning.ray_slices);
    }
    plan->walkers = request->probes.count * search->slices;
    plan->items = MIN(plan->walkers, most_items);
}

static void size_pool(const struct search_request *request, struct search_plan *plan)
{
    struct search *search = &plan->search;
    bool roomy = plan->budgeted_pages >= plan->items * MOST_PAGES_AT_ONCE * 8 && search->slices == 1;
    search->pages_at_once = roomy ? MOST_PAGES_AT_ONCE : 1;
    size_t most_needed = (plan->items + GROUP) * search->pages_at_once + plan->walkers +
                         howmany(request->probes.count * request->table->count, PAGE);
    search->page_count = (u32)(search->periodic ? plan->budgeted_pages : MIN(plan->budgeted_pages, most_needed));
}

/* Points and short rays share nodes with their neighbours. A long ray does only if they also head the same way. */
static void choose_order(const struct device *device, const struct search_request *request, struct search_plan *plan)
{
    size_t count = request->probes.count;
    if (request->method == METHOD_FLAT || count < device->tuning.ordered_probes || !request->table->count) return;
    unsigned bits = 1;
    while ((size_t)1 << 3 * bits < count) bits++;
    bool long_rays = plan->search.rays && plan->search.limit > 1;
    plan->direction_bits = long_rays ? 1 : 0;
    plan->origin_bits = bits - plan->direction_bits;
}

struct search_plan plan_search(const struct device *device, const struct search_request *request)
{
    const struct query_options *options = request->options;
    uint64_t limit = options->mode == MODE_ANY ? 1 : options->limit ? options->limit : UINT32_MAX;
    struct search_plan plan = {
        .collector = collector_for(options),
        .budgeted_pages = pages_in_budget(request),
        .search =
            {
                .cell = request->tree->cell,
                .radius = options->radius,
                .min_distance = request->probes.min_distance,
                .max_distance = request->probes.max_distance,
                .first_row = request->first_row,
                .probe_count = (u32)request->probes.count,
                .part_count = (u32)request->tree->part_count,
                .answer = options->mode,
                .shape = options->profile,
                .limit = (u32)MIN(limit, UINT32_MAX),
                .layers = options->layers,
                .max_work = request->budget.work,
                .max_walker_work = request->budget.walker_work,
                .sorted_run = request->budget.sorted_run,
                .rays = options->kind == KIND_RAYS,
                .periodic = tree_is_periodic(request->tree),
                .all_segments = request->probes.all_segments,
                .filter_layers = options->filter_layers,
                .skip_inside = options->skip_inside,
                .single_precision = options->single_precision,
            },
    };
    divide_work(device, request, &plan);
    plan.keeps_hits = plan.collector == COLLECT_ALL || plan.collector == COLLECT_FIRST;
    plan.search.one_slot_each = options->limit == 1 && plan.search.slices == 1;
    if (plan.keeps_hits && !plan.search.one_slot_each) size_pool(request, &plan);
    choose_order(device, request, &plan);
    return plan;
}
