/* What the kernels need to know of a grid to take the means over its pixels. */
#pragma once

#include "device/search/search.h"

/* For a query with `sampling=area`. */
struct pixels pixels_for(const struct search_request *request);

/* How far from a ray a sphere may end and still add to its pixel. 0 for other queries. */
double pixel_reach(const struct search_request *request);
