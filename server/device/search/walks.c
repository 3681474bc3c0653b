/* Launches the kernels of walk.cl and bundle.cl. */
#include "device/search/walks.h"

#include "device/search/io_buffer.h"
#include "kernels/shared/paths.h"

/* Bundles, and lone walkers with several sums, add to them in place. */
static void make_room(struct stream *stream, const struct search_plan *plan, bool bundles, struct findings *findings)
{
    const struct search *search = &plan->search;
    findings->counts = stream_scratch(stream, (plan->walkers + 1) * sizeof(u32));

    if (plan->search.keeps_hits) {
        size_t slots = search->one_slot_each ? plan->walkers : (size_t)search->page_count * PAGE;
        findings->pool = stream_scratch(stream, slots * sizeof(struct hit));
        findings->page_owners = stream_scratch(stream, search->page_count * sizeof(struct page_owner));
    }
    if (plan->collector == COLLECT_PATH) {
        size_t size = roundup(plan->items, stream->device->tuning.walk_group) * sizeof(struct path);
        findings->paths = stream_scratch(stream, size);
        stream_zero(stream, findings->paths, size);
    }
    if (!mode_has_sums(search->options.mode)) return;
    size_t size = (size_t)search->probe_count * search->partials * search->width * sizeof(double);
    findings->sums = stream_scratch(stream, size);
    if (bundles || search->width > 1 || search->options.bins) stream_zero(stream, findings->sums, size);
}

static bool is_void(const struct walks *walks, const struct search *search)
{
    return stream_failed(walks->stream) || walks->status.overrun || walks->status.pages > search->page_count ||
           walks->stopped;
}

static void write_status(struct walks *walks, const struct search *search)
{
    walks->status.work = walks->status.parked = 0;
    stream_write(walks->stream, walks->io, search->status, sizeof walks->status, &walks->status);
}

/* After a launch of a walk that has `tickets` to hand out. Readies the next, unless it is over, void or stopped. */
static bool resume(struct walks *walks, const struct search *search, size_t tickets)
{
    struct pacer *pacer = walks->request->pacer;
    if (!pacer) return false;
    walks->status = io_buffer_status(walks->stream, walks->io, search);
    if (stream_failed(walks->stream)) return false;
    pacer_measure(pacer, walks->stream, search, walks->status.work);
    walks->work += walks->status.work;
    if (is_void(walks, search) || (walks->status.walkers >= tickets && !walks->status.parked)) return false;

    /* Work-items that find no ticket count too. Parked walkers count as half done. */
    walks->status.walkers = (u32)MIN(walks->status.walkers, tickets);
    double share = (walks->status.walkers - walks->status.parked / 2.0) / (double)tickets,
           strays = walks->status.strays / (double)walks->request->count;
    share = search->numbered_in_order ? 1 - strays * (1 - share) : MAX(share - strays, 0);
    walks->stopped = !pacer->may_go_on(pacer->context, walks->done + walks->share * share);
    if (!walks->stopped) write_status(walks, search);
    return !walks->stopped;
}

static double load_per_work(const struct search_plan *plan, const struct search *launched)
{
    return (double)MIN(plan->items, plan->walkers) / (double)plan->walkers / launched->max_work;
}

/* Takes the first `count` probes of the order. */
static void walk_alone(struct walks *walks, const struct search_plan *plan, cl_mem order, size_t count,
                       struct findings *found)
{
    const struct search_request *request = walks->request;
    struct search of_order = plan->search, *search = &of_order;
    search->probe_count = (u32)count;
    size_t walkers = count * search->slices;
    make_room(walks->stream, plan, false, found);
    do {
        if (request->pacer) pacer_allow(request->pacer, walks->stream->device, search);
        if (request->slices) search->max_work = UINT32_MAX; /* The plan has few work-items instead. */
        LAUNCH_FROM(walks->stream, KERNEL_WALK, plan_program(plan, KERNEL_WALK), MIN(plan->items, walkers),
                    SCENE(walks, *search), BUFFER(order), BUFFER(found->counts), BUFFER(found->sums),
                    BUFFER(found->pool), BUFFER(found->page_owners), BUFFER(found->paths));
    } while (resume(walks, search, walkers));
    walks->load_per_work = load_per_work(plan, search);
}

