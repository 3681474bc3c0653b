/* What one sphere adds to a sum.
 *
 * A profile is a sum of polynomials in q, the distance from the centre in radii. Along a line that passes the centre at
 * b, q^2 = b^2 + s^2, and the integrals I_n of q^n from 0 to s have a closed form:
 * I_-1 = log((s + q) / b), I_0 = s, and I_n = (s q^n + n b^2 I_(n-2)) / (n + 1).
 * Only clipped chords need it. Whole ones come from a table, within 2e-7 of the chord through the centre. */
#include "kernels/geometry/contact.cl"

INLINE __global const struct profile *profile_of(const struct search *search, __global const uchar *io)
{
    return AT(const struct profile, io, search->profile);
}

/* The built-in square root, division and logarithm branch, which keeps a GPU from working on several chords at once.
 * These three do not, and are right to 1e-11. Each starts from what the bits of its argument say of its size. */
INLINE double quick_root(double x)
{
    double inverse = as_double(0x5fe6eb50c7b537a9L - (long)(as_ulong(x) >> 1));
#pragma unroll
    for (uint step = 0; step < 2; step++) {
        double error = fma(-x * inverse, inverse, 1);
        inverse = fma(inverse * error, fma(0.375, error, 0.5), inverse);
    }
    return x * inverse;
}

INLINE double quick_inverse(double x)
{
    double inverse = as_double(0x7fde623822fc16e6L - as_long(x));
#pragma unroll
    for (uint step = 0; step < 2; step++) {
        double error = fma(-x, inverse, 1);
        inverse = fma(inverse, fma(error, error, error), inverse);
    }
    return inverse;
}

/* The nearest power of two, and a short series for the atanh of what is left. */
INLINE double half_log_of_ratio(double numerator, double denominator)
{
    int octaves = (int)((as_ulong(numerator) - as_ulong(denominator) + (1UL << 51)) >> 32) >> 20;
    denominator = as_double(as_ulong(denominator) + ((ulong)octaves << 52));
    double t = (numerator - denominator) * quick_inverse(numerator + denominator), series = 1.0 / 13;
#pragma unroll
    for (int n = 11; n > 0; n -= 2) series = fma(series, t * t, 1.0 / n);
    return fma((double)octaves, M_LN2 / 2, t * series);
}

/* Profiles up to this degree take a shorter way through shell_integral. */
#define LOW_DEGREE 5

/* From the line's closest point to s >= 0, or to the shell's edge if that is first. `degree` is a constant, and no less
 * than the shell's. */
INLINE double shell_integral(const struct shell *shell, double b2, double s, uint degree)
{
    double edge = shell->edge, q2 = fma(s, s, b2), room = edge * edge - b2;
    bool ends_inside = q2 < edge * edge;
    double root = quick_root(ends_inside ? q2 : fabs(room)), q = ends_inside ? root : edge;
    s = ends_inside ? s : root;
    double before = half_log_of_ratio(fma(s + q, s + q, 1e-100), b2 + 1e-100), last = s, s_power = s;
    double sum = shell->powers[0] * s;
#pragma unroll
    for (uint n = 1; n <= MAX_DEGREE; n++) {
        if (n > degree) break;
        s_power *= q;
        double next = fma(n * b2, before, s_power) * (1.0 / (n + 1));
        sum = fma(shell->powers[n], next, sum);
        before = last;
        last = next;
    }
    return room > 0 ? sum : 0;
}

/* The integral from the line's closest point to s, on either side. */
INLINE double column_to(__global const struct profile *profile, double b2, double s)
{
    double column = 0;
#pragma unroll 1
    for (uint i = 0; i < profile->shell_count; i++) {
        const struct shell shell = profile->shells[i];
        if (b2 >= shell.edge * shell.edge) break;
        column += shell.degree <= LOW_DEGREE ? shell_integral(&shell, b2, fabs(s), LOW_DEGREE)
                                             : shell_integral(&shell, b2, fabs(s), MAX_DEGREE);
    }
    return s < 0 ? -column : column;
}

INLINE double density_at(__global const struct profile *profile, double q)
{
    double density = 0;
    for (uint i = 0; i < profile->shell_count; i++) {
        __global const struct shell *shell = &profile->shells[i];
        double depth = larger(shell->edge - q, 0);
        double part = fma(fma(fma(shell->cubic[3], q, shell->cubic[2]), q, shell->cubic[1]), q, shell->cubic[0]);
        for (uint n = 0; n < shell->exponent; n++) part *= depth;
        density += part;
    }
    return density;
}

