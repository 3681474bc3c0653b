/* Defines the profiles, and tabulates their columns. */
#include "device/profiles.h"

#include <math.h>

#define QUADRATURE_STEPS 256
#define RADIAL_STEPS 2048
#define SAMPLES_PER_CELL 4 /* On each axis. */

/* The density is norm times the sum over the shells of cubic(q) (edge - q)^exponent. */
static const struct definition {
    double norm;
    u32 exponent;
    struct {
        double edge, cubic[4];
    } shells[MAX_SHELLS]; /* Outermost first. */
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

/* Multiplies a polynomial of `size` coefficients, whose last is 0, by (constant + slope x). */
static void multiply(double *powers, size_t size, double constant, double slope)
{
    for (size_t n = size; n-- > 0;) powers[n] = constant * powers[n] + (n ? slope * powers[n - 1] : 0);
}

static void define_shells(const struct definition *definition, struct profile *profile)
{
    for (size_t i = 0; i < MAX_SHELLS && definition->shells[i].edge > 0; i++) {
        struct shell *shell = &profile->shells[profile->shell_count++];
        shell->edge = definition->shells[i].edge;
        shell->exponent = definition->exponent;
        for (u32 n = 0; n < COUNT_OF(shell->cubic); n++) {
            shell->powers[n] = shell->cubic[n] = definition->norm * definition->shells[i].cubic[n];
            if (shell->cubic[n] != 0) shell->degree = shell->exponent + n;
        }
        for (u32 n = 0; n < shell->exponent; n++) multiply(shell->powers, COUNT_OF(shell->powers), shell->edge, -1);
    }
}

/* The midpoint rule is of fourth order here, since each shell's density is level at both ends of a half chord. */
static double whole_chord(const struct profile *profile, double impact_squared)
{
    double column = 0;
    for (const struct shell *shell = profile->shells; shell < profile->shells + profile->shell_count; shell++) {
        double step = sqrt(fmax(shell->edge * shell->edge - impact_squared, 0)) / QUADRATURE_STEPS;
        for (size_t i = 0; step > 0 && i < QUADRATURE_STEPS; i++) {
            double along = ((double)i + 0.5) * step, q = sqrt(impact_squared + along * along), density = 0;
            for (size_t n = shell->degree + 1; n-- > 0;) density = density * q + shell->powers[n];
            column += 2 * step * density;
        }
    }
    return column;
}

/* Each piece meets the column at its ends and at the two Chebyshev points between, so the table has no jumps. */
static void tabulate_chords(struct profile *profile)
{
    static const double nodes[4] = {0, 0.25, 0.75, 1};
    for (int piece = 0; piece < CHORD_PIECES; piece++) {
        double width = ldexp(CHORD_OFFSET, (piece >> PIECE_BITS) - PIECE_BITS), x[4], differences[4], cubic[4] = {0};
        for (int i = 0; i < 4; i++) {
            x[i] = width * ((1 << PIECE_BITS) + piece % (1 << PIECE_BITS) + nodes[i]);
            differences[i] = whole_chord(profile, (x[i] - CHORD_OFFSET) / (1 - CHORD_OFFSET));
        }
        for (int order = 1; order < 4; order++)
            for (int i = 3; i >= order; i--)
                differences[i] = (differences[i] - differences[i - 1]) / (x[i] - x[i - order]);
        for (int i = 3; i >= 0; i--) {
            multiply(cubic, 4, -x[i], 1);
            cubic[0] += differences[i];
        }
        for (int n = 0; n < 2; n++) {
            profile->chords.constant_and_linear[piece][n] = cubic[n];
            profile->chords.square_and_cube[piece][n] = cubic[n + 2];
        }
    }
}

static void tabulate_quadrant(struct profile *profile)
{
    double columns[RADIAL_STEPS + 1];
    for (size_t i = 0; i <= RADIAL_STEPS; i++) columns[i] = whole_chord(profile, pow((double)i / RADIAL_STEPS, 2));

    const size_t samples = (size_t)QUADRANT_CELLS * SAMPLES_PER_CELL;
    for (size_t i = 0; i < samples; i++) {
        double line = 0;
        for (size_t j = 0; j < samples; j++) {
            double x = (double)i + 0.5, y = (double)j + 0.5,
                   place = sqrt(x * x + y * y) * RADIAL_STEPS / (double)samples;
            size_t below = (size_t)place;
            if (below < RADIAL_STEPS)
                line += columns[below] + (place - (double)below) * (columns[below + 1] - columns[below]);
            if ((j + 1) % SAMPLES_PER_CELL == 0)
                profile->quadrant[i / SAMPLES_PER_CELL + 1][(j + 1) / SAMPLES_PER_CELL] += line;
        }
    }
    for (size_t i = 1; i <= QUADRANT_CELLS; i++)
        for (size_t j = 1; j <= QUADRANT_CELLS; j++) profile->quadrant[i][j] += profile->quadrant[i - 1][j];
    double whole = 4 * profile->quadrant[QUADRANT_CELLS][QUADRANT_CELLS];
    for (size_t i = 1; i <= QUADRANT_CELLS; i++)
        for (size_t j = 1; j <= QUADRANT_CELLS; j++) profile->quadrant[i][j] /= whole;
}

const struct profile *profile_for(struct profiles *profiles, const struct query_options *options, size_t *size)
{
    enum query_profile name = options->profile;
    struct profile *profile = &profiles->all[name];
    bool area = options->sampling == SAMPLING_AREA;
    pthread_mutex_lock(&profiles->lock);
    if (!profile->shell_count) {
        define_shells(&definitions[name], profile);
        profile->flat = definitions[name].exponent == 0;
        profile->normalised = name != PROFILE_UNIFORM;
        if (!profile->flat) tabulate_chords(profile);
    }
    if (area && profile->quadrant[1][1] == 0) tabulate_quadrant(profile);
    pthread_mutex_unlock(&profiles->lock);
    *size = area ? sizeof *profile : offsetof(struct profile, quadrant);
    return profile;
}
