/* Reads `grid` and `surfaces`. */
#include "wire/probe_source.h"

#include "base/vector.h"

#include <math.h>

#define LARGEST_RIGHT_COSINE 1e-9
#define LARGEST_PARALLEL_SINE 1e-14 /* What rounding leaves between a step and a multiple of it. */

/* The kernels number pixels and cells in doubles, and take one's share of a sphere as a difference. */
#define MOST_BOXES 1e15
#define LARGEST_SIDE_RATIO 1e8

enum source_key { FIRST, COUNT, ORIGIN, STEPS, SHAPE, DIRECTION, EYE, SAMPLES, OFFSET, SEED };
static const char *const keys[] = {"first",     "count", "origin",  "steps",  "shape",
                                   "direction", "eye",   "samples", "offset", "seed"};

struct source_reading {
    unsigned given;
    size_t steps, sizes;
};

/* Whether a list of a grid's axes has room for another. */
static bool next_axis(struct reader *reader, size_t count)
{
    if (!reader_next_item(reader)) {
        if (!count) reader_fail(reader, "is empty, but a grid has one to three axes");
        return false;
    }
    if (count == 3) reader_fail(reader, "is one too many; a grid has one to three axes");
    return !reader->failed;
}

static struct source_reading read_source(struct reader *reader, unsigned required, unsigned optional,
                                         struct probes *probes)
{
    struct probe_source *source = &probes->source;
    struct source_reading got = {0};
    struct names known = {keys, required | optional | BIT(FIRST) | BIT(COUNT)};
    reader_enter_object(reader);
    for (int key; (key = reader_next_key(reader, known)) >= 0; got.given |= BIT(key)) {
        if (key == FIRST) source->first = reader_unsigned(reader, &any_unsigned);
        if (key == COUNT) probes->count = reader_unsigned(reader, &any_unsigned);
        if (key == ORIGIN) reader_row(reader, &point_row, source->origin);
        if (key == DIRECTION) reader_row(reader, &direction_row, probes->columns[PROBE_VECTOR].shared.reals);
        if (key == EYE) reader_row(reader, &point_row, probes->columns[PROBE_ORIGIN].shared.reals);
        if (key == SAMPLES) source->samples = reader_unsigned(reader, &any_limit);
        if (key == OFFSET) source->offset = reader_number(reader, &any_length);
        if (key == SEED) source->seed = reader_unsigned(reader, &any_unsigned);
        if (key == STEPS || key == SHAPE) reader_enter_list(reader);
        while (key == STEPS && next_axis(reader, got.steps))
            reader_row(reader, &direction_row, source->steps[got.steps++]);
        while (key == SHAPE && next_axis(reader, got.sizes))
            source->shape[got.sizes++] = reader_unsigned(reader, &any_limit);
    }
    if (required & ~got.given)
        reader_fail(reader, "has no %s", names_list((struct names){keys, required & ~got.given}).text);
    probes->takes_the_rest = !(got.given & BIT(COUNT));
    return got;
}

struct angle {
    double cosine, sine; /* Without their signs. */
};

static struct angle angle_between(const double a[3], const double b[3])
{
    struct vector u = unit_along(vector_at(a)), v = unit_along(vector_at(b));
    return (struct angle){fabs(inner(u, v)), length_of(cross(u, v))};
}

static bool stays_in_range(const struct probe_source *grid)
{
    for (size_t i = 0; i < 3; i++) {
        double low = grid->origin[i], high = low;
        for (size_t axis = 0; axis < 3; axis++) {
            double span = (double)(grid->shape[axis] - 1) * grid->steps[axis][i];
            *(span < 0 ? &low : &high) += span;
        }
        if (low < -MAX_MAGNITUDE || high > MAX_MAGNITUDE) return false;
    }
    return true;
}