INLINE uint chord_piece(double x)
{
    uint leading_bits = as_ulong(x) >> (52 - PIECE_BITS);
    return min(leading_bits - ((1023 - CHORD_OCTAVES) << PIECE_BITS), (uint)CHORD_PIECES);
}

/* From x's piece of the table. Next to the surface a piece may dip below 0. */
INLINE double whole_chord(double constant_term, double linear, double x)
{
    ulong half_piece = 1UL << (51 - PIECE_BITS);
    double t = x - as_double((as_ulong(x) & -(2 * half_piece)) | half_piece);
    double square = as_double(as_ulong(constant_term) << (64 - SHORT_BITS)),
           cube = as_double(as_ulong(linear) << (64 - SHORT_BITS));
    return fabs(fma(fma(fma(cube, t, square), t, linear), t, constant_term));
}

/* Of a flat profile, times `amount`. The radius divides one power at a time, here and below, since a higher power can
 * leave the range of doubles when the term does not. */
INLINE double flat_density(__global const struct profile *profile, double amount, double radius)
{
    if (!profile->normalised) return amount;
    return radius > 0 ? amount * profile->shells[0].powers[0] / radius / radius / radius : 0;
}

INLINE double point_term(__global const struct profile *profile, const struct contact *contact, double radius,
                         double weight)
{
    if (profile->flat) return flat_density(profile, weight, radius);
    return radius > 0 ? weight * density_at(profile, contact->distance / radius) / radius / radius / radius : 0;
}

/* The integral at weight 1 from the line's closest point to `along`, which lies within the sphere. */
INLINE double term_until(__global const struct profile *profile, const struct contact *contact, double radius,
                         double along)
{
    if (profile->flat) return flat_density(profile, along, radius);
    double per_radius = 1 / radius;
    double column = column_to(profile, contact->impact_squared * per_radius * per_radius, along * per_radius);
    return column * per_radius * per_radius;
}

/* How far a clipped chord reaches before and after the line's closest point. Counting from there, and not from the
 * origin, a distant sphere's chord loses no digits. */
struct chord {
    double before, after;
};

INLINE struct chord chord_of(const struct contact *contact, double from, double to)
{
    return (struct chord){smaller(contact->half_chord, contact->approach - from),
                          smaller(contact->half_chord, to - contact->approach)};
}

/* Of a profile that is not flat, in a sphere of radius 1. */
INLINE double chord_column(__global const struct profile *profile, const struct contact *contact, struct chord chord,
                           double per_radius)
{
    double b2 = contact->impact_squared * per_radius * per_radius, x = fma(b2, 1 - CHORD_OFFSET, CHORD_OFFSET);
    double2 piece = ((__global const double2 *)profile->chords)[chord_piece(x)];
    /* Each side of the closest point is half a whole chord, unless it is clipped. Mostly at most one is, and a GPU's
     * lanes then all take the same single turn of the loop. */
    double shorter = smaller(chord.before, chord.after), longer = larger(chord.before, chord.after);
    uint clipped = (shorter < contact->half_chord) + (longer < contact->half_chord);
    double column = (1 - 0.5 * clipped) * whole_chord(piece.x, piece.y, x);
#pragma unroll 1
    for (uint side = 0; side < clipped; side++)
        column += column_to(profile, b2, (side ? longer : shorter) * per_radius);
    return larger(column, 0);
}

INLINE double flat_term(__global const struct profile *profile, const struct probe *probe,
                        const struct contact *contact, double radius, double weight)
{
    struct chord chord = chord_of(contact, probe->from, probe->to);
    return chord.before + chord.after > 0 ? flat_density(profile, weight * (chord.before + chord.after), radius) : 0;
}

INLINE double ray_term(__global const struct profile *profile, const struct probe *probe, const struct contact *contact,
                       double radius, double weight)
{
    if (profile->flat) return flat_term(profile, probe, contact, radius, weight);
    struct chord chord = chord_of(contact, probe->from, probe->to);
    if (chord.before + chord.after <= 0) return 0;
    double per_radius = 1 / radius;
    return weight * chord_column(profile, contact, chord, per_radius) * per_radius * per_radius;
}
