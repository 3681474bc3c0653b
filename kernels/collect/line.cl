/* A hit's line: how its term is spread over velocity. That is a Gaussian, which the Hubble flow sweeps along the chord.
 *
 * A line is asked for its tails, the shares beyond the edges of bins on the side away from its centre. A bin's share is
 * the difference of two, so the shares add up to the whole, and those in the wings keep their digits. */
#include "kernels/geometry/doppler.cl"
#include "kernels/walk/chord.cl"

/* Of the sweep and the width, one that is so much smaller than the other is left out. */
#define NEGLIGIBLE_RATIO 0x1p-13

/* Velocities below this count as it, so that their inverse is finite. */
#define SMALLEST_VELOCITY 1e-300

/* Up to this sweep, in widths, one Gauss rule over the chord serves all edges. Beyond, each edge has it over a window
 * that reaches so many widths to either side. */
#define WIDEST_FIXED_RULE 4.5f
#define WINDOW_REACH 3.0f

/* Half of Gauss and Legendre's rule of 16 nodes. */
#define GAUSS_NODES                                                                                             \
    (float8)(0.0950125098f, 0.281603551f, 0.458016778f, 0.617876244f, 0.755404408f, 0.865631202f, 0.944575023f, \
             0.989400935f)
#define GAUSS_WEIGHTS                                                                                           \
    (float8)(0.18945061f, 0.182603415f, 0.169156519f, 0.149595989f, 0.124628971f, 0.0951585117f, 0.0622535239f, \
             0.0271524594f)

struct line {
    double centre, width;
    double sweep;    /* From the centre to the velocity at either end of the chord, or 0. */
    double per_unit; /* An offset from the centre counts in sweeps, or without one in widths. */

    /* With a sweep. */
    struct chord chord;
    float direction;                    /* 1 if the velocity rises along the ray, else -1. */
    float blur, per_blur;               /* The width in sweeps, and its inverse. */
    bool has_fixed_rule;                /* And its masses are known. */
    float8 masses_before, masses_after; /* At the nodes on either side of the rule's middle, in the ray's order. */
};

INLINE float total_of(float8 values)
{
    float4 four = values.lo + values.hi;
    return (four.x + four.z) + (four.y + four.w);
}

/* The tail at an offset in sweeps. What lies beyond the window counts in full, and the rule takes the rest. */
INLINE float swept_tail(const struct scene *scene, struct line *line, float offset)
{
    /* Places on the chord are mirrored by `side`, so that the tail lies below the edge. */
    float side = offset < 0 ? line->direction : -line->direction, edge = -fabs(offset);
    float start = -1, end = 1, tail = 0;
    bool is_fixed = line->blur * WIDEST_FIXED_RULE >= 1;
    if (!is_fixed) {
        start = max(fma(-WINDOW_REACH, line->blur, edge), -1.0f);
        end = fma(WINDOW_REACH, line->blur, max(edge, -1.0f));
        tail = share_before(scene, &line->chord, side * start);
        if (side < 0) tail = 1 - tail;
        if (line->blur == 0) return tail;
    }
    float middle = (start + end) / 2, half_length = (end - start) / 2;
    if (!line->has_fixed_rule) {
        float8 apart = GAUSS_NODES * half_length, weights = GAUSS_WEIGHTS * half_length;
        line->masses_before = weights * chord_density(scene, &line->chord, side * middle - apart);
        line->masses_after = weights * chord_density(scene, &line->chord, side * middle + apart);
        if (is_fixed) {
            float scale = 1 / max(total_of(line->masses_before + line->masses_after), FAINTEST_COLUMN);
            line->masses_before *= scale;
            line->masses_after *= scale;
        }
        line->has_fixed_rule = is_fixed;
    }
    float lead = (middle - edge) * line->per_blur, stride = side * half_length * line->per_blur;
    return tail + total_of(fma(line->masses_before, doppler_beyond(fma(GAUSS_NODES, -stride, lead)),
                               line->masses_after * doppler_beyond(fma(GAUSS_NODES, stride, lead))));
}

/* The tails at the first `count` of eight offsets. */
INLINE float8 line_tails(const struct scene *scene, struct line *line, float8 offsets, uint count)
{
    if (line->sweep == 0) return doppler_tail(offsets);
    float each[8];
    vstore8(offsets, 0, each);
#pragma unroll 1
    for (uint i = 0; i < count; i++) each[i] = swept_tail(scene, line, each[i]);
    return vload8(0, each);
}

/* Readies a line for line_tails, once its width and sweep are final. */
INLINE void shape_line(const struct scene *scene, const struct probe *probe, const struct meeting *meeting, double term,
                       struct line *line)
{
    line->per_unit = 1 / larger(line->sweep > 0 ? line->sweep : line->width, SMALLEST_VELOCITY);
    if (line->sweep == 0) return;
    float blur = line->width * line->per_unit;
    line->blur = blur < (float)NEGLIGIBLE_RATIO ? 0 : blur;
    line->per_blur = 1 / blur;
    line->has_fixed_rule = false;
    line->direction = scene->search->options.hubble > 0 ? 1 : -1;
    shape_chord(scene, probe, meeting, term, &line->chord);
}

INLINE double listed_value(const struct scene *scene, uint entry, uint row)
{
    return weight_in(scene, AT(const ulong, scene->io, scene->search->channels)[entry], row);
}

/* Sets the centre, the width and the sweep. */
INLINE void place_line(const struct scene *scene, const struct probe *probe, const struct meeting *meeting, uint row,
                       struct line *line)
{
    const struct query_options *options = &scene->search->options;
    uint first = options->velocity.first;
    line->centre = options->velocity.count ? listed_value(scene, first, row) : 0;
    if (options->velocity.count == 3)
        line->centre =
            inner((double3)(line->centre, listed_value(scene, first + 1, row), listed_value(scene, first + 2, row)),
                  probe->unit);
    line->width = options->width.count ? fabs(listed_value(scene, options->width.first, row)) : options->width.number;
    line->sweep = 0;
    if (options->hubble == 0) return;
    place_chord(scene, probe, meeting, &line->chord);
    line->centre = fma(options->hubble, line->chord.middle, line->centre);
    double sweep = fabs(options->hubble) * line->chord.half_length;
    if (sweep > larger(NEGLIGIBLE_RATIO * line->width, SMALLEST_VELOCITY)) line->sweep = sweep;
}
