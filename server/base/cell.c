/* What can be said of a cell's edges without reducing them. */
#include "base/cell.h"

#include "base/vector.h"

/* The volume or area that the edges must span, once each has length 1. */
#define LEAST_SPAN 1e-6

/* Keeps the number of tilted cells to any position finite. */
#define SHORTEST_TILTED_EDGE 1e-100

struct cell_edges cell_of_period(const double period[3])
{
    return (struct cell_edges){{{period[0], 0, 0}, {0, period[1], 0}, {0, 0, period[2]}}};
}

bool cell_repeats(const struct cell_edges *cell)
{
    return !cells_are_equal(cell, &(struct cell_edges){0});
}

bool cells_are_equal(const struct cell_edges *a, const struct cell_edges *b)
{
    for (size_t i = 0; i < 9; i++)
        if (a->rows[i / 3][i % 3] != b->rows[i / 3][i % 3]) return false;
    return true;
}

bool cell_is_rectangular(const struct cell_edges *cell, double period[3])
{
    for (size_t axis = 0; axis < 3; axis++) period[axis] = fabs(cell->rows[axis][axis]);
    struct cell_edges box = cell_of_period(period);
    return cells_are_equal(cell, &box);
}

bool cell_check(const struct cell_edges *cell, struct error *err)
{
    if (cell_is_rectangular(cell, (double[3]){0})) return true;
    struct vector units[3];
    size_t count = 0;
    for (size_t i = 0; i < 3; i++) {
        struct vector edge = vector_at(cell->rows[i]);
        if (largest_magnitude(edge) == 0) continue;
        if (length_of(edge) < SHORTEST_TILTED_EDGE)
            return fail(err, ERROR_BAD_INPUT, "cell[%zu] must be zeros, or at least 1e-100 long", i);
        units[count++] = unit_along(edge);
    }
    if (count < 2) return true;
    struct vector face = cross(units[0], units[1]);
    double span = count == 2 ? length_of(face) : fabs(inner(face, units[2]));
    return span >= LEAST_SPAN ||
           fail(err, ERROR_BAD_INPUT,
                "the edges of cell lie %s: scaled to length 1, they span %s of %.3g, which must be at least 1e-6. An "
                "edge of zeros leaves its direction open",
                count == 2 ? "along one line" : "in one plane", count == 2 ? "an area" : "a volume", span);
}
