/* Counts the outcomes of paths, for each sphere or for each pair of a source and a sphere. */
#include "kernels/shared/paths.h"

/* With the sphere's place in the set's order, for its row. */
INLINE uint outcome_in_order(const struct search *search, __global const uchar *io,
                             __global const uint *places_in_order, uint probe)
{
    uint outcome = AT(const uint, io, search->outcomes)[probe];
    return outcome < FIRST_ABSORBED || !places_in_order ? outcome
                                                        : FIRST_ABSORBED + places_in_order[outcome - FIRST_ABSORBED];
}

/* Not every device has atomic operations on 64 bits. */
INLINE void add_to_total(__global uint *totals, uint outcome, uint count)
{
    if (atomic_add(&totals[2 * outcome], count) + count < count) atomic_inc(&totals[2 * outcome + 1]);
}

/* `totals` has 64 bits for each outcome. A work-item takes a run of paths, and counts for itself the outcomes that all
 * work-items share. */
KERNEL(GROUP)
tally_spheres(struct search search, __global const uchar *io, __global const uint *places_in_order,
              __global uint *totals)
{
    uint first = get_global_id(0) * TALLIED_RUN, shared[FIRST_ABSORBED] = {0};
    for (uint probe = first; probe < min(first + TALLIED_RUN, search.probe_count); probe++) {
        uint outcome = outcome_in_order(&search, io, places_in_order, probe);
        if (outcome < FIRST_ABSORBED)
            shared[outcome]++;
        else
            add_to_total(totals, outcome, 1);
    }
    for (uint outcome = 0; outcome < FIRST_ABSORBED; outcome++)
        if (shared[outcome]) add_to_total(totals, outcome, shared[outcome]);
}

/* For pairs, a work-item takes a path. Each source has `samples` of them, and `span` keys: one for each outcome. */
KERNEL(GROUP)
key_pairs(struct search search, __global const uchar *io, __global const uint *places_in_order, uint samples, uint span,
          __global ulong *keys)
{
    uint probe = get_global_id(0);
    if (probe < search.probe_count)
        keys[probe] = (ulong)(probe / samples) * span + outcome_in_order(&search, io, places_in_order, probe);
}

/* Once the keys are sorted, which leaves each source's where they were. Marks the first of each pair. */
KERNEL(GROUP) mark_pairs(__global const ulong *keys, uint count, uint samples, uint span, __global uint *marks)
{
    uint item = get_global_id(0);
    if (item >= count) return;
    bool is_absorbed = keys[item] >= (ulong)(item / samples) * span + FIRST_ABSORBED;
    marks[item] = is_absorbed && (item == 0 || keys[item] != keys[item - 1]);
}

/* How many of the sorted keys are smaller than `key`. */
INLINE uint count_below(__global const ulong *keys, uint count, ulong key)
{
    uint low = 0, high = count;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (keys[middle] < key)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* `starts` is the scan of the marks. `pairs` gets all the rows, and then all the counts. `sources` likewise gets four
 * columns: where each source's pairs end, and its escaped, unfinished and buried paths. */
KERNEL(GROUP)
report_pairs(__global const ulong *keys, __global const uint *starts, uint count, uint samples, uint span,
             ulong first_pair, __global long *pairs, __global long *sources)
{
    uint item = get_global_id(0), source = item / samples, source_count = count / samples;
    if (item >= count) return;
    ulong first_key = (ulong)source * span;
    if (starts[item + 1] != starts[item]) {
        pairs[starts[item]] = keys[item] - first_key - FIRST_ABSORBED;
        pairs[starts[count] + starts[item]] = count_below(keys + item, (source + 1) * samples - item, keys[item] + 1);
    }
    if (item != source * samples) return;
    sources[source] = first_pair + starts[item + samples];
    for (uint column = 1, before = 0; column < 4; column++) {
        uint below = count_below(keys + item, samples, first_key + NUM_OCTANTS + column - 1);
        sources[column * source_count + source] = below - before;
        before = below;
    }
}