/* The strays are often few and long, so they get a plan of their own, with several walkers each. */
static void walk_strays(struct walks *walks, struct search_plan plan, cl_mem strays)
{
    struct findings own = {0};
    size_t bundle_slices = plan.search.slices, bundle_partials = plan.search.partials;
    size_t count = plan.search.probe_count = walks->status.strays;
    plan.search.numbered_in_order = true;
    divide_work(walks->stream->device, walks->request, &plan);
    walks->status.walkers = 0;
    write_status(walks, &plan.search);
    walk_alone(walks, &plan, strays, count, &own);
    if (is_void(walks, &plan.search)) return;
    LAUNCH(walks->stream, KERNEL_GATHER_STRAYS, count * plan.search.width, RECORD(plan.search), BUFFER(strays),
           BUFFER(own.counts), BUFFER(own.sums), UINT(bundle_slices), UINT(bundle_partials),
           BUFFER(walks->found.counts), BUFFER(walks->found.sums));
}

static void walk_in_bundles(struct walks *walks, struct search_plan *plan)
{
    struct stream *stream = walks->stream;
    const struct tuning *tuning = &stream->device->tuning;
    struct search *search = &plan->search;
    size_t bundles = howmany(walks->order.size, BUNDLE_SIZE);
    divide_bundles(stream->device, walks->request, MAX(bundles, search->probe_count / BUNDLE_SIZE), plan);
    make_room(stream, plan, true, &walks->found);
    cl_mem strays = stream_scratch(stream, search->probe_count * sizeof(u32));
    cl_mem given_up = stream_scratch(stream, bundles * sizeof(u32));
    stream_zero(stream, given_up, bundles * sizeof(u32));
    size_t tickets = bundles * search->slices;
    do {
        pacer_allow(walks->request->pacer, stream->device, search);
        LAUNCH_FROM(stream, KERNEL_WALK_BUNDLES, plan_program(plan, KERNEL_WALK_BUNDLES),
                    (tickets - walks->status.walkers) * tuning->bundle_items, SCENE(walks, *search),
                    BUFFER(walks->order.probes), UINT(walks->order.size), BUFFER(walks->found.counts),
                    BUFFER(walks->found.sums), BUFFER(given_up), BUFFER(strays));
    } while (resume(walks, search, tickets));
    walks->load_per_work = load_per_work(plan, search);
    if (!is_void(walks, search) && walks->status.strays) walk_strays(walks, *plan, strays);
}

static bool walk_in_order(struct walks *walks, struct search_plan *plan)
{
    if (walks->order.bundles)
        walk_in_bundles(walks, plan);
    else
        walk_alone(walks, plan, walks->order.probes, walks->order.size, &walks->found);
    return !is_void(walks, &plan->search);
}

bool run_walks(struct walks *walks, struct search_plan *plan)
{
    order_probes(walks->stream, walks->request, plan, walks->io, &walks->order);
    if (!walk_in_order(walks, plan)) return false;
    if (walks->order.bundles) walks->stream->device->bundled_probes += plan->search.probe_count - walks->status.strays;
    return true;
}

bool walk_again(struct walks *walks, struct search_plan *plan, double share_done)
{
    struct pacer *pacer = walks->request->pacer;
    walks->done = share_done;
    walks->share = 0;
    walks->stopped = !pacer->may_go_on(pacer->context, share_done);
    if (walks->stopped) return false;
    walks->status = (struct status){0};
    write_status(walks, &plan->search);
    return walk_in_order(walks, plan);
}
