/* Turns time into work, and back. */
#include "device/search/pacer.h"

#include <math.h>

/* How many launches' worth of work the walkers under way may add before they give up. */
#define GRACE 3

/* Keeps a launch's work within 32 bits. */
#define MOST_WORK (1 << 28)

void pacer_allow(struct pacer *pacer, const struct device *device, struct search *search)
{
    const struct tuning *tuning = &device->tuning;
    if (!pacer->work_per_ms) pacer->work_per_ms = tuning->large.work / tuning->launch_ms;
    double work = fmin(ceil(pacer->work_per_ms * tuning->launch_ms), MOST_WORK);
    search->pause_work = (u32)work;
    /* However slow the device, each compute unit can finish a walker. */
    double grace = GRACE * work + (double)device->info->compute_units * search->max_walker_work;
    search->max_work = (u32)fmin(work + grace, INT32_MAX);
}

void pacer_measure(struct pacer *pacer, const struct stream *stream, const struct search *search, uint32_t work)
{
    double ms = stream_latest_kernel_ms(stream);
    pacer->walked_ms += ms;
    if (ms <= 0 || !work) return;
    /* A launch that ran out of walkers early left part of the device idle, which says nothing against its pace. */
    bool ended_early = work < search->pause_work && ms < stream->device->tuning.launch_ms;
    pacer->work_per_ms = fmax(work / ms, ended_early ? pacer->work_per_ms : 0);
}
