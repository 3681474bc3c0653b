/* What the kernels need to know of a grid to take the means over its pixels or cells. */
#pragma once

#include "device/search/search.h"

/* For a query with `sampling=area`. */
struct boxes boxes_for(const struct search_request *request);

/* How far from a probe a sphere may end and still add to its box. 0 for other queries. */
double box_reach(const struct query *query);
