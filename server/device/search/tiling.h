/* Cuts a stretch of made probes into tiles of neighbours. */
#pragma once

#include "kernels/shared/layout.h"

#include <stddef.h>

/* For the `count` probes from place `first` on.  Returns the number of places in all the
 * tiles, or 0 if too many of them would be empty. */
size_t plan_tiles(const struct probe_source *source, u64 first, size_t count, struct tiling *tiling);
