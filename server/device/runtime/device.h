/* An open device: its context, programs and memory, which all its streams share. */
#pragma once

#include "base/block.h"
#include "base/notice.h"
#include "device/runtime/catalog.h"
#include "device/runtime/memory.h"
#include "device/runtime/programs.h"

#include <stdatomic.h>

/* How much one search may take on. */
struct search_budget {
    size_t fewest_bundled; /* Probes from which on bundles are tried, if the search has a pacer. */
    size_t probes;
    size_t scratch_bytes;
    size_t kept_hits; /* Sorting them cannot be paused. */
    uint32_t work,
        walker_work; /* In STEPS_PER_WORK_UNIT: of a launch whose pace is not known yet, and of one walker. */
};

/* What suits a kind of device. The answers do not depend on it. */
struct tuning {
    bool on_cpu;
    bool tilts_apart;      /* Tilted cells have walks of their own, which keeps those of rectangular cells small. */
    unsigned walk_group;   /* Work-items in a work-group of the walk. */
    unsigned busy_items;   /* As many work-items as keep one compute unit busy. */
    unsigned bundle_items; /* The work-items that share a bundle's probes. */
    unsigned busy_bundles; /* As many as keep one compute unit busy, however uneven they are. */
    unsigned ray_slices;   /* The most walkers that share one ray in the tree. */

    size_t ordered_probes;             /* From this many on, putting probes in order pays for itself. */
    size_t flat_spheres;               /* Up to this many, `auto` takes the flat method. */
    size_t small_request;              /* Probes in a request that may be merged with others. */
    double launch_ms;                  /* What a launch of a long walk aims at. */
    struct search_budget small, large; /* For merged requests, and for a chunk of a large one. */
};

struct kernel_time {
    atomic_uint_fast64_t launches, nanoseconds;
};

struct device {
    struct device_catalog catalog;
    const struct device_info *info;
    struct tuning tuning;
    cl_context context;
    struct programs programs;
    struct memory memory;
    struct block_pool *host_pool;
    struct notice_sink notices;
    _Atomic(cl_mem) profiles[NUM_PROFILES][2]; /* Without and with the table for means. See search/profiles.h. */
    struct kernel_time kernel_times[NUM_KERNELS];
    atomic_uint_fast64_t bundled_probes;
};

/* `kernel_cache` may be NULL, and `max_memory` 0 for all there is. */
struct device *device_open(const char *choice, const char *kernel_cache, uint64_t max_memory,
                           struct notice_sink notices, struct error *err);
void device_close(struct device *device);
