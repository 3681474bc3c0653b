/* How a hit's term is spread along its chord, in single precision. A place on the chord runs from -1, where the ray's
 * range first meets the sphere, to 1, where it last does. The term counts as 1. */
#include "kernels/walk/meet.cl"

/* A mean's spread is known from its terms in equal slabs. */
#define MOST_SLABS 64

/* A smaller column than this, in a sphere of radius 1, drowns in the errors of the tables, and counts as even. */
#define FAINTEST_COLUMN 0x1p-15f

struct chord {
    double middle, half_length; /* As distances along the ray. */
    enum { EVEN, TABULATED, IN_SLABS } form;

    /* If tabulated. Lengths are in radii, and `lead` counts from the ray's closest point to the chord's middle. */
    struct piece_place piece;
    float impact_squared, lead, reach;
    float whole, before, per_column; /* The columns of the whole line and before the chord, and 1 over its own. */

    int slab_count;
    float *slabs; /* The share before each face. As part of this struct, they would keep it out of a GPU's registers. */
};

/* Sets the middle and the length. They count from the closest point first, as in ray_term. */
INLINE void place_chord(const struct scene *scene, const struct probe *probe, const struct meeting *meeting,
                        struct chord *chord)
{
    double closest = meeting->contact.approach, half_chord = meeting->contact.half_chord;
    if (MEANS && meeting->is_mean) {
        const struct footprint *footprint = &meeting->footprint;
        double2 gap = fmax(fmax(-footprint->centre.xy, footprint->centre.xy - 1), 0) * footprint->scale.xy;
        double side = boxes_of(scene->search, scene->io)->sides[2];
        closest = footprint->centre.z * side;
        half_chord = side / footprint->scale.z * sqrt(larger(1 - gap.x * gap.x - gap.y * gap.y, 0));
    }
    double start = larger(-half_chord, probe->from - closest), end = smaller(half_chord, probe->to - closest);
    chord->middle = closest + (start + end) / 2;
    chord->half_length = larger(end - start, 0) / 2;
    chord->lead = (start + end) / 2 / meeting->radius;
}

/* Of the whole line, up to `s` radii from its closest point. */
INLINE float column_before(const struct scene *scene, const struct chord *chord, float s)
{
    float tail = fma(s, s, chord->impact_squared) < 1 ? signed_tail(scene->profile, chord->piece, s) : 0;
    return (s < 0 ? 0 : chord->whole) - tail;
}

/* Readies a placed chord for the two functions below. `term` is the hit's, for a weight of 1. */
INLINE void shape_chord(const struct scene *scene, const struct probe *probe, const struct meeting *meeting,
                        double term, int slab_count, struct chord *chord)
{
    chord->form = EVEN;
    if (MEANS && meeting->is_mean) {
        chord->form = IN_SLABS;
        chord->slab_count = slab_count;
        chord->slabs[0] = 0;
        chord->slabs[slab_count] = 1;
#pragma unroll 1
        for (int face = 1; face < slab_count; face++) {
            double distance = fma(face * (2.0 / slab_count) - 1, chord->half_length, chord->middle);
            float share = term_of(scene, meeting, probe->from, distance, 1) / term;
            chord->slabs[face] = clamp(share, chord->slabs[face - 1], 1.0f);
        }
    } else if (!shape_of(scene->search, 0).flat) {
        double per_radius = 1 / meeting->radius;
        chord->impact_squared = meeting->contact.impact_squared * per_radius * per_radius;
        chord->reach = chord->half_length * per_radius;
        chord->piece = chord_place(fma(chord->impact_squared, CHORD_SPAN, CHORD_OFFSET));
        chord->whole = look_up(scene->profile->chords[0], chord->piece);
        chord->before = column_before(scene, chord, chord->lead - chord->reach);
        float column = column_before(scene, chord, chord->lead + chord->reach) - chord->before;
        chord->per_column = 1 / column;
        if (column > FAINTEST_COLUMN) chord->form = TABULATED;
    }
}

/* Within a slab, the density is linear. `t` runs from 0 to 1 across it. */
struct slab {
    float before, share, rise, t;
};

INLINE struct slab slab_at(const struct chord *chord, float place)
{
    const float *faces = chord->slabs;
    float scaled = (place + 1) * (0.5f * chord->slab_count);
    int last = chord->slab_count - 1;
    int i = clamp((int)scaled, 0, last), low = max(i - 1, 0), high = min(i + 1, last);
    float share = faces[i + 1] - faces[i];
    float rise = ((faces[high + 1] - faces[high]) - (faces[low + 1] - faces[low])) * (high - low == 2 ? 0.5f : 1);
    return (struct slab){faces[i], share, clamp(rise, -2 * share, 2 * share), scaled - i};
}

INLINE float share_before(const struct scene *scene, const struct chord *chord, float place)
{
    if (fabs(place) >= 1) return place > 0;
    if (MEANS && chord->form == IN_SLABS) {
        struct slab slab = slab_at(chord, place);
        return fma(fma(slab.rise / 2, slab.t - 1, slab.share), slab.t, slab.before);
    }
    if (chord->form == EVEN) return fma(0.5f, place, 0.5f);
    return (column_before(scene, chord, fma(place, chord->reach, chord->lead)) - chord->before) * chord->per_column;
}

#define EACH_OF_EIGHT(function, v)                                                                           \
    (float8)(function(v.s0), function(v.s1), function(v.s2), function(v.s3), function(v.s4), function(v.s5), \
             function(v.s6), function(v.s7))

INLINE float slab_density(const struct chord *chord, float place)
{
    struct slab slab = slab_at(chord, place);
    return fma(slab.rise, slab.t - 0.5f, slab.share);
}

/* In proportion to the slope of share_before. */
INLINE float8 chord_density(const struct scene *scene, const struct chord *chord, float8 places)
{
#define IN_SLAB(place) slab_density(chord, place)
    if (MEANS && chord->form == IN_SLABS) return EACH_OF_EIGHT(IN_SLAB, places);
    if (chord->form == EVEN) return 1;
    float8 s = fma(places, chord->reach, chord->lead), squared = fma(s, s, chord->impact_squared);
    float8 distances = native_sqrt(squared < 1 ? squared : 1.01f);
#define IN_TABLE(distance) look_up(scene->profile->densities[0], even_place(distance, DENSITY_PIECES))
    return EACH_OF_EIGHT(IN_TABLE, distances);
#undef IN_SLAB
#undef IN_TABLE
}
