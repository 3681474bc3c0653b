/* What one sphere adds to the sum of a ray or a point. A flat profile has a formula, and the others have the tables of
 * profile.h, which are right to 2e-7 of what a probe through the centre gets. */
#include "kernels/geometry/contact.cl"

/* In radii. Over less, the density at the middle is nearer the truth than a difference of two tails. */
#define THIN_STRETCH 0x1p-10f

struct kernel_shape {
    __global const struct profile *tables;
    bool flat;
    bool normalised; /* Its volume integral is 1 for any radius. Otherwise its density is. */
};

INLINE struct kernel_shape shape_of(const struct search *search, __global const struct profile *tables)
{
    return (struct kernel_shape){tables, search->options.profile <= PROFILE_TOP_HAT,
                                 search->options.profile != PROFILE_UNIFORM};
}

/* Where a value lies in a table of pieces. */
struct piece_place {
    uint offset; /* In bytes, for pieces of 16. */
    float from_middle;
};

/* From x = 1 on, a ray misses. */
INLINE struct piece_place chord_place(float x)
{
    uint bits = min(as_uint(x), as_uint(1.0f)), half_piece = 1 << (22 - PIECE_BITS);
    uint middle = (bits & -(2 * half_piece)) | half_piece, first_middle = as_uint(CHORD_OFFSET) | half_piece;
    return (struct piece_place){(middle >> (19 - PIECE_BITS)) - (first_middle >> (19 - PIECE_BITS)),
                                as_float(bits) - as_float(middle)};
}

/* The last bit of this counts ones, so adding it rounds. A GPU is slower to convert. */
#define WHOLE_BIAS 0x1.8p23f

/* For a value from 0 to 1, in a table of equal pieces. A value between two may go to either. */
INLINE struct piece_place even_place(float value, float pieces)
{
    float biased = fma(value, pieces, -0.5f) + WHOLE_BIAS;
    return (struct piece_place){16 * (as_uint(biased) - as_uint(WHOLE_BIAS)),
                                fma(value, pieces, (WHOLE_BIAS - biased) - 0.5f)};
}

INLINE struct piece_place density_place(float distance_squared)
{
    return even_place(sqrt(distance_squared < TABLES_END ? distance_squared : 1.01f), DENSITY_PIECES);
}

/* Next to the surface a piece may dip below 0. */
INLINE float piece_at(float c0, float c1, float c2, float c3, float t)
{
    return fabs(fma(fma(fma(c3, t, c2), t, c1), t, c0));
}

INLINE float look_up(__global const float *pieces, struct piece_place place)
{
    float4 c = *AT(const float4, (__global const uchar *)pieces, place.offset);
    return piece_at(c.x, c.y, c.z, c.w, place.from_middle);
}

/* The column beyond s, away from the closest point, with the sign of s. `s` lies within the sphere. */
INLINE float signed_tail(__global const struct profile *tables, struct piece_place chord, float s)
{
    struct piece_place row = even_place(min(fabs(s), 0x1.fffp-1f), TAIL_ROWS);
    __global const float4 *cell =
        AT(const float4, (__global const uchar *)tables->tails, 2 * (row.offset * (CHORD_PIECES + 1) + chord.offset));
    float4 c = cell[0], d = cell[1];
    float t = chord.from_middle, y = row.from_middle;
    float tail = fma(fma(d.w, y, fma(fma(d.z, t, d.y), t, d.x)), y, fma(fma(fma(c.w, t, c.z), t, c.y), t, c.x));
    return s < 0 ? -tail : tail;
}

/* Of a flat profile, times `amount`. The radius divides one power at a time, here and below, since a higher power can
 * leave the range of doubles when the term does not. */
INLINE double flat_density(struct kernel_shape shape, double amount, double radius)
{
    if (!shape.normalised) return amount;
    double per_radius = 1 / radius;
    return radius > 0 ? amount * (3 / (4 * M_PI)) * per_radius * per_radius * per_radius : 0;
}

INLINE double point_term(struct kernel_shape shape, const struct contact *contact, double radius, double weight)
{
    if (shape.flat) return flat_density(shape, weight, radius);
    if (radius == 0) return 0;
    double per_radius = 1 / radius;
    float density =
        look_up(shape.tables->densities[0], density_place(contact->impact_squared * per_radius * per_radius));
    return weight * density * per_radius * per_radius * per_radius;
}

/* Between two distances along the ray. They count from its closest point first, so that a distant sphere's chord loses
 * no digits. */
INLINE double ray_term(struct kernel_shape shape, const struct contact *contact, double radius, double from, double to,
                       double weight)
{
    double start = larger(-contact->half_chord, from - contact->approach);
    double end = smaller(contact->half_chord, to - contact->approach);
    if (!(start < end)) return 0;
    if (shape.flat) return flat_density(shape, weight * (end - start), radius);

    double per_radius = 1 / radius;
    float b2 = contact->impact_squared * per_radius * per_radius, s0 = start * per_radius, s1 = end * per_radius;
    double column = (end - start) * per_radius;
    if (column < THIN_STRETCH) {
        column *= look_up(shape.tables->densities[0], density_place(fma((s0 + s1) / 2, (s0 + s1) / 2, b2)));
    } else {
        struct piece_place chord = chord_place(fma(b2, CHORD_SPAN, CHORD_OFFSET));
        float sum = s0 < 0 && s1 >= 0 ? look_up(shape.tables->chords[0], chord) : 0;
        if (start > -contact->half_chord) sum += signed_tail(shape.tables, chord, s0);
        if (end < contact->half_chord) sum -= signed_tail(shape.tables, chord, s1);
        column = max(sum, 0.0f);
    }
    return weight * column * per_radius * per_radius;
}
