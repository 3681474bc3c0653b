/* Spreads the terms of a ray's hits over bins of velocity. Every walker, and every slice of a bundle, has a row of
 * sums for each of its rays. */
#define SUMS 1
#define SPREADS 1
#define COSTLY_HITS 1
#include "kernels/collect/deposit.cl"
#include "kernels/collect/line.cl"

/* How far a line is followed, in widths. Less than 2e-8 of it lies beyond the first. Where the wings can wrap around
 * and meet, the second keeps each bin within the first right to 1e-3 of its own share. */
#define LINE_REACH 4
#define WRAPPED_LINE_REACH 4.8

/* In widths. In a narrower bin, the density at the middle is nearer the truth than a difference of two tails. */
#define NARROW_BIN 0x1p-8f

/* An offset of this many units is as good as infinite. */
#define FAR_OFFSET 0x1p38f

/* A wrapped sweep is cut to about so many spans: see wrap_line. */
#define MOST_SPANS_SWEPT 8

/* What eight edges cost, in steps of a walk; and the slabs of a mean. */
#define STEPS_PER_EIGHT(swept) ((swept) ? 16 : 2)
#define STEPS_FOR_SLABS 32

/* The bins. Equal ones have the edges that NumPy's linspace gives. */
struct velocity_axis {
    double low, high, step, per_step;
    __global const double *edges; /* NULL if they are equal. */
    uint bins;
};

INLINE double edge_at(const struct velocity_axis *axis, uint index)
{
    if (axis->edges) return axis->edges[index];
    return index == axis->bins ? axis->high : index * axis->step + axis->low;
}

/* Where a line's centre lies, as two velocities that are never added, since a small shift would be lost. */
struct centre {
    double base, shift;
};

INLINE double from_centre(struct centre centre, double velocity)
{
    return (velocity - centre.base) - centre.shift;
}

/* Of equal bins, the edge that is nearest to `offset` from the centre, among those from `first` to `last`. */
INLINE uint nearest_edge(const struct velocity_axis *axis, struct centre centre, double offset, uint first, uint last)
{
    return smaller(larger(fma(offset - from_centre(centre, axis->low), axis->per_step, 0.5), first), last);
}

/* The last bin that begins at or before `offset` from the centre, or else the first. */
INLINE uint bin_at(const struct velocity_axis *axis, struct centre centre, double offset)
{
    uint low = 0, high = axis->bins;
    if (!axis->edges) {
        uint nearest = nearest_edge(axis, centre, offset, 0, high - 1);
        return nearest - (nearest > 0 && from_centre(centre, edge_at(axis, nearest)) > offset);
    }
    while (high - low > 1) {
        uint middle = low + (high - low) / 2;
        if (from_centre(centre, axis->edges[middle]) <= offset)
            low = middle;
        else
            high = middle;
    }
    return low;
}

INLINE float offset_of(double velocity, const struct line *line)
{
    return clamp((float)(velocity * line->per_unit), -FAR_OFFSET, FAR_OFFSET);
}

/* Adds the line, moved to `centre`, to the bins from `first` to `last`. Eight edges are taken at a time, each with the
 * bin that it ends. */
