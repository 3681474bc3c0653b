/* Launches the kernels of scan.cl and radix_sort.cl. */
#include "device/primitives.h"

/* Up to this many values, one work-group is quicker than three launches. */
#define LONGEST_SINGLE_SPAN ((size_t)4 * TILE)

void scan(struct lane *lane, cl_mem values, size_t count)
{
    if (count <= LONGEST_SINGLE_SPAN) {
        LAUNCH(lane, KERNEL_SCAN_SPANS, GROUP, BUFFER(values), UINT(count), UINT(LONGEST_SINGLE_SPAN), BUFFER(NULL));
        return;
    }
    size_t span = roundup(howmany(count, TILE), TILE), spans = howmany(count, span);
    LAUNCH(lane, KERNEL_SUM_SPANS, spans * GROUP, BUFFER(values), UINT(count), UINT(span), BUFFER(lane->span_sums));
    LAUNCH(lane, KERNEL_SCAN_SPANS, GROUP, BUFFER(lane->span_sums), UINT(spans), UINT(TILE), BUFFER(NULL));
    LAUNCH(lane, KERNEL_SCAN_SPANS, spans * GROUP, BUFFER(values), UINT(count), UINT(span), BUFFER(lane->span_sums));
}

struct sortable sortable_new(struct lane *lane, cl_mem values, size_t count)
{
    struct sortable pairs = {.values = values};
    pairs.keys = lane_scratch(lane, count * sizeof(u64));
    pairs.spare_keys = lane_scratch(lane, count * sizeof(u64));
    pairs.spare_values = lane_scratch(lane, count * sizeof(u32));
    pairs.bins = lane_scratch(lane, (howmany(count, TILE) * RADIX + 1) * sizeof(u32));
    return pairs;
}

void radix_sort(struct lane *lane, const struct sortable *pairs, size_t first, size_t count)
{
    /* The number of passes is even, so the pairs end up where they began. */
    cl_mem keys[] = {pairs->keys, pairs->spare_keys}, values[] = {pairs->values, pairs->spare_values};
    size_t tiles = howmany(count, TILE);
    for (unsigned pass = 0; pass < 64 / RADIX_BITS && count > 1; pass++) {
        unsigned from = pass % 2, shift = pass * RADIX_BITS;
        LAUNCH(lane, KERNEL_COUNT_DIGITS, tiles * GROUP, BUFFER(keys[from]), UINT(first), UINT(count), UINT(shift),
               BUFFER(pairs->bins));
        scan(lane, pairs->bins, tiles * RADIX);
        LAUNCH(lane, KERNEL_SCATTER_DIGITS, tiles * GROUP, BUFFER(keys[from]), BUFFER(values[from]), UINT(first),
               UINT(count), UINT(shift), BUFFER(pairs->bins), BUFFER(keys[!from]), BUFFER(values[!from]));
    }
}
