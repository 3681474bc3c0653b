/* Adds a term to a row of `scene->sums`, where no other walker writes. A row runs bin by bin, and within a bin channel
 * by channel. */
#include "kernels/walk/walker.cl"

INLINE void add_to_channels(const struct scene *scene, __global double *sums, uint row, double term)
{
    const struct search *search = scene->search;
    sums[0] += term * weight_in(scene, search->weights, row);
#pragma unroll 1
    for (uint k = 1; k < search->options.channel_count; k++)
        sums[k] += term * weight_in(scene, channel_column(scene, k), row);
}