INLINE void add_line(const struct scene *scene, const struct velocity_axis *axis, struct line *line,
                     struct centre centre, uint first, uint last, const struct deposit *deposit)
{
    /* Equal bins count from the edge that is nearest the centre, so that every offset keeps its digits. */
    uint anchor = nearest_edge(axis, centre, 0, first, last + 1);
    float anchor_offset = offset_of(from_centre(centre, edge_at(axis, anchor)), line);
    float step = min((float)(axis->step * line->per_unit), 4 * FAR_OFFSET), last_offset = 0, last_tail = 0;
#pragma unroll 1
    for (uint edge = first; edge <= last + 1; edge += 8) {
        uint count = min(last + 2 - edge, 8u);
        float8 offsets = fma(convert_float8(LANES) + (int)(edge - anchor), step, anchor_offset);
        float8 sizes = step;
        if (axis->edges) {
            uint8 indices = min(edge + LANES, (uint8)(last + 1));
#define OFFSET(index) offset_of(from_centre(centre, axis->edges[index]), line)
#define SIZE(index) offset_of(axis->edges[index] - axis->edges[index - (index > 0)], line)
            offsets = EACH_OF_EIGHT(OFFSET, indices);
            sizes = EACH_OF_EIGHT(SIZE, indices);
#undef OFFSET
#undef SIZE
        }
        float8 tails = line_tails(scene, line, offsets, count);
        tails = offsets < 0 ? tails : -tails;
        float8 lower_offsets = (float8)(last_offset, offsets.s012, offsets.s3456);
        float8 shares = tails - (float8)(last_tail, tails.s012, tails.s3456);
        shares = (lower_offsets < 0) & (offsets >= 0) ? shares + 1 : shares;
        shares = shares > 0 ? shares : 0;
        if (line->sweep == 0 && (axis->edges || step < NARROW_BIN))
            shares = sizes < NARROW_BIN ? sizes * doppler_density(fma(sizes, -0.5f, offsets)) : shares;
        last_offset = offsets.s7;
        last_tail = tails.s7;
        bool begins = edge == first; /* That edge ends no bin of the line's. */
        add_shares(scene, deposit, edge - !begins, count - begins, begins ? shares.s12345677 : shares);
    }
}

/* Adds a share of the term evenly to the whole span. */
INLINE void add_evenly(const struct scene *scene, const struct velocity_axis *axis, double share,
                       const struct deposit *deposit)
{
    double per_velocity = share / (axis->high - axis->low);
#pragma unroll 1
    for (uint bin = 0; bin < axis->bins; bin += 8) {
        uint8 bins = min(bin + LANES, (uint8)(axis->bins - 1));
#define SHARE(index) (float)((edge_at(axis, index + 1) - edge_at(axis, index)) * per_velocity)
        add_shares(scene, deposit, bin, min(axis->bins - bin, 8u), EACH_OF_EIGHT(SHARE, bins));
#undef SHARE
    }
}

/* From 0 to `span`, also where the value has no digits left for that. */
INLINE double modulo(double value, double span)
{
    return smaller(larger(fma(-floor(value / span), span, value), 0), span);
}

/* Brings the centre into the span, and bounds the laps that the line takes. Returns the share that is left to the line;
 * the rest is even.
 *
 * A Gaussian that is as wide as the span is even to 1e-4. A long sweep is even but for the steps at its two ends, which
 * fall as 1 over its length. So one that is shorter by whole spans stands for it, with as much smaller a share. */
INLINE double wrap_line(const struct velocity_axis *axis, struct line *line)
{
    double span = axis->high - axis->low, sweep = line->sweep;
    if (line->width >= span) return 0;
    if (line->centre < axis->low || line->centre >= axis->high)
        line->centre = axis->low + modulo(line->centre - axis->low, span);
    if (sweep == 0 || sweep <= (MOST_SPANS_SWEPT + 1) * span) return 1;
    line->sweep = MOST_SPANS_SWEPT * span + modulo(sweep, span);
    return line->sweep / sweep;
}

/* Returns the steps that it took. Only a line with a sweep needs the probe and the meeting. */
INLINE uint spread_line(const struct scene *scene, const struct probe *probe, const struct meeting *meeting,
                        struct line *line, struct deposit deposit)
{
    const struct query_options *options = &scene->search->options;
    double term = deposit.term, span = options->span[1] - options->span[0];
    uint bins = options->bins, steps = 0, channels = channel_count(scene->search);
    struct velocity_axis axis = {options->span[0], options->span[1], span / bins, bins / span, 0, bins};
    if (options->has_edges) axis.edges = AT(const double, scene->io, scene->search->edges);

    double share = options->wrap ? wrap_line(&axis, line) : 1;
    if (share < 1) {
        add_evenly(scene, &axis, 1 - share, &deposit);
        steps += bins / 4;
        if (share == 0) return steps * channels;
        deposit.term *= share;
    }

