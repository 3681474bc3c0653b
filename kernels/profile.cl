/* What one sphere adds to a sum.
 *
 * With q the distance from the centre in radii, both kernels are polynomials in q. Along a line that passes the centre
 * at b, q^2 = b^2 + s^2, and the integrals I_n of q^n from 0 to s have a closed form:
 * I_-1 = log((s + q) / b), I_0 = s, and I_n = (s q^n + n b^2 I_(n-2)) / (n + 1). */

#define CUBIC_SPLINE_NORM (8 / M_PI)
#define WENDLAND_C2_NORM (21 / (2 * M_PI))

struct integrals {
    double of[6];
};

/* I_0 to I_5, from 0 to s >= 0 or to where q reaches `edge`, whichever is first. */
INLINE struct integrals power_integrals(double b2, double s, double edge)
{
    double q2 = fma(s, s, b2), q = edge;
    if (q2 < edge * edge) {
        q = sqrt(q2);
    } else {
        q2 = edge * edge;
        s = sqrt(larger(q2 - b2, 0));
    }
    double b2_log = s > 0 && b2 > 1e-30 ? 0.5 * b2 * log((s + q) * (s + q) / b2) : 0;
    double i1 = 0.5 * fma(s, q, b2_log);
    double i2 = fma(s, q2, 2 * b2 * s) * (1.0 / 3);
    double i3 = fma(s, q2 * q, 3 * b2 * i1) * 0.25;
    double i4 = fma(s, q2 * q2, 4 * b2 * i2) * 0.2;
    double i5 = fma(s, q2 * q2 * q, 5 * b2 * i3) * (1.0 / 6);
    return (struct integrals){{s, i1, i2, i3, i4, i5}};
}

/* Of (edge - q)^3. The cubic spline is 2 (1 - q)^3, less 8 (1/2 - q)^3 where that is positive. */
INLINE double cube_integral(double b2, double s, double edge)
{
    struct integrals i = power_integrals(b2, s, edge);
    return edge * (edge * (edge * i.of[0] - 3 * i.of[1]) + 3 * i.of[2]) - i.of[3];
}

/* The kernel's integral from the line's closest point to s, on either side. */
INLINE double column_to(uint shape, double b2, double s)
{
    double reach = fabs(s), column;
    if (shape == PROFILE_WENDLAND_C2) {
        struct integrals i = power_integrals(b2, reach, 1);
        column = WENDLAND_C2_NORM * (i.of[0] - 10 * i.of[2] + 20 * i.of[3] - 15 * i.of[4] + 4 * i.of[5]);
    } else {
        column = CUBIC_SPLINE_NORM * (2 * cube_integral(b2, reach, 1) - 8 * cube_integral(b2, reach, 0.5));
    }
    return s < 0 ? -column : column;
}

INLINE double density_at(uint shape, double q)
{
    double outer = larger(1 - q, 0), core = larger(0.5 - q, 0);
    if (shape == PROFILE_WENDLAND_C2) return WENDLAND_C2_NORM * outer * outer * outer * outer * (1 + 4 * q);
    return CUBIC_SPLINE_NORM * (2 * outer * outer * outer - 8 * core * core * core);
}

/* The weight is divided by one radius at a time, since a power of the radius can underflow when the term does not. */
INLINE double point_term(uint shape, const struct contact *contact, double radius, double weight)
{
    if (shape == PROFILE_UNIFORM) return weight;
    return radius > 0 ? weight * density_at(shape, contact->distance / radius) / radius / radius / radius : 0;
}

INLINE double ray_term(uint shape, const struct probe *probe, const struct contact *contact, double radius,
                       double weight)
{
    /* From the closest point, not from the origin, so that a distant sphere's chord loses no digits. */
    double from = larger(-contact->half_chord, probe->from - contact->approach);
    double to = smaller(contact->half_chord, probe->to - contact->approach);
    if (from >= to) return 0;
    if (shape == PROFILE_UNIFORM) return weight * (to - from);

    double per_radius = 1 / radius, b2 = contact->impact_squared * per_radius * per_radius;
    double after = column_to(shape, b2, to * per_radius);
    double before = from == -to ? -after : column_to(shape, b2, from * per_radius);
    return weight * larger(after - before, 0) * per_radius * per_radius;
}

/* The term at weight 1 from the line's closest point to `along`, which lies within the chord. */
INLINE double term_until(uint shape, const struct contact *contact, double radius, double along)
{
    if (shape == PROFILE_UNIFORM) return along;
    double per_radius = 1 / radius, b2 = contact->impact_squared * per_radius * per_radius;
    return column_to(shape, b2, along * per_radius) * per_radius * per_radius;
}
