/* Defines the profiles, and tabulates those that are not flat. */
#pragma once

#include "kernels/shared/layout.h"

#include <stdbool.h>

bool profile_is_flat(enum query_profile name);

/* Its standard deviation along one axis, in radii. */
double profile_spread(enum query_profile name);

/* Into zeroed memory, which needs room for the octants only if they are asked for. */
void profile_tabulate(enum query_profile name, bool with_octants, struct profile *profile);
