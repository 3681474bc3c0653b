/* Launches the kernels of scan.cl and radix_sort.cl. */
#include "device/runtime/primitives.h"

/* Up to this many values, one work-group is quicker than two launches. */
#define LONGEST_SINGLE_SPAN ((size_t)4 * SCAN_BLOCK)

void scan(struct stream *stream, cl_mem values, size_t count)
{
    if (count <= LONGEST_SINGLE_SPAN) {
        LAUNCH(stream, KERNEL_SCAN_SPANS, GROUP, BUFFER(values), UINT(count), UINT(LONGEST_SINGLE_SPAN), BUFFER(NULL));
        return;
    }
    size_t span = roundup(howmany(count, SCAN_BLOCK), SCAN_BLOCK), spans = howmany(count, span);
    LAUNCH(stream, KERNEL_SUM_SPANS, spans * GROUP, BUFFER(values), UINT(count), UINT(span), BUFFER(stream->span_sums));
    LAUNCH(stream, KERNEL_SCAN_SPANS, spans * GROUP, BUFFER(values), UINT(count), UINT(span),
           BUFFER(stream->span_sums));
}

struct sortable sortable_new(struct stream *stream, cl_mem values, size_t count)
{
    struct sortable pairs = {.values = values};
    pairs.keys = stream_scratch(stream, count * sizeof(u64));
    pairs.spare_keys = stream_scratch(stream, count * sizeof(u64));
    pairs.spare_values = stream_scratch(stream, count * sizeof(u32));
    pairs.bins = stream_scratch(stream, (howmany(count, SCAN_BLOCK) * RADIX + 1) * sizeof(u32));
    return pairs;
}

void radix_sort(struct stream *stream, const struct sortable *pairs, size_t first, size_t count, u64 largest_key)
{
    /* The number of passes is even, so the pairs end up where they began. */
    cl_mem keys[] = {pairs->keys, pairs->spare_keys}, values[] = {pairs->values, pairs->spare_values};
    size_t tiles = howmany(count, SCAN_BLOCK), items = tiles * kernel_group_size(stream->device, KERNEL_COUNT_DIGITS);
    unsigned passes = 2;
    while (passes * RADIX_BITS < 64 && largest_key >> passes * RADIX_BITS) passes += 2;
    for (unsigned pass = 0; pass < passes && count > 1; pass++) {
        unsigned from = pass % 2, shift = pass * RADIX_BITS;
        LAUNCH(stream, KERNEL_COUNT_DIGITS, items, BUFFER(keys[from]), UINT(first), UINT(count), UINT(shift),
               BUFFER(pairs->bins));
        scan(stream, pairs->bins, tiles * RADIX);
        LAUNCH(stream, KERNEL_SCATTER_DIGITS, items, BUFFER(keys[from]), BUFFER(values[from]), UINT(first), UINT(count),
               UINT(shift), BUFFER(pairs->bins), BUFFER(keys[!from]), BUFFER(values[!from]));
    }
}
