/* Holds the probes of a periodic set to --max-wraps. */
#pragma once

#include "engine/workers.h"

/* What a packed image has bits for, with some to spare. */
#define MOST_WRAPS 1000000

/* The most cells that a ray, or one flight of a path, may cross. */
uint64_t wraps_limit(const struct engine *engine);

/* False with job->error filled in. Where only the device can tell, it leaves the limits in the probes' source. */
bool probes_suit_cell(const struct engine *engine, struct job *job);
