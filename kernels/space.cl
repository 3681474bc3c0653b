/* Arithmetic on positions that gives the same bits on every device: only + - * /, sqrt and fma, all of which
 * OpenCL rounds correctly in double precision. The built-in dot, length and normalize promise no such thing. */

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

/* The image of x within half a period of 0. Every step is exact, which no wrap into [0, period) could be. */
INLINE double wrap_axis(double x, double period)
{
    if (period == 0) return x;
        /* The remainder of a rounded quotient is exact. The built-in fmod would be most of a GPU kernel's code. */
#pragma unroll 1
    while (fabs(x) >= period) {
        double step = fabs(x) > 0x1p900 * period ? 0x1p600 * period : period;
        x = fma(-trunc(x / step), step, x);
    }
    return fabs(x) + fabs(x) > period ? x - copysign(period, x) : x;
}

INLINE double3 wrap(double3 position, struct cell cell)
{
    return (double3)(wrap_axis(position.x, cell.period[0]), wrap_axis(position.y, cell.period[1]),
                     wrap_axis(position.z, cell.period[2]));
}

/* The whole number of periods nearest to `offset`; 0 on open axes. */
INLINE double3 periods_in(double3 offset, struct cell cell)
{
    double3 period = TRIPLE(cell.period);
    return period > 0 ? rint(offset / period) : 0;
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