void grid_read(struct reader *reader, enum query_kind kind, struct probes *probes)
{
    struct probe_source *grid = &probes->source;
    *grid = (struct probe_source){.kind = SOURCE_GRID, .shape = {1, 1, 1}};
    unsigned aims = kind == KIND_RAYS ? BIT(DIRECTION) | BIT(EYE) : 0;
    struct source_reading got = read_source(reader, BIT(ORIGIN) | BIT(STEPS) | BIT(SHAPE), aims, probes);
    grid->from_eye = (got.given & BIT(EYE)) != 0;
    if (aims && __builtin_popcount(got.given & aims) != 1)
        reader_fail(reader, "needs either direction or eye, and not both");
    if (got.steps != got.sizes)
        reader_fail(reader, "has %zu steps, but its shape has %zu sizes; they must be as many", got.steps, got.sizes);
    for (size_t i = 0; i < got.steps; i++)
        for (size_t j = 0; j < i; j++)
            if (angle_between(grid->steps[j], grid->steps[i]).sine <= LARGEST_PARALLEL_SINE)
                reader_fail(reader, "has parallel steps, steps[%zu] and steps[%zu]", j, i);

    uint64_t total = saturated_product(saturated_product(grid->shape[0], grid->shape[1]), grid->shape[2]);
    if (total > INT64_MAX) reader_fail(reader, "has a shape that overflows: more than 2^63-1 points");
    if (!stays_in_range(grid)) reader_fail(reader, "has steps and a shape that lead beyond 1e100");
    reader->failed = reader->failed || !probes_take_stretch(probes, total, reader->err);
}

void surfaces_read(struct reader *reader, struct probes *probes)
{
    probes->source.kind = SOURCE_SURFACES;
    read_source(reader, BIT(SAMPLES), BIT(OFFSET) | BIT(SEED), probes);
}

bool grid_check_sampling(const struct query *query, struct error *err)
{
    const struct probe_source *grid = &query->probes.source;
    if (query->options.sampling != SAMPLING_AREA) return true;
    bool rays = query->options.kind == KIND_RAYS;
    if (grid->kind != SOURCE_GRID || grid->from_eye || vector_is_zero(grid->steps[1]) ||
        vector_is_zero(grid->steps[2]) != rays)
        return fail(err, ERROR_BAD_INPUT, "sampling=area needs a grid with %s",
                    rays ? "two steps and a direction" : "three steps");
    if (query->probes.columns[PROBE_RADIUS].rows)
        return fail(err, ERROR_BAD_INPUT, "sampling=area needs one radius for all %s, not an array",
                    kind_names[query->options.kind]);
    if ((double)grid->shape[0] * (double)grid->shape[1] * (double)grid->shape[2] > MOST_BOXES)
        return fail(err, ERROR_BAD_INPUT, "sampling=area needs a grid.shape of at most 1e15 %s",
                    rays ? "pixels" : "cells");

    const double *axes[] = {grid->steps[0], grid->steps[1],
                            rays ? query->probes.columns[PROBE_VECTOR].shared.reals : grid->steps[2]};
    const char *const names[] = {"steps[0]", "steps[1]", rays ? "direction" : "steps[2]"};
    for (size_t i = 0, j = 1; i < 3; i++, j = (i + 1) % 3) {
        double ratio = length_of(vector_at(axes[i])) / length_of(vector_at(axes[j]));
        if ((!rays || i == 0) && fmax(ratio, 1 / ratio) > LARGEST_SIDE_RATIO)
            return fail(err, ERROR_BAD_INPUT,
                        "sampling=area needs grid.steps whose lengths differ by a factor of at most 1e8");
        double cosine = angle_between(axes[i], axes[j]).cosine;
        if (cosine >= LARGEST_RIGHT_COSINE)
            return fail(err, ERROR_BAD_INPUT,
                        "sampling=area needs right angles, but the cosine between grid.%s and grid.%s is %.3g, not "
                        "under 1e-9",
                        names[MIN(i, j)], names[MAX(i, j)], cosine);
    }
    return true;
}