    double reach = fma(options->wrap && line->sweep == 0 ? WRAPPED_LINE_REACH : LINE_REACH, line->width, line->sweep);
    double below = line->centre - axis.low, above = axis.high - line->centre;
    int first_lap = options->wrap && reach > below ? -1 - (int)((reach - below) / span) : 0;
    int last_lap = options->wrap && reach >= above ? 1 + (int)((reach - above) / span) : 0;
    bool is_shaped = false;
#pragma unroll 1
    for (int lap = first_lap; lap <= last_lap; lap++) {
        /* What leaves at one end comes in at the other at the very same offset. */
        struct centre centre = {line->centre, 0};
        if (lap < 0) centre = (struct centre){axis.high, below - (lap + 1) * span};
        if (lap > 0) centre = (struct centre){axis.low, -above - (lap - 1) * span};
        double to_low = from_centre(centre, axis.low), to_high = from_centre(centre, axis.high);
        if (!(to_low <= reach && to_high > -reach)) continue;
        uint first = bin_at(&axis, centre, -reach), last = bin_at(&axis, centre, reach);
        if (first == last && to_low <= -reach && to_high > reach) {
            add_shares(scene, &deposit, first, 1, 1.0f);
            continue;
        }
        if (!is_shaped) {
            shape_line(scene, probe, meeting, term, line);
            steps += MEANS && line->sweep > 0 && meeting->is_mean ? STEPS_FOR_SLABS : 0;
            is_shaped = true;
        }
        add_line(scene, &axis, line, centre, first, last, &deposit);
        steps += (last + 9 - first) / 8 * (STEPS_PER_EIGHT(line->sweep > 0) + channels - 1);
    }
    return steps;
}

INLINE uint add_hit(const struct scene *scene, const struct probe *probe, const struct meeting *meeting, uint row,
                    __global double *sums)
{
    double term = term_of(scene, meeting, probe->from, probe->to, 1);
    if (term == 0) return 0;
    float slabs[MEANS ? MOST_SLABS + 1 : 1];
    struct line line;
    line.chord.slabs = slabs;
    place_line(scene, probe->unit, row, &line);
    sweep_line(scene, probe, meeting, &line);
    return spread_line(scene, probe, meeting, &line,
                       (struct deposit){sums, term, weight_in(scene, scene->search->weights, row), row});
}

struct collector {
    uint unused;
};

INLINE bool needs_rows(const struct search *search)
{
    return true;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    take_slice(scene, walker, slice);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    uint row = scene->rows[place];
    struct meeting meeting;
    if (!finds_hit(scene, walker, place, row, &meeting)) return;
    walker->count++;
    walker->steps +=
        add_hit(scene, &walker->probe, &meeting, row, scene->sums + (ulong)walker->index * scene->search->width);
}

/* For bundles. */
INLINE uint collect_pair(const struct scene *scene, const struct probe *probe, const struct meeting *meeting, uint row,
                         struct window window)
{
    return add_hit(scene, probe, meeting, row, window.sums);
}

/* A line without a sweep, as all the rays of a bundle see it. */
struct shared_line {
    double centre, width, first_weight;
    uint row;
};

INLINE struct shared_line share_line(const struct scene *scene, double3 unit, uint row)
{
    struct line line;
    place_line(scene, unit, row, &line);
    return (struct shared_line){line.centre, line.width, weight_in(scene, scene->search->weights, row), row};
}

/* The receivers' terms count in `unit`. Returns the steps that it took. Every item must call. */
INLINE uint collect_line(const struct scene *scene, struct shared_line shared, double unit,
                         __local const struct receiver *receivers, uint count)
{
    struct line line = {shared.centre, shared.width};
    struct deposit deposit = {scene->sums, unit, shared.first_weight, shared.row, true, receivers, count};
    return spread_line(scene, 0, 0, &line, deposit) * (ON_CPU ? 1 + count / 8 : 1);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
