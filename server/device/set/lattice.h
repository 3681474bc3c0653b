/* A cell in the form that the kernels use. */
#pragma once

#include "base/cell.h"
#include "kernels/shared/layout.h"

/* For edges that cell_check has passed. A tilted cell gets its most compact basis, so that a skewed one costs no more.
 */
void lattice_reduce(const struct cell_edges *given, struct cell *cell, struct basis *basis);

/* The cells that a unit of length crosses in the direction that crosses most, given how many it does along each normal.
 */
double lattice_most_crossing(const struct cell *cell, const double crossing[3]);
