/* All tables come from the density by Gauss's rule with two points, on steps so short that its error is out of sight.
 */
#include "device/search/profile_tables.h"

#include "base/common.h"

#include <math.h>

#define GAUSS_NODE 0.28867513459481288 /* On either side of a step's middle, in steps. */
#define SPREAD_STEPS 30

/* A row of the tails is fitted at its middle and this far on either side, which are Chebyshev's points. */
#define ROW_NODE 0.4330127018922193

/* The density is norm times the sum over the shells of cubic(q) (edge - q)^exponent. */
static const struct definition {
    double norm;
    u32 exponent;
    struct shell {
        double edge, cubic[4];
    } shells[3]; /* Outermost first. */
} definitions[NUM_PROFILES] = {
    [PROFILE_UNIFORM] = {3 / (4 * M_PI), 0, {{1, {1}}}},
    [PROFILE_TOP_HAT] = {3 / (4 * M_PI), 0, {{1, {1}}}},
    [PROFILE_CUBIC_SPLINE] = {8 / M_PI, 3, {{1, {2}}, {1.0 / 2, {-8}}}},
    [PROFILE_QUARTIC_SPLINE] = {15625 / (512 * M_PI), 4, {{1, {1}}, {3.0 / 5, {-5}}, {1.0 / 5, {10}}}},
    [PROFILE_QUINTIC_SPLINE] = {2187 / (40 * M_PI), 5, {{1, {1}}, {2.0 / 3, {-6}}, {1.0 / 3, {15}}}},
    [PROFILE_WENDLAND_C2] = {21 / (2 * M_PI), 4, {{1, {1, 4}}}},
    [PROFILE_WENDLAND_C4] = {495 / (32 * M_PI), 6, {{1, {1, 6, 35.0 / 3}}}},
    [PROFILE_WENDLAND_C6] = {1365 / (64 * M_PI), 8, {{1, {1, 8, 25, 32}}}},
};

static double density_at(const struct definition *definition, double q)
{
    double density = 0;
    for (size_t i = 0; i < COUNT_OF(definition->shells) && q < definition->shells[i].edge; i++) {
        const struct shell *shell = &definition->shells[i];
        double part = ((shell->cubic[3] * q + shell->cubic[2]) * q + shell->cubic[1]) * q + shell->cubic[0];
        for (u32 n = 0; n < definition->exponent; n++) part *= shell->edge - q;
        density += part;
    }
    return definition->norm * density;
}

bool profile_is_flat(enum query_profile name)
{
    return definitions[name].exponent == 0;
}

double profile_spread(enum query_profile name)
{
    double moment = 0;
    for (size_t i = 0; i < SPREAD_STEPS; i++) {
        double q = ((double)i + 0.5) / SPREAD_STEPS;
        moment += q * q * q * q * density_at(&definitions[name], q);
    }
    return sqrt(4 * M_PI / 3 * moment / SPREAD_STEPS);
}

/* Where a piece is sampled, in its widths from its middle. With the ends among them, pieces join. */
static const double piece_nodes[4] = {-0.5, -0.25, 0.25, 0.5};

/* The cubic through the values at the nodes of a piece, lowest power first. */
static void fit_cubic(const double values[4], double width, double cubic[4])
{
    double outer_mean = (values[3] + values[0]) / 2, inner_mean = (values[2] + values[1]) / 2;
    double outer_slope = values[3] - values[0], inner_slope = 2 * (values[2] - values[1]);
    cubic[0] = (4 * inner_mean - outer_mean) / 3;
    cubic[1] = (4 * inner_slope - outer_slope) / 3 / width;
    cubic[2] = (outer_mean - inner_mean) * 16 / 3 / (width * width);
    cubic[3] = (outer_slope - inner_slope) * 16 / 3 / (width * width * width);
}

static void store(const double *values, size_t count, float *into)
{
    for (size_t i = 0; i < count; i++) into[i] = (float)values[i];
}

static void tabulate_densities(const struct definition *definition, struct profile *profile)
{
    for (size_t piece = 0; piece < DENSITY_PIECES; piece++) {
        double values[4], cubic[4];
        for (size_t i = 0; i < 4; i++)
            values[i] = density_at(definition, ((double)piece + 0.5 + piece_nodes[i]) / DENSITY_PIECES);
        fit_cubic(values, 1, cubic);
        store(cubic, 4, profile->densities[piece]);
    }
}

/* A line that is followed inward from the surface, and the column that it has passed. */
struct line {
    double impact_squared, at, column;
};

