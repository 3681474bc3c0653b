/* The share of a Gaussian line that lies beyond a point, for eight points at once. Velocities are in units of its
 * width b. The built-in erfc has branches, and on a CPU takes one number at a time. */
#include "kernels/geometry/profile.cl"

/* From here on the line counts as at its end, which keeps every intermediate a normal number. */
#define FARTHEST_WING 7.0f

/* exp(-x^2), for x from 0 to FARTHEST_WING. A CPU has no instruction for it, and takes 2 to a whole power times a
 * polynomial. */
INLINE float8 bell(float8 x)
{
    float8 power = x * x * -M_LOG2E_F;
    if (!ON_CPU) return native_exp2(power);
    float8 biased = power + WHOLE_BIAS, rest = power - (biased - WHOLE_BIAS);
    float8 sum = fma(0.00132187259f, rest, 0.00967178929f);
    sum = fma(fma(fma(fma(sum, rest, 0.0555089396f), rest, 0.240222366f), rest, 0.693146855f), rest, 1.0f);
    return as_float8(as_uint8(sum) + (as_uint8(biased) << 23));
}

INLINE float8 wing_of(float8 x)
{
    return fabs(x) < FARTHEST_WING ? fabs(x) : FARTHEST_WING;
}

/* erfc(|x|) / 2, as exp(-x^2) times a polynomial in 1 / (1 + 3 |x| / 8). The fit is within 2e-7 everywhere, and within
 * 4e-6 of its own value out to 5. */
INLINE float8 doppler_tail(float8 x)
{
    x = wing_of(x);
    float8 t = ON_CPU ? 1 / fma(0.375f, x, 1.0f) : native_recip(fma(0.375f, x, 1.0f));
    float8 sum = fma(fma(fma(-0.060522711f, t, 0.165106209f), t, -0.0164555944f), t, 0.0993595587f);
    return fma(fma(fma(sum, t, 0.103497973f), t, 0.102843284f), t, 0.106171279f) * t * bell(x);
}

/* erfc(x) / 2. */
INLINE float8 doppler_beyond(float8 x)
{
    float8 tail = doppler_tail(x);
    return x < 0 ? 1 - tail : tail;
}

INLINE float8 doppler_density(float8 x)
{
    return bell(wing_of(x)) * (M_2_SQRTPI_F / 2);
}
