/* What one sphere adds to a sum.
 *
 * A profile is a sum of polynomials in q, the distance from the centre in radii. Along a line that passes the centre at
 * b, q^2 = b^2 + s^2, and the integrals I_n of q^n from 0 to s have a closed form:
 * I_-1 = log((s + q) / b), I_0 = s, and I_n = (s q^n + n b^2 I_(n-2)) / (n + 1).
 * Only clipped chords need it. Whole ones come from a table, within 2e-7 of the chord through the centre. */

INLINE __global const struct profile *profile_of(const struct search *search, __global const uchar *io)
{
    return AT(const struct profile, io, search->profile);
}

/* For two ordinary positive numbers, to 1e-13. Their bits give the nearest power of two, and what is left is a short
 * series for atanh. A division and the built-in logarithm take three times as long. */
INLINE double half_log_of_ratio(double numerator, double denominator)
{
    long octaves = (as_long(numerator) - as_long(denominator) + (1L << 51)) >> 52;
    denominator = as_double(as_long(denominator) + (octaves << 52));
    double t = (numerator - denominator) / (numerator + denominator), series = 0;
#pragma unroll
    for (int n = 15; n > 0; n -= 2) series = fma(series, t * t, 1.0 / n);
    return fma((double)(int)octaves, M_LN2 / 2, t * series);
}

/* From the line's closest point to s >= 0, or to the shell's edge if that is first. */
INLINE double shell_integral(__global const struct shell *shell, double b2, double s)
{
    uint degree = shell->degree;
    double edge = shell->edge, q2 = fma(s, s, b2), q = edge;
    if (b2 >= edge * edge) return 0;
    if (q2 < edge * edge)
        q = sqrt(q2);
    else
        s = sqrt(edge * edge - b2);
    double before = b2 > 1e-30 ? half_log_of_ratio((s + q) * (s + q), b2) : 0, last = s, s_power = s;
    double sum = shell->powers[0] * s;
#pragma unroll
    for (uint n = 1; n <= MAX_DEGREE; n++) {
        if ((n == 4 || n == 6) && n > degree) break; /* Few branches, so that the loads need not wait for each other. */
        s_power *= q;
        double next = fma(n * b2, before, s_power) * (1.0 / (n + 1));
        sum = fma(shell->powers[n], next, sum);
        before = last;
        last = next;
    }
    return sum;
}

/* The integral from the line's closest point to s, on either side. */
INLINE double column_to(__global const struct profile *profile, double b2, double s)
{
    double column = 0;
#pragma unroll 1
    for (uint i = 0; i < profile->shell_count; i++) column += shell_integral(&profile->shells[i], b2, fabs(s));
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

INLINE double ray_term(__global const struct profile *profile, const struct probe *probe, const struct contact *contact,
                       double radius, double weight)
{
    struct chord chord = chord_of(contact, probe->from, probe->to);
    if (chord.before + chord.after <= 0) return 0;
    if (profile->flat) return flat_density(profile, weight * (chord.before + chord.after), radius);
    double per_radius = 1 / radius;
    return weight * chord_column(profile, contact, chord, per_radius) * per_radius * per_radius;
}
