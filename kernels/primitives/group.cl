/* A prefix sum across a work-group of GROUP items. */
#include "kernels/shared/layout.h"

#define RAKE 16

struct group_sums {
    uint items[GROUP], rakes[GROUP / RAKE];
};

/* The sum of the values of the items before this one. Every item must call. */
INLINE uint group_scan(uint value, uint *total, __local struct group_sums *sums)
{
    uint item = get_local_id(0);
    sums->items[item] = value;
    barrier(CLK_LOCAL_MEM_FENCE);

    if (item < GROUP / RAKE) {
        uint sum = 0;
        for (uint i = item * RAKE; i < (item + 1) * RAKE; i++) {
            uint next = sums->items[i];
            sums->items[i] = sum;
            sum += next;
        }
        sums->rakes[item] = sum;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    uint before = sums->items[item], all = 0;
    for (uint rake = 0; rake < GROUP / RAKE; rake++) {
        all += sums->rakes[rake];
        before += rake < item / RAKE ? sums->rakes[rake] : 0;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    *total = all;
    return before;
}
