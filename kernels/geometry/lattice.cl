/* The arithmetic of a space that repeats: wrapping, and the shifts from one image to another.
 *
 * A rectangular cell wraps without error. A tilted one cannot, so its wrapped positions are rounded. They serve to
 * cull, and to decide wherever their error is well within the band. Otherwise exact_offset goes back to the given
 * numbers. */
#include "kernels/geometry/space.cl"

#define IS_TILTED(cell) (MAY_TILT && (cell).tilted)
#define COMBINE(rows, factors) \
    fma((factors).z, TRIPLE((rows)[2]), fma((factors).y, TRIPLE((rows)[1]), (factors).x *TRIPLE((rows)[0])))

/* A position as a sum of two doubles. */
struct image_centre {
    double3 rounded, error;
};

/* Knuth's two-sum. */
INLINE struct image_centre sum_of(double3 a, double3 b)
{
    double3 sum = a + b, b_part = sum - a;
    return (struct image_centre){sum, (a - (sum - b_part)) + (b - b_part)};
}

INLINE double3 along_normals(double3 vector, struct cell cell)
{
    if (!IS_TILTED(cell)) return vector;
    return (double3)(inner(vector, TRIPLE(cell.normals[0])), inner(vector, TRIPLE(cell.normals[1])),
                     inner(vector, TRIPLE(cell.normals[2])));
}

/* The whole number of each edge in `offset`, to the nearest; 0 in open directions. */
INLINE double3 periods_in(double3 offset, struct cell cell)
{
    double3 period = TRIPLE(cell.period);
    return period > 0 ? rint(along_normals(offset, cell) / period) : 0;
}

/* From a position to its image, rounded. */
INLINE double3 shift_of(double3 image, struct cell cell)
{
    return IS_TILTED(cell) ? COMBINE(cell.edges, image) : image * TRIPLE(cell.period);
}

/* The sum of the lengths whose roundings go into an image of a wrapped position. */
INLINE double blur_of(double3 image, struct cell cell)
{
    return inner(fabs(image), TRIPLE(cell.lengths)) + cell.spread;
}

/* Its longest edge. */
INLINE double cell_width(struct cell cell)
{
    return largest_magnitude(TRIPLE(cell.lengths));
}

/* The most by which offset_to_image() can be off, beyond the rounding of its result. */
INLINE double image_error(double3 image, struct cell cell)
{
    return IS_TILTED(cell) ? 0x1p-50 * blur_of(image, cell) : 0;
}

INLINE struct image_centre add_edge(struct image_centre position, double count, double3 edge)
{
    double3 shift = count * edge;
    struct image_centre sum = sum_of(position.rounded, shift);
    return (struct image_centre){sum.rounded, position.error + (sum.error + fma(count, edge, -shift))};
}

