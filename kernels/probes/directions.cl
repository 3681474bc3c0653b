/* Points on the unit circle and the unit sphere, with the same bits on every device. */
#include "kernels/geometry/space.cl"

/* The cosine and sine of turn * 2^-64 of a full turn, from Taylor's series around the nearest quarter. The built-in
 * ones differ between devices. */
INLINE double2 on_circle(ulong turn)
{
    ulong quarter = (turn + (1UL << 61)) >> 62;
    double angle = (double)as_long(turn - (quarter << 62)) * (M_PI * 0x1p-63), cosine = 1, sine = 1;
#pragma unroll
    for (int n = 16; n > 0; n -= 2) {
        cosine = fma(angle * angle * (-1.0 / (n * (n - 1))), cosine, 1.0);
        sine = fma(angle * angle * (-1.0 / (n * (n + 1))), sine, 1.0);
    }
    double2 unit = quarter & 1 ? (double2)(-sine * angle, cosine) : (double2)(cosine, sine * angle);
    return quarter & 2 ? -unit : unit;
}

/* The point of the unit sphere that lies `depth`, from 0 to 2, below its top. */
INLINE double3 on_sphere(double depth, ulong turn)
{
    return (double3)(sqrt(depth * (2 - depth)) * on_circle(turn), 1 - depth);
}

INLINE double3 anywhere_on_sphere(uint2 random)
{
    return on_sphere((random.x + 0.5) * 0x1p-31, (ulong)random.y << 32);
}
