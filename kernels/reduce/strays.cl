/* Joins what lone walkers have found for the strays to what the bundles have for the other probes. */
#include "kernels/shared/layout.h"

/* The strays have walked alone, with `search.slices` walkers each, numbered in the order of
 * `strays`. A work-item takes one sum of one of them, and puts it where a bundle would have. */
KERNEL(GROUP)
gather_strays(struct search search, __global const uint *restrict strays, __global const uint *restrict walker_counts,
              __global const double *restrict walker_sums, uint bundle_slices, __global uint *restrict counts,
              __global double *restrict sums)
{
    uint width = sums ? search.width : 1, stray = get_global_id(0) / width, channel = get_global_id(0) % width,
         count = 0;
    if (stray >= search.probe_count) return;
    double sum = 0;
    for (uint walker = stray * search.slices; walker < (stray + 1) * search.slices; walker++) {
        count += walker_counts[walker];
        if (sums) sum += walker_sums[(ulong)walker * width + channel];
    }
    for (uint slice = 0; slice < bundle_slices; slice++) {
        ulong walker = strays[stray] * bundle_slices + slice;
        if (channel == 0) counts[walker] = slice ? 0 : count;
        if (sums) sums[walker * width + channel] = slice ? 0 : sum;
    }
}