/* In a tilted cell, with twice the digits of a double. */
INLINE struct image_centre move_to_image(struct image_centre position, double3 image, struct cell cell)
{
    position.error += COMBINE(cell.remainders, image);
    position = add_edge(position, image.x, TRIPLE(cell.edges[0]));
    position = add_edge(position, image.y, TRIPLE(cell.edges[1]));
    position = add_edge(position, image.z, TRIPLE(cell.edges[2]));
    return sum_of(position.rounded, position.error);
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

/* A pass takes some 50 bits off the count of cells, so these do for any position that is allowed. */
#define MOST_WRAPPING_PASSES 16

/* The image in the cell whose centre is 0. */
INLINE double3 wrap(double3 position, struct cell cell)
{
    if (!IS_TILTED(cell))
        return (double3)(wrap_axis(position.x, cell.period[0]), wrap_axis(position.y, cell.period[1]),
                         wrap_axis(position.z, cell.period[2]));
    struct image_centre wrapped = {position, 0};
#pragma unroll 1
    for (uint pass = 0; pass < MOST_WRAPPING_PASSES; pass++) {
        double3 image = periods_in(wrapped.rounded, cell);
        wrapped = move_to_image(wrapped, -image, cell);
        if (largest_magnitude(image) < 0x1p20) break;
    }
    return wrapped.rounded;
}

/* The shift is a period long and the offset from a probe can be tiny, so in a rectangular cell both roundings are
 * recovered: the product's by fma, and the sum's by two-sum. */
INLINE struct image_centre centre_of_image(double3 centre, double3 image, struct cell cell)
{
    double3 shift = shift_of(image, cell);
    if (IS_TILTED(cell)) return (struct image_centre){centre + shift, 0};
    struct image_centre sum = sum_of(centre, shift);
    return (struct image_centre){sum.rounded, sum.error + fma(image, TRIPLE(cell.period), -shift)};
}

INLINE double3 offset_to_image(double3 origin, double3 centre, double3 image, struct cell cell)
{
    struct image_centre shifted = centre_of_image(centre, image, cell);
    return (shifted.rounded - origin) + shifted.error;
}

/* What offset_to_image() has given as `offset`, right to the band and, for a term, to a small share of the radius. The
 * given origin and centre are read only for the few pairs that need them. The offset stands if they do not bear it out:
 * for a probe that has moved on from its origin, or more cells than a double can count. */
INLINE double3 exact_offset(double3 offset, double3 origin, double3 image, double radius,
                            __global const double *given_origin, __global const double4 *given_spheres,
                            __global const uint *row, struct cell cell)
{
    if (!IS_TILTED(cell)) return offset;
    double error = fma(0x1p-52, inner(fabs(origin), 1), 0x1p-50 * inner(fabs(image), TRIPLE(cell.lengths)));
    if (error <= 0x1p-41 * (largest_magnitude(offset) + radius) && (error <= 0x1p-26 * radius || radius == 0))
        return offset;
    struct image_centre apart = sum_of(given_spheres[*row].xyz, -vload3(0, given_origin));
    double3 exact = move_to_image(apart, periods_in(offset - apart.rounded, cell), cell).rounded;
    return largest_magnitude(exact - offset) <= 4 * error ? exact : offset;
}

/* The image whose shift is nearest to `offset`. In a compact basis, that is at most one of each edge from the count
 * that rounding gives (Nguyen and Stehle, 2009). */
INLINE double3 nearest_image(double3 offset, struct cell cell)
{
    double3 counted = periods_in(offset, cell), nearest = counted;
    if (!IS_TILTED(cell)) return counted;
    double3 rest = offset - shift_of(counted, cell);
    double least = 0;
#pragma unroll 1
    for (int i = 0; i < 27; i++) {
        double3 step = TRIPLE(cell.period) > 0 ? (double3)(i / 9 - 1, i / 3 % 3 - 1, i % 3 - 1) : 0;
        double3 shift = shift_of(step, cell);
        double growth = inner(shift, shift - 2 * rest); /* Of the squared distance. */
        if (growth < least) nearest = counted + step;
        least = smaller(least, growth);
    }
    return nearest;
}

#define IMAGE_RANGE (1 << IMAGE_BITS)

/* Keeps the low IMAGE_BITS of each count. */
INLINE ulong pack_image(double3 image)
{
    ulong3 biased = convert_ulong3((convert_int3(image) + IMAGE_RANGE / 2) & (IMAGE_RANGE - 1));
    return biased.x << 2 * IMAGE_BITS | biased.y << IMAGE_BITS | biased.z;
}

/* Of the images that pack alike, the one nearest to `near`. */
INLINE double3 unpack_image(ulong packed, double3 near)
{
    ulong3 biased = (ulong3)(packed >> 2 * IMAGE_BITS, packed >> IMAGE_BITS, packed) % IMAGE_RANGE;
    double3 image = convert_double3(biased) - IMAGE_RANGE / 2;
    return image + IMAGE_RANGE * rint((near - image) / IMAGE_RANGE);
}
