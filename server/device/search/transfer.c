/* Alternates the walks and the kernel of kernels/reduce/transfer.cl until every ray has ended. */
#include "device/search/transfer.h"

#include "device/search/io_buffer.h"
#include "kernels/shared/march.h"

#include <math.h>
#include <string.h>

/* Bundles are fastest with one range for all their rays. But thick gas at 64 depths could take 64 times the
 * passes, so after this many each ray goes its own way. */
#define LOCKSTEP_PASSES 400

/* For the pacer: roughly the share of the time that the first pass takes, and the passes that take half of the rest. */
#define FIRST_PASS_SHARE 0.125
#define USUAL_PASSES 40

struct marcher {
    struct run *run;
    struct march march;
    cl_mem rays, passed, transmissions, intensities, slacks, rests;
    cl_mem orders[2], next_size; /* Of the rays that go on. The passes fill the orders in turn. */
    size_t passes;
};

static bool needs_slabs(const struct query_options *options)
{
    return options->emission.count || options->tau > 0;
}

void prepare_transfer(struct run *run)
{
    stream_require(run->stream, program_of_kernel(KERNEL_MARCH_RAYS));
    if (needs_slabs(&run->search->options)) run->walks.share = FIRST_PASS_SHARE;
}

static cl_mem new_rows(struct run *run, size_t width)
{
    return stream_scratch(run->stream, run->search->probe_count * MAX(width, 1) * sizeof(double));
}

static struct marcher open_marcher(struct run *run)
{
    const struct query_options *options = &run->search->options;
    const struct probe_order *order = &run->walks.order;
    const struct extent *extent = &run->request->tree->extent;
    struct marcher marcher = {
        .run = run,
        .march = {.slabs = run->plan.slabs,
                  .magnitudes = run->search->width - options->emission.count,
                  .keeps_bundles = order->bundles},
        .rays = stream_scratch(run->stream, run->search->probe_count * sizeof(struct marching_ray)),
        .passed = new_rows(run, options->absorption.count),
        .transmissions = new_rows(run, options->absorption.count),
        .intensities = new_rows(run, options->emission.count),
        .slacks = new_rows(run, options->emission.count),
        .rests = new_rows(run, run->search->width),
        .next_size = stream_scratch(run->stream, sizeof(u32)),
    };
    for (size_t i = 0; i < COUNT_OF(marcher.orders); i++)
        marcher.orders[i] = stream_scratch(run->stream, roundup(order->size, BUNDLE_SIZE) * sizeof(u32));
    memcpy(marcher.march.low, extent->low, sizeof extent->low);
    memcpy(marcher.march.high, extent->high, sizeof extent->high);
    return marcher;
}

/* Takes or refuses the slabs that `plan` has walked, and leaves the rays that go on in the walks' order. False if there
 * are none. */
static bool march_on(struct marcher *marcher, const struct search_plan *plan)
{
    struct run *run = marcher->run;
    struct stream *stream = run->stream;
    struct probe_order *order = &run->walks.order;
    struct march *march = &marcher->march;
    march->order_size = (u32)order->size;
    march->is_first = marcher->passes == 0;
    /* A search for the depth alone takes a few passes, at a place that is each ray's own. */
    march->in_lockstep = order->bundles && run->search->options.emission.count && marcher->passes < LOCKSTEP_PASSES;
    cl_mem next_order = marcher->orders[marcher->passes++ % 2];
    stream_zero(stream, marcher->next_size, sizeof(u32));
    LAUNCH(stream, KERNEL_MARCH_RAYS, order->size, RECORD(plan->search), RECORD(*march), BUFFER(run->answers.io),
           BUFFER(order->probes), BUFFER(run->walks.found.sums), BUFFER(marcher->rays), BUFFER(marcher->passed),
           BUFFER(marcher->transmissions), BUFFER(marcher->intensities), BUFFER(marcher->slacks),
           BUFFER(marcher->rests), BUFFER(next_order), BUFFER(marcher->next_size));
    stream_read(stream, marcher->next_size, 0, sizeof(u32), stream->staging);
    if (!stream_wait(stream)) return false;
    order->probes = next_order;
    order->size = *(const u32 *)stream->staging;
    return order->size > 0;
}

static struct search_plan plan_for_slabs(const struct run *run)
{
    struct search_plan plan = run->plan;
    plan.search.probes[PROBE_MIN_DISTANCE] = (struct rows){plan.slabs, .stride = 2 * sizeof(double)};
    plan.search.probes[PROBE_MAX_DISTANCE] = (struct rows){plan.slabs + sizeof(double), .stride = 2 * sizeof(double)};
    return plan;
}

static double share_done(const struct marcher *marcher)
{
    double ended = 1 - (double)marcher->run->walks.order.size / marcher->run->search->probe_count;
    double passes = (double)marcher->passes - 1;
    return FIRST_PASS_SHARE + (1 - FIRST_PASS_SHARE) * fmax(ended, passes / (passes + USUAL_PASSES));
}

/* False if a walk did not come to its end. */
static bool march_to_the_end(struct marcher *marcher)
{
    struct run *run = marcher->run;
    size_t kept_scratch = run->stream->scratch_count;
    for (struct search_plan plan = run->plan; march_on(marcher, &plan);) {
        stream_drop_scratch(run->stream, kept_scratch);
        plan = plan_for_slabs(run);
        if (!walk_again(&run->walks, &plan, share_done(marcher))) return false;
    }
    return true;
}

void reduce_transfer(struct run *run)
{
    const struct query_options *options = &run->search->options;
    struct walks *walks = &run->walks;
    /* The hits that the reply counts, and the work by which chunks are sized, are those of the whole ranges. */
    reduce_counts(run);
    struct status first_status = io_buffer_status(run->stream, run->answers.io, run->search);
    uint64_t first_work = walks->work;
    struct marcher marcher = open_marcher(run);
    bool ended = !first_status.at_eye && march_to_the_end(&marcher);
    walks->work = first_work;
    if (!ended) return;

    walks->status = first_status;
    stream_write(run->stream, run->answers.io, run->search->status, sizeof walks->status, &walks->status);
    report_field(run, FIELD_TRANSMISSION, marcher.transmissions, 1);
    if (options->emission.count) report_field(run, FIELD_INTENSITY, marcher.intensities, 1);
}
