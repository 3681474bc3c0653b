/* A probe's row of sums, which runs bin by bin, and within a bin channel by channel. No other walker writes to it. */
#include "kernels/walk/walker.cl"

/* What a walk adds to at one time: a stretch of a ray, and some of the channels. */
struct window {
    double from, to;
    uint first_channel, end_channel;
    __global double *sums; /* That of channel 0. */
};

INLINE uint channel_count(const struct search *search)
{
    return max(search->options.channel_count, 1u);
}

INLINE void add_to_window(const struct scene *scene, const struct meeting *meeting, uint row, struct window window)
{
    double term = term_of(scene, meeting, window.from, window.to, 1);
    if (term == 0) return;
#pragma unroll 1
    for (uint k = window.first_channel; k < window.end_channel; k++)
        window.sums[k] += term * weight_in(scene, channel_column(scene, k), row);
}

/* The distance at which a bin begins, and the one before it ends. */
INLINE double bin_edge(const struct scene *scene, const struct probe *probe, uint bin)
{
    const struct search *search = scene->search;
    if (search->options.has_edges) return AT(const double, scene->io, search->edges)[bin];
    uint bins = search->options.bins;
    return bin == bins ? probe->to : smaller(fma(probe->to - probe->from, bin * (1.0 / bins), probe->from), probe->to);
}

/* The part of a ray's range that lies in a bin. */
INLINE struct interval bin_range(const struct scene *scene, const struct probe *probe, uint bin)
{
    return (struct interval){larger(bin_edge(scene, probe, bin), probe->from),
                             smaller(bin_edge(scene, probe, bin + 1), probe->to)};
}
