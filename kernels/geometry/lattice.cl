/* The arithmetic of a space that repeats: wrapping, and the shifts from one image to another. */
#include "kernels/geometry/space.cl"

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

/* From a position to its image, rounded. */
INLINE double3 shift_of(double3 image, struct cell cell)
{
    return image * TRIPLE(cell.period);
}

/* The sum of the lengths whose roundings go into an image of a wrapped position. */
INLINE double blur_of(double3 image, struct cell cell)
{
    return inner(fabs(image) + 1, TRIPLE(cell.period));
}

/* Its longest edge. */
INLINE double cell_width(struct cell cell)
{
    return largest_magnitude(TRIPLE(cell.period));
}

/* The most by which offset_to_image() can be off, beyond the rounding of its result. */
INLINE double image_error(double3 image, struct cell cell)
{
    return 0;
}

/* An image of a wrapped centre, as a sum of two doubles. */
struct image_centre {
    double3 rounded, error;
};

/* The shift is a period long and the offset from a probe can be tiny, so both roundings are recovered: the product's by
 * fma, and the sum's by Knuth's two-sum. */
INLINE struct image_centre centre_of_image(double3 centre, double3 image, struct cell cell)
{
    double3 shift = image * TRIPLE(cell.period), sum = centre + shift, shift_part = sum - centre;
    double3 error = (centre - (sum - shift_part)) + (shift - shift_part);
    return (struct image_centre){sum, error + fma(image, TRIPLE(cell.period), -shift)};
}

INLINE double3 offset_to_image(double3 origin, double3 centre, double3 image, struct cell cell)
{
    struct image_centre shifted = centre_of_image(centre, image, cell);
    return (shifted.rounded - origin) + shifted.error;
}

INLINE ulong pack_image(double3 image)
{
    ulong3 biased = convert_ulong3(image + (1 << (IMAGE_BITS - 1)));
    return biased.x << 2 * IMAGE_BITS | biased.y << IMAGE_BITS | biased.z;
}

INLINE double3 unpack_image(ulong packed)
{
    ulong3 biased = (ulong3)(packed >> 2 * IMAGE_BITS, packed >> IMAGE_BITS, packed) % (1 << IMAGE_BITS);
    return convert_double3(biased) - (1 << (IMAGE_BITS - 1));
}
