/* One pass of a stable radix sort of 64-bit keys with 32-bit values, over [first, first + count). A work-group takes a
 * tile. `bins` holds a number for each digit and tile, digit by digit, and is scanned between the two kernels. */
#include "kernels/primitives/group.cl"

#define NIBBLES 16
#define INDEX_BITS 16 /* A tile's entry is digit << INDEX_BITS | index in the tile. */

INLINE uint digit_of(ulong key, uint shift)
{
    return (uint)(key >> shift) % RADIX;
}

#if ON_CPU

/* One work-item takes the whole tile, key by key, which a core does several times faster than it imitates a group. */
KERNEL(1) count_digits(__global const ulong *keys, uint first, uint count, uint shift, __global uint *bins)
{
    uint counts[RADIX] = {0}, tile = get_group_id(0), end = min(count, (tile + 1) * SCAN_BLOCK);
    for (uint i = tile * SCAN_BLOCK; i < end; i++) counts[digit_of(keys[first + i], shift)]++;
    for (uint digit = 0; digit < RADIX; digit++) bins[digit * get_num_groups(0) + tile] = counts[digit];
}

KERNEL(1)
scatter_digits(__global const ulong *keys, __global const uint *values, uint first, uint count, uint shift,
               __global const uint *bins, __global ulong *sorted_keys, __global uint *sorted_values)
{
    uint next[RADIX], tile = get_group_id(0), end = first + min(count, (tile + 1) * SCAN_BLOCK);
    for (uint digit = 0; digit < RADIX; digit++) next[digit] = first + bins[digit * get_num_groups(0) + tile];
    for (uint from = first + tile * SCAN_BLOCK; from < end; from++) {
        uint to = next[digit_of(keys[from], shift)]++;
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    }
}

#else

KERNEL(GROUP) count_digits(__global const ulong *keys, uint first, uint count, uint shift, __global uint *bins)
{
    __local uint counts[RADIX];
    uint item = get_local_id(0), tile = get_group_id(0), end = min(count, (tile + 1) * SCAN_BLOCK);
    counts[item] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = tile * SCAN_BLOCK + item; i < end; i += GROUP) atomic_inc(&counts[digit_of(keys[first + i], shift)]);
    barrier(CLK_LOCAL_MEM_FENCE);
    bins[item * get_num_groups(0) + tile] = counts[item];
}

/* Orders a tile's entries, stably, by the four bits at `shift`. Each item counts its own run in a column of
 * `counters`, so the scan of the rows, one after another, gives every run its places. PoCL 7.1 miscompiles
 * the loops over a run if a pragma unrolls them. */
INLINE void order_by_nibble(__local uint *entries, uint shift, __local ushort *counters,
                            __local struct group_sums *sums)
{
    uint item = get_local_id(0), run[RUN_PER_ITEM], sum = 0, total;
    for (uint nibble = 0; nibble < NIBBLES; nibble++) counters[nibble * GROUP + item] = 0;
    for (uint i = 0; i < RUN_PER_ITEM; i++) {
        run[i] = entries[item * RUN_PER_ITEM + i];
        counters[(run[i] >> shift) % NIBBLES * GROUP + item]++;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    __local ushort *mine = counters + item * NIBBLES;
    for (uint i = 0; i < NIBBLES; i++) sum += mine[i];
    uint before = group_scan(sum, &total, sums);
    for (uint i = 0; i < NIBBLES; i++) {
        uint next = mine[i];
        mine[i] = before;
        before += next;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = 0; i < RUN_PER_ITEM; i++) entries[counters[(run[i] >> shift) % NIBBLES * GROUP + item]++] = run[i];
    barrier(CLK_LOCAL_MEM_FENCE);
}

/* Orders the tile in local memory first, so that neighbouring items write neighbouring places. */
KERNEL(GROUP)
scatter_digits(__global const ulong *keys, __global const uint *values, uint first, uint count, uint shift,
               __global const uint *bins, __global ulong *sorted_keys, __global uint *sorted_values)
{
    __local uint entries[SCAN_BLOCK], digit_bases[RADIX];
    __local ushort counters[NIBBLES * GROUP];
    __local struct group_sums sums;
    uint item = get_local_id(0), tile = get_group_id(0);
    uint start = first + tile * SCAN_BLOCK, size = min((uint)SCAN_BLOCK, count - tile * SCAN_BLOCK);

    /* The padding of a short tile has the highest digit, so it stays last. */
    for (uint i = item; i < SCAN_BLOCK; i += GROUP)
        entries[i] = (i < size ? digit_of(keys[start + i], shift) : RADIX - 1) << INDEX_BITS | i;
    barrier(CLK_LOCAL_MEM_FENCE);
    order_by_nibble(entries, INDEX_BITS, counters, &sums);
    order_by_nibble(entries, INDEX_BITS + 4, counters, &sums);

    for (uint i = item; i < size; i += GROUP) {
        uint digit = entries[i] >> INDEX_BITS;
        if (i == 0 || entries[i - 1] >> INDEX_BITS != digit)
            digit_bases[digit] = first + bins[digit * get_num_groups(0) + tile] - i;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < size; i += GROUP) {
        uint from = start + entries[i] % (1 << INDEX_BITS), to = digit_bases[entries[i] >> INDEX_BITS] + i;
        sorted_keys[to] = keys[from];
        sorted_values[to] = values[from];
    }
}

#endif
