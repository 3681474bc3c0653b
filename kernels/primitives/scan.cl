/* Exclusive prefix sums in place. A work-group takes `span` consecutive values, a multiple of SCAN_BLOCK. */
#include "kernels/primitives/group.cl"

KERNEL(GROUP) sum_spans(__global const uint *values, uint count, uint span, __global uint *span_sums)
{
    __local struct group_sums sums;
    uint first = get_group_id(0) * span, end = min(count, first + span), sum = 0, total;
    for (uint i = first + get_local_id(0); i < end; i += GROUP) sum += values[i];
    group_scan(sum, &total, &sums);
    if (get_local_id(0) == 0) span_sums[get_group_id(0)] = total;
}

/* `span_sums` may be NULL for a single span. The total goes to values[count]. */
KERNEL(GROUP) scan_spans(__global uint *values, uint count, uint span, __global const uint *span_sums)
{
    __local struct group_sums sums;
    uint first = get_group_id(0) * span, end = min(count, first + span);
    uint earlier = 0, carry;
    for (uint i = get_local_id(0); i < get_group_id(0); i += GROUP) earlier += span_sums[i];
    group_scan(earlier, &carry, &sums);

    for (uint tile = first; tile < end; tile += SCAN_BLOCK) {
        uint mine = tile + get_local_id(0) * RUN_PER_ITEM, run[RUN_PER_ITEM], sum = 0, total;
#pragma unroll
        for (uint i = 0; i < RUN_PER_ITEM; i++) {
            run[i] = sum;
            sum += mine + i < end ? values[mine + i] : 0;
        }
        uint before = carry + group_scan(sum, &total, &sums);
#pragma unroll
        for (uint i = 0; i < RUN_PER_ITEM; i++)
            if (mine + i < end) values[mine + i] = before + run[i];
        carry += total;
    }
    if (get_local_id(0) == 0 && end == count) values[count] = carry;
}