static double column_beyond(const struct definition *definition, struct line *line, double s)
{
    double length = line->at - s, middle = (line->at + s) / 2;
    for (int side = -1; side <= 1; side += 2) {
        double along = middle + side * GAUSS_NODE * length;
        line->column += length / 2 * density_at(definition, sqrt(line->impact_squared + along * along));
    }
    line->at = s;
    return line->column;
}

static void tabulate_chords(const struct definition *definition, int piece, struct profile *profile)
{
    double width = ldexp(CHORD_OFFSET, (piece >> PIECE_BITS) - PIECE_BITS);
    double middle = width * ((1 << PIECE_BITS) + piece % (1 << PIECE_BITS) + 0.5), values[4], cubic[4];
    struct line lines[4];
    for (size_t i = 0; i < 4; i++)
        lines[i] = (struct line){(middle + width * piece_nodes[i] - CHORD_OFFSET) / CHORD_SPAN, 1, 0};

    for (size_t row = TAIL_ROWS; row-- > 0;) {
        double slopes[4], bends[4], cell[8];
        for (size_t i = 0; i < 4; i++) {
            double further = column_beyond(definition, &lines[i], ((double)row + 0.5 + ROW_NODE) / TAIL_ROWS);
            values[i] = column_beyond(definition, &lines[i], ((double)row + 0.5) / TAIL_ROWS);
            double nearer = column_beyond(definition, &lines[i], ((double)row + 0.5 - ROW_NODE) / TAIL_ROWS);
            slopes[i] = (further - nearer) / (2 * ROW_NODE);
            bends[i] = (further + nearer - 2 * values[i]) / (2 * ROW_NODE * ROW_NODE);
        }
        fit_cubic(values, width, cell);
        fit_cubic(slopes, width, cell + 4);
        cell[7] = (bends[1] + bends[2]) / 2;
        store(cell, 8, profile->tails[row][piece]);
    }
    for (size_t i = 0; i < 4; i++) values[i] = 2 * column_beyond(definition, &lines[i], 0);
    fit_cubic(values, width, cubic);
    store(cubic, 4, profile->chords[piece]);
}

static double share_in_cell(const struct definition *definition, const size_t cell[3])
{
    double sum = 0;
    for (unsigned node = 0; node < 8; node++) {
        double squared = 0;
        for (size_t axis = 0; axis < 3; axis++) {
            double coordinate = (double)cell[axis] + 0.5 + (node >> axis & 1 ? GAUSS_NODE : -GAUSS_NODE);
            squared += coordinate * coordinate;
        }
        sum += density_at(definition, sqrt(squared) / OCTANT_CELLS);
    }
    return sum / (8.0 * OCTANT_CELLS * OCTANT_CELLS * OCTANT_CELLS);
}

/* Each cell's share is rounded to a whole number, and what that drops goes to the next one inward. So none is negative,
 * and none lies outside the sphere. */
static void tabulate_octants(const struct definition *definition, struct profile *profile)
{
    double dropped = 0;
    for (size_t z = OCTANT_CELLS; z-- > 0;) {
        for (size_t x = OCTANT_CELLS; x-- > 0;) {
            for (size_t y = OCTANT_CELLS; y-- > 0;) {
                if (x * x + y * y + z * z >= (size_t)OCTANT_CELLS * OCTANT_CELLS) continue;
                double share = dropped + WHOLE_SHARE * share_in_cell(definition, (size_t[]){x, y, z});
                profile->octants[z + 1][x][y].twist = (float)floor(share);
                dropped = share - floor(share);
            }
        }
    }
    for (size_t z = 1; z < OCTANT_SIDE; z++) {
        for (size_t x = 0; x < OCTANT_SIDE; x++) {
            for (size_t y = 0; y < OCTANT_SIDE; y++) {
                struct octant_cell *cell = &profile->octants[z][x][y];
                cell->twist += profile->octants[z - 1][x][y].twist;
                if (y) cell->along_x = cell[-1].along_x + cell[-1].twist;
                if (!x) continue;
                const struct octant_cell *before = &profile->octants[z][x - 1][y];
                cell->along_y = before->along_y + before->twist;
                cell->base = before->base + (int)before->along_x;
            }
        }
    }
}

void profile_tabulate(enum query_profile name, bool with_octants, struct profile *profile)
{
    const struct definition *definition = &definitions[name];
    tabulate_densities(definition, profile);
    for (int piece = 0; piece < CHORD_PIECES; piece++) tabulate_chords(definition, piece, profile);
    if (with_octants) tabulate_octants(definition, profile);
}
