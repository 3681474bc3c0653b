/* Uniform random spheres from Philox4x32-10.
 *
 * This mapping is part of the API. The key is the seed's low and high 32 bits. Sphere i takes the counters
 * (i, 0, 0, 0) for x and y, and (i, 0, 1, 0) for z and the radius. Of a counter's output w0..w3, the first value comes
 * from w1 << 32 | w0 and the second from w3 << 32 | w2: with u the top 53 bits times 2^-53, it is
 * min(low + u * (high - low), high), each operation rounded to double. */
#include "kernels/primitives/philox.cl"
#include "kernels/shared/layout.h"

INLINE double between(uint2 words, double low, double high)
{
    double unit = (double)(upsample(words.y, words.x) >> 11) * 0x1p-53;
    double value = low + unit * (high - low);
    return value < high ? value : high;
}

/* A work-item makes a sphere. */
KERNEL(GROUP) generate_spheres(struct generator generator, uint count, __global double4 *spheres)
{
    uint row = get_global_id(0);
    if (row >= count) return;
    uint4 xy = philox((uint4)(row, 0, 0, 0), generator.seed), zr = philox((uint4)(row, 0, 1, 0), generator.seed);
    spheres[row] = (double4)(between(xy.lo, generator.low[0], generator.high[0]),
                             between(xy.hi, generator.low[1], generator.high[1]),
                             between(zr.lo, generator.low[2], generator.high[2]),
                             between(zr.hi, generator.low[3], generator.high[3]));
}
