/* The profiles as the kernels read them, each worked out when it is first asked for. Any thread may call. */
#pragma once

#include "base/common.h"
#include "kernels/shared/layout.h"

#include <pthread.h>

struct profiles {
    pthread_mutex_t lock;
    struct profile all[NUM_PROFILES];
};

/* The record, of which the first `*size` bytes serve queries with these options. */
const struct profile *profile_for(struct profiles *profiles, const struct query_options *options, size_t *size);

bool profile_is_flat(enum query_profile name);
