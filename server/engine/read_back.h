/* JOB_READ_SPHERES. */
#pragma once

#include "engine/workers.h"

/* Leaves the job with its spheres or its error, and the stream finished. */
void read_spheres(struct engine *engine, struct stream *stream, struct job *job);
