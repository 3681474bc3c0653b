/* Finds the range of a column of reals, so that a query can be held against it without a look at each value. */
#include "kernels/shared/layout.h"

/* The upper half of a magnitude's bits, rounded up. These rise with the magnitude, and are exact for 0 and 1. */
INLINE uint upper_half(double magnitude)
{
    return (as_ulong(magnitude) + UINT_MAX) >> 32;
}

/* `reaches` starts as zeros, and gets for each column how far its values lie below 0, and how far above. A work-item
 * takes `run` neighbouring values at a time. */
KERNEL(GROUP)
measure_column(__global const uchar *attributes, ulong offset, uint count, uint run, uint column,
               __global uint *reaches)
{
    __global const double *values = AT(const double, attributes, offset);
    uint below = 0, above = 0;
    for (ulong first = get_global_id(0) * run; first < count; first += get_global_size(0) * run) {
        for (uint row = first; row < min(first + run, (ulong)count); row++) {
            uint reach = upper_half(fabs(values[row]));
            below = signbit(values[row]) ? max(below, reach) : below;
            above = signbit(values[row]) ? above : max(above, reach);
        }
    }
    if (below) atomic_max(&reaches[2 * column], below);
    if (above) atomic_max(&reaches[2 * column + 1], above);
}
