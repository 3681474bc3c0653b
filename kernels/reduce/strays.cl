/* Joins what lone walkers have found for the strays to what the bundles have for the other probes. */
#include "kernels/shared/layout.h"

/* The strays have walked alone, with `search.slices` walkers each, numbered in the order of `strays`. A work-item takes
 * one sum of one of them, and puts it where the bundle's first slice would have. */
KERNEL(GROUP)
gather_strays(struct search search, __global const uint *restrict strays, __global const uint *restrict walker_counts,
              __global const double *restrict walker_sums, uint bundle_slices, uint bundle_partials,
              __global uint *restrict counts, __global double *restrict sums)
{
    uint width = search.width, stray = get_global_id(0) / width, column = get_global_id(0) % width;
    if (stray >= search.probe_count) return;
    if (column == 0) {
        uint count = 0;
        for (uint slice = 0; slice < search.slices; slice++) count += walker_counts[stray * search.slices + slice];
        for (uint slice = 0; slice < bundle_slices; slice++)
            counts[strays[stray] * bundle_slices + slice] = slice ? 0 : count;
    }
    if (!sums) return;
    double sum = 0;
    for (ulong row = stray * search.partials; row < (stray + 1) * search.partials; row++)
        sum += walker_sums[row * width + column];
    for (ulong row = 0; row < bundle_partials; row++)
        sums[(strays[stray] * bundle_partials + row) * width + column] = row ? 0 : sum;
}
