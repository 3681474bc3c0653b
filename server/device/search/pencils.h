/* Finds the maps, cameras and skies among rays that were sent as arrays, in any order. */
#pragma once

#include "base/query.h"
#include "kernels/shared/layout.h"

/* Of the rays [first, first + count). Returns how many pencils it has written,
 * which is none unless they hold a good share of the rays. A mistake costs only time. */
size_t find_pencils(const struct probes *probes, size_t first, size_t count, struct pencil pencils[MAX_PENCILS]);
