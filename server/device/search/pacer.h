/* Sizes the launches of a long walk by their measured time. Short launches keep a display's watchdog from firing, and
 * between them the walk can be stopped, or make way for others. */
#pragma once

#include "device/runtime/stream.h"

struct pacer {
    double work_per_ms; /* Measured as the walk goes. 0 before the first launch of its kind. */
    double walked_ms;   /* On the device, in the launches so far. */
    /* Asked at each pause, with the share of the walkers that are done. */
    bool (*may_go_on)(void *context, double share_done);
    void *context;
};

/* Sets the allowances of work for the next launch. */
void pacer_allow(struct pacer *pacer, const struct device *device, struct search *search);

/* Learns from the launch that the stream has just waited for. */
void pacer_measure(struct pacer *pacer, const struct stream *stream, const struct search *search, uint32_t work);
