/* Which spheres of a set have the same centre and radius. Only surfaces and paths need to know, so the first of those
 * finds out, and a build pays nothing. Any thread may call. */
#pragma once

#include "device/set/tree.h"

/* Starts as NO_TWINS_YET. */
struct twins {
    pthread_mutex_t lock;
    bool known;
    cl_mem firsts;
};

#define NO_TWINS_YET ((struct twins){.lock = PTHREAD_MUTEX_INITIALIZER})

/* For each row of the table, the row of the first such sphere in the set's order. NULL if no sphere has a twin, or if
 * the stream has failed. The first call waits for the stream. */
cl_mem twins_find(struct stream *stream, const struct table *table, const struct tree *tree, struct twins *twins);

/* Once nothing reads them. They are then unknown again. */
void twins_release(struct device *device, struct twins *twins);
