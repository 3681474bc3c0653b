/* Defines the profiles, and tabulates their columns. */
#include "device/search/profiles.h"

#include <assert.h>
#include <math.h>
#include <string.h>

static_assert(offsetof(struct profile, quadrant) % 16 == 0, "the kernels read a cell in one load");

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

/* The midpoint rule is of fourth order here, since the density is level at both ends of a half chord. */
static double whole_chord(const struct profile *profile, double impact_squared)
{
    double step = sqrt(fmax(1 - impact_squared, 0)) / QUADRATURE_STEPS, column = 0;
    for (size_t i = 0; i < QUADRATURE_STEPS; i++) {
        double along = ((double)i + 0.5) * step, q = sqrt(impact_squared + along * along);
        for (const struct shell *shell = profile->shells;
             shell < profile->shells + profile->shell_count && q < shell->edge; shell++) {
            double density = 0;
            for (size_t n = shell->degree + 1; n-- > 0;) density = density * q + shell->powers[n];
            column += 2 * step * density;
        }
    }
    return column;
}

/* The double nearest to `value` whose low SHORT_BITS are the leading bits of `passenger`, rounded. */
static double packed(double value, double passenger)
{
    union {
        double real;
        u64 bits;
    } low = {passenger}, high = {value};
    u64 unit = (u64)1 << SHORT_BITS, carried = ((low.bits >> (63 - SHORT_BITS)) + 1) / 2;
    if (value != 0) high.bits = ((high.bits - carried + unit / 2) & -unit) | carried;
    return high.real;
}

/* Each piece meets the column at its ends and at the two Chebyshev points between. */
static void tabulate_chords(struct profile *profile)
{
    static const double nodes[4] = {-0.5, -0.25, 0.25, 0.5};
    for (int piece = 0; piece < CHORD_PIECES; piece++) {
        double width = ldexp(CHORD_OFFSET, (piece >> PIECE_BITS) - PIECE_BITS), differences[4], cubic[4] = {0};
        double middle = width * ((1 << PIECE_BITS) + piece % (1 << PIECE_BITS) + 0.5);
        for (int i = 0; i < 4; i++)
            differences[i] = whole_chord(profile, (middle + width * nodes[i] - CHORD_OFFSET) / (1 - CHORD_OFFSET));
        for (int order = 1; order < 4; order++)
            for (int i = 3; i >= order; i--)
                differences[i] = (differences[i] - differences[i - 1]) / (width * (nodes[i] - nodes[i - order]));
        for (int i = 3; i >= 0; i--) {
            multiply(cubic, 4, -width * nodes[i], 1);
            cubic[0] += differences[i];
        }
        for (int n = 0; n < 2; n++) profile->chords[piece][n] = packed(cubic[n], cubic[n + 2]);
    }
}

/* In 2^-32 of the sphere. `columns` are whole chords at even steps of the impact. */
static u32 share_in_cell(const double *columns, size_t i, size_t j)
{
    const double side = 1.0 / QUADRANT_CELLS / SAMPLES_PER_CELL;
    double sum = 0;
    for (size_t row = i * SAMPLES_PER_CELL; row < (i + 1) * SAMPLES_PER_CELL; row++) {
        for (size_t column = j * SAMPLES_PER_CELL; column < (j + 1) * SAMPLES_PER_CELL; column++) {
            double x = ((double)row + 0.5) * side, y = ((double)column + 0.5) * side,
                   place = sqrt(x * x + y * y) * RADIAL_STEPS;
            size_t below = (size_t)place;
            if (below < RADIAL_STEPS)
                sum += columns[below] + (place - (double)below) * (columns[below + 1] - columns[below]);
        }
    }
    return (u32)lround(fmax(sum, 0) * side * side * 0x1p32);
}

static void tabulate_quadrant(struct profile *profile)
{
    static const u32 nothing[4];
    double columns[RADIAL_STEPS + 1];
    for (size_t i = 0; i <= RADIAL_STEPS; i++) columns[i] = whole_chord(profile, pow((double)i / RADIAL_STEPS, 2));
    for (size_t i = 0; i <= QUADRANT_CELLS; i++) {
        for (size_t j = 0; j <= QUADRANT_CELLS; j++) {
            size_t index = i * QUADRANT_SIDE + j;
            const u32 *before = i ? profile->quadrant[index - QUADRANT_SIDE] : nothing,
                      *below = j ? profile->quadrant[index - 1] : nothing;
            u32 cell[4] = {before[0] + before[1], below[1] + below[3], before[2] + before[3],
                           share_in_cell(columns, i, j)};
            memcpy(profile->quadrant[index], cell, sizeof cell);
        }
    }
    profile->share_unit = 0.25 / profile->quadrant[QUADRANT_SIDE * QUADRANT_SIDE - 1][0];
}

bool profile_is_flat(enum query_profile name)
{
    return definitions[name].exponent == 0;
}

const struct profile *profile_for(struct profiles *profiles, const struct query_options *options, size_t *size)
{
    enum query_profile name = options->profile;
    struct profile *profile = &profiles->all[name];
    bool area = options->sampling == SAMPLING_AREA;
    pthread_mutex_lock(&profiles->lock);
    if (!profile->shell_count) {
        define_shells(&definitions[name], profile);
        profile->flat = profile_is_flat(name);
        profile->normalised = name != PROFILE_UNIFORM;
        if (!profile->flat) tabulate_chords(profile);
    }
    if (area && profile->share_unit == 0) tabulate_quadrant(profile);
    pthread_mutex_unlock(&profiles->lock);
    *size = area ? sizeof *profile : offsetof(struct profile, share_unit);
    return profile;
}
