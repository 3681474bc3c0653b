/* The edges by which a set's space repeats, as users give them. */
#pragma once

#include "base/error.h"

struct cell_edges {
    double rows[3][3]; /* A row of zeros leaves its direction open. */
};

struct cell_edges cell_of_period(const double period[3]);

bool cell_repeats(const struct cell_edges *cell);
bool cells_are_equal(const struct cell_edges *a, const struct cell_edges *b);

/* Whether the edges that repeat lie along +x, +y and +z, in that order. `period` gets the diagonal in any case. */
bool cell_is_rectangular(const struct cell_edges *cell, double period[3]);

/* Refuses edges that do not span. */
bool cell_check(const struct cell_edges *cell, struct error *err);
