/* Radii from the distances between a set's centres. */
#pragma once

#include "device/search/pacer.h"
#include "device/set/tree.h"

/* The program that find_neighbour_radii will need. */
program_id neighbour_radii_program(const struct cell_edges *edges, const struct device *device);

/* Makes each radius of a table that nobody reads yet the distance to the k-th nearest other centre. The radii were 0
 * when the tree was built, and it is of no use afterwards. False if the pacer has stopped the work; it fails through
 * the stream. */
bool find_neighbour_radii(struct stream *stream, const struct table *table, const struct tree *tree, unsigned k,
                          struct pacer *pacer);
