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

/* In widths: the stretch of the sweep that one Gauss rule covers, and how far that must reach on both sides of an edge.
 * So a short sweep has one window for all its edges, and along a long one the window moves on now and then. */
#define WINDOW_LENGTH 9.0f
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
    float direction;      /* 1 if the velocity rises along the ray, else -1. */
    float blur, per_blur; /* The width in sweeps, and its inverse. */

    /* The window, as offsets; the shares of the chord below and above it; and those at the nodes of its two halves. */
    float start, end, below, above;
    float8 lower_masses, upper_masses;
};

INLINE float total_of(float8 values)
{
    float4 four = values.lo + values.hi;
    return (four.x + four.z) + (four.y + four.w);
}

/* The share of the chord whose velocity lies below an offset. */
INLINE float share_below(const struct scene *scene, const struct line *line, float offset)
{
    float share = share_before(scene, &line->chord, line->direction * offset);
    return line->direction > 0 ? share : 1 - share;
}

/* Its masses are scaled to the window's own share, so that nothing is lost between windows. */
INLINE void move_window(const struct scene *scene, struct line *line, float start)
{
    line->start = max(min(start, fma(-WINDOW_LENGTH, line->blur, 1)), -1.0f);
    line->end = line->start < start ? 1 : min(fma(WINDOW_LENGTH, line->blur, line->start), 1.0f);
    line->below = share_below(scene, line, line->start);
    line->above = 1 - share_below(scene, line, line->end);
    float middle = line->direction * (line->start + line->end) / 2;
    float8 apart = GAUSS_NODES * (line->direction * (line->end - line->start) / 2);
    float8 lower = GAUSS_WEIGHTS * chord_density(scene, &line->chord, middle - apart);
    float8 upper = GAUSS_WEIGHTS * chord_density(scene, &line->chord, middle + apart);
    float scale = max(1 - line->above - line->below, 0.0f) / max(total_of(lower + upper), 0x1p-60f);
    line->lower_masses = lower * scale;
    line->upper_masses = upper * scale;
}

/* The tail at an offset in sweeps. What lies beyond the window counts in full, and the rule takes the rest. */
INLINE float swept_tail(const struct scene *scene, struct line *line, float offset)
{
    if (line->blur == 0) {
        float below = share_below(scene, line, offset);
        return offset < 0 ? below : 1 - below;
    }
    float from = clamp(fma(-WINDOW_REACH, line->blur, offset), -1.0f, 1.0f);
    float to = min(fma(WINDOW_REACH, line->blur, offset), 1.0f);
    if (from < line->start || to > line->end) move_window(scene, line, from);

    float scale = offset < 0 ? line->per_blur : -line->per_blur;
    float lead = ((line->start + line->end) / 2 - offset) * scale, stride = (line->end - line->start) / 2 * scale;
    return (offset < 0 ? line->below : line->above) +
           total_of(fma(line->lower_masses, doppler_beyond(fma(GAUSS_NODES, -stride, lead)),
                        line->upper_masses * doppler_beyond(fma(GAUSS_NODES, stride, lead))));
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
    line->start = line->end = INFINITY;
    line->direction = scene->search->options.hubble > 0 ? 1 : -1;
    /* The broader the line, the less of a mean's shape shows. Only a sharp one shows the steep ends of a flat profile.
     */
    bool shows_ends = blur < 0.1f && shape_of(scene->search, 0).flat;
    int slab_count = blur > 4 ? 4 : blur > 0.75f ? 12 : shows_ends ? MOST_SLABS : 24;
    shape_chord(scene, probe, meeting, term, slab_count, &line->chord);
}

INLINE double listed_value(const struct scene *scene, uint entry, uint row)
{
    return weight_in(scene, AT(const ulong, scene->io, scene->search->channels)[entry], row);
}

/* Sets the centre and the width, as seen along `unit`. */
INLINE void place_line(const struct scene *scene, double3 unit, uint row, struct line *line)
{
    const struct query_options *options = &scene->search->options;
    uint first = options->velocity.first;
    line->centre = options->velocity.count ? listed_value(scene, first, row) : 0;
    if (options->velocity.count == 3)
        line->centre = inner(
            (double3)(line->centre, listed_value(scene, first + 1, row), listed_value(scene, first + 2, row)), unit);
    line->width = options->width.count ? fabs(listed_value(scene, options->width.first, row)) : options->width.number;
}

/* Sets the sweep, and moves the centre with the Hubble flow. */
INLINE void sweep_line(const struct scene *scene, const struct probe *probe, const struct meeting *meeting,
                       struct line *line)
{
    const struct query_options *options = &scene->search->options;
    line->sweep = 0;
    if (options->hubble == 0) return;
    place_chord(scene, probe, meeting, &line->chord);
    line->centre = fma(options->hubble, line->chord.middle, line->centre);
    double sweep = fabs(options->hubble) * line->chord.half_length;
    if (sweep > larger(NEGLIGIBLE_RATIO * line->width, SMALLEST_VELOCITY)) line->sweep = sweep;
}
