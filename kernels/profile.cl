/* What one sphere adds to a sum.
 *
 * A profile is a sum of polynomials in q, the distance from the centre in radii. Along a line that passes the centre at
 * b, q^2 = b^2 + s^2, and the integrals I_n of q^n from 0 to s have a closed form:
 * I_-1 = log((s + q) / b), I_0 = s, and I_n = (s q^n + n b^2 I_(n-2)) / (n + 1).
 * Only clipped chords need it. Whole ones come from a table, within 1e-7 of the chord through the centre. */

INLINE __global const struct profile *profile_of(const struct search *search, __global const uchar *io)
{
    return AT(const struct profile, io, search->profile);
}

/* From the line's closest point to s >= 0, or to the shell's edge if that is first. */
INLINE double shell_integral(__global const struct shell *shell, double b2, double s)
{
    double edge = shell->edge, q2 = fma(s, s, b2), q = edge;
    if (b2 >= edge * edge) return 0;
    if (q2 < edge * edge)
        q = sqrt(q2);
    else
        s = sqrt(edge * edge - b2);
    double before = s > 0 && b2 > 1e-30 ? 0.5 * log((s + q) * (s + q) / b2) : 0, last = s, s_power = s;
    double sum = shell->powers[0] * s;
#pragma unroll
    for (uint n = 1; n <= MAX_DEGREE; n++) {
        if (n > shell->degree) break;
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

/* A macro, since the table may lie in either address space. Next to the surface a piece may dip below 0. */
#define WHOLE_CHORD(table, piece, x)                                                              \
    fabs(fma(fma(fma((table).square_and_cube[piece][1], x, (table).square_and_cube[piece][0]), x, \
                 (table).constant_and_linear[piece][1]),                                          \
             x, (table).constant_and_linear[piece][0]))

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

INLINE double ray_term(__global const struct profile *profile, const struct probe *probe, const struct contact *contact,
                       double radius, double weight)
{
    /* From the closest point, not from the origin, so that a distant sphere's chord loses no digits. */
    double from = larger(-contact->half_chord, probe->from - contact->approach);
    double to = smaller(contact->half_chord, probe->to - contact->approach);
    if (from >= to) return 0;
    if (profile->flat) return flat_density(profile, weight * (to - from), radius);

    double per_radius = 1 / radius, b2 = contact->impact_squared * per_radius * per_radius, column = 0;
    if (from == -contact->half_chord && to == contact->half_chord) {
        double x = fma(b2, 1 - CHORD_OFFSET, CHORD_OFFSET);
        uint piece = chord_piece(x);
        column = WHOLE_CHORD(profile->chords, piece, x);
    } else {
#pragma unroll 1
        for (uint end = 0; end < 2; end++) column += column_to(profile, b2, (end ? to : -from) * per_radius);
    }
    return weight * larger(column, 0) * per_radius * per_radius;
}
