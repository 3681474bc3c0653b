/* Minkowski's reduction of up to three edges, by the greedy method (Semaev, 2001). It uses only operations that round
 * correctly, so every host finds the same basis. */
#include "device/set/lattice.h"

#include "base/vector.h"

/* Each round shortens an edge by a good share, so this is reached only where rounding hides what is left to gain. */
#define MOST_ROUNDS 256

struct edge {
    double rounded[3], remainder[3];
    double counts[3]; /* Of the given edges. */
};

/* Unlike hypot, the same on every host. */
static double norm(struct vector v)
{
    return inner(v, unit_along(v));
}

/* Knuth's two-sum. Returns the error. */
static double add_exactly(double *sum, double term)
{
    double before = *sum;
    *sum += term;
    double term_part = *sum - before;
    return (before - (*sum - term_part)) + (term - term_part);
}

/* With twice the digits of a double, since most of them may cancel. */
static void take_away(struct edge *edge, double count, const struct edge *other)
{
    for (size_t i = 0; i < 3; i++) {
        double product = -count * other->rounded[i];
        double error = fma(-count, other->rounded[i], -product) + fma(-count, other->remainder[i], edge->remainder[i]);
        error += add_exactly(&edge->rounded[i], product);
        edge->remainder[i] = add_exactly(&edge->rounded[i], error);
        edge->counts[i] -= count * other->counts[i];
    }
}

/* How many times `unit` lies along `v`. */
static double times_along(struct vector v, struct vector unit)
{
    return inner(v, unit_along(unit)) / norm(unit);
}

/* Takes from the edge the whole combination of a and b that is nearest to it. They are as short as can be. */
static void shorten_by_plane(struct edge *edge, const struct edge *a, const struct edge *b)
{
    struct vector v = vector_at(edge->rounded), first = vector_at(a->rounded), second = vector_at(b->rounded);
    double rows = rint(times_along(v, moved(second, -times_along(second, first), first)));
    double least = INFINITY, best[2] = {0, 0};
    for (int step = -1; step <= 1; step++) {
        struct vector rest = moved(v, -(rows + step), second);
        double places = rint(times_along(rest, first));
        struct vector shift = moved(scaled(first, places), rows + step, second);
        double growth = inner(shift, moved(shift, -2, v)); /* Of the squared length. */
        if (growth >= least) continue;
        least = growth;
        best[0] = places;
        best[1] = rows + step;
    }
    take_away(edge, best[0], a);
    take_away(edge, best[1], b);
}

static bool is_shorter(const struct edge *edge, const struct edge *other)
{
    return norm(vector_at(edge->rounded)) < norm(vector_at(other->rounded));
}

/* Shortest first. False if they were so already. */
static bool sort_edges(struct edge *edges, size_t count)
{
    bool changed = false;
    for (size_t i = 1; i < count; i++) {
        for (size_t j = i; j > 0 && is_shorter(&edges[j], &edges[j - 1]); j--) {
            struct edge later = edges[j];
            edges[j] = edges[j - 1];
            edges[j - 1] = later;
            changed = true;
        }
    }
    return changed;
}

static void reduce(struct edge *edges, size_t count)
{
    sort_edges(edges, count);
    for (size_t round = 0; count > 1 && round < MOST_ROUNDS; round++) {
        take_away(&edges[1], rint(times_along(vector_at(edges[1].rounded), vector_at(edges[0].rounded))), &edges[0]);
        if (count == 3 && !is_shorter(&edges[1], &edges[0])) shorten_by_plane(&edges[2], &edges[0], &edges[1]);
        if (!sort_edges(edges, count)) return;
    }
}

/* Fills in the directions that do not repeat, at right angles to the others. A wire's lie along axes if they can. */
static void complete_directions(struct vector directions[3], size_t count)
{
    if (count == 1) {
        struct vector wire = directions[0];
        bool is_along_x = fabs(wire.x) > fmax(fabs(wire.y), fabs(wire.z));
        directions[1] = unit_along(cross(wire, (struct vector){!is_along_x, is_along_x, 0}));
    }
    if (count < 3) directions[2] = unit_along(cross(directions[0], directions[1]));
}

static void take_tilted(const struct cell_edges *given, struct cell *cell, struct basis *basis)
{
    struct edge edges[3] = {0};
    size_t count = 0;
    for (size_t i = 0; i < 3; i++) {
        if (largest_magnitude(vector_at(given->rows[i])) == 0) continue;
        memcpy(edges[count].rounded, given->rows[i], sizeof given->rows[i]);
        edges[count++].counts[i] = 1;
    }
    reduce(edges, count);

    struct vector directions[3];
    for (size_t i = 0; i < 3; i++) directions[i] = unit_along(vector_at(edges[i].rounded));
    complete_directions(directions, count);
    for (size_t i = 0; i < 3; i++) {
        struct vector normal = unit_along(cross(directions[(i + 1) % 3], directions[(i + 2) % 3]));
        if (inner(normal, directions[i]) < 0) normal = scaled(normal, -1);
        vector_store(normal, cell->normals[i]);
        cell->period[i] = inner(normal, vector_at(edges[i].rounded));
        cell->lengths[i] = norm(vector_at(edges[i].rounded));
        memcpy(cell->edges[i], edges[i].rounded, sizeof cell->edges[i]);
        memcpy(cell->remainders[i], edges[i].remainder, sizeof cell->remainders[i]);
        memcpy(basis->counts[i], edges[i].counts, sizeof basis->counts[i]);
    }
}

void lattice_reduce(const struct cell_edges *given, struct cell *cell, struct basis *basis)
{
    *cell = (struct cell){0};
    *basis = (struct basis){0};
    cell->tilted = !cell_is_rectangular(given, cell->period);
    for (size_t i = 0; i < 3; i++) {
        cell->edges[i][i] = cell->lengths[i] = cell->period[i];
        cell->normals[i][i] = basis->counts[i][i] = 1;
    }
    if (cell->tilted) take_tilted(given, cell, basis);
    cell->spread = cell->lengths[0] + cell->lengths[1] + cell->lengths[2];
}

double lattice_most_crossing(const struct cell *cell, const double crossing[3])
{
    double most = 0;
    for (unsigned signs = 0; signs < 4; signs++) {
        struct vector sum = {0};
        for (size_t i = 0; i < 3; i++)
            sum = moved(sum, signs >> i & 1 ? -crossing[i] : crossing[i], vector_at(cell->normals[i]));
        most = fmax(most, length_of(sum));
    }
    return most;
}
