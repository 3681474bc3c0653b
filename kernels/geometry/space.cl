/* Arithmetic on positions that gives the same bits on every device: only + - * /, sqrt and fma, all of which
 * OpenCL rounds correctly in double precision. The built-in dot, length and normalize promise no such thing. */
#include "kernels/shared/layout.h"

#define TRIPLE(array) ((double3)((array)[0], (array)[1], (array)[2]))

INLINE double inner(double3 a, double3 b)
{
    return fma(a.z, b.z, fma(a.y, b.y, a.x * b.x));
}

INLINE double larger(double a, double b)
{
    return a > b ? a : b;
}

INLINE double smaller(double a, double b)
{
    return a < b ? a : b;
}

INLINE double largest_magnitude(double3 v)
{
    return larger(fabs(v.x), larger(fabs(v.y), fabs(v.z)));
}

/* Zeros for zeros. */
INLINE double3 unit_along(double3 vector)
{
    double largest = largest_magnitude(vector);
    if (largest == 0) return 0;
    vector /= largest;
    return vector / sqrt(inner(vector, vector));
}

INLINE double3 to_frame(double3 position, __global const struct part *part)
{
    return (position - TRIPLE(part->centre)) * part->inverse_scale;
}

/* Puts two zero bits above each of the low 21. */
INLINE ulong spread_bits(ulong bits)
{
    bits = (bits | bits << 32) & 0x1f00000000ffffUL;
    bits = (bits | bits << 16) & 0x1f0000ff0000ffUL;
    bits = (bits | bits << 8) & 0x100f00f00f00f00fUL;
    bits = (bits | bits << 4) & 0x10c30c30c30c30c3UL;
    return (bits | bits << 2) & 0x1249249249249249UL;
}

/* The place on the Morton curve of a point of [-1, 1]^3, with `bits` (at most 21) for each axis. */
INLINE ulong morton_key(double3 point, uint bits)
{
    double cells = 1 << bits;
    uint3 cell = convert_uint3(clamp((point + 1) * (cells / 2), 0.0, cells - 1));
    return spread_bits(cell.x) << 2 | spread_bits(cell.y) << 1 | spread_bits(cell.z);
}
