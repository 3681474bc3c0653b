/* The kernels, and the programs that hold them, each compiled when it is first asked for. Any thread may call. */
#pragma once

#include "base/common.h"
#include "device/opencl.h"
#include "kernels/layout.h"

#include <pthread.h>
#include <stdatomic.h>

struct device;

/* Each is a program of its own, since code that a bundle never runs still slows a GPU down. The last is for rays. */
enum bundle_task { BUNDLE_COUNTS, BUNDLE_SUMS, BUNDLE_AREAS, NUM_BUNDLE_TASKS };

enum kernel {
    KERNEL_ZERO, /* OpenCL's own fill, named so that its time counts. */
    KERNEL_SUM_SPANS,
    KERNEL_SCAN_SPANS,
    KERNEL_COUNT_DIGITS,
    KERNEL_SCATTER_DIGITS,
    KERNEL_GENERATE_SPHERES,
    KERNEL_LIST_IDS,
    KERNEL_MARK_SURVIVORS,
    KERNEL_MARK_SENIORITIES,
    KERNEL_GATHER_IDS,
    KERNEL_GATHER_COLUMN,
    KERNEL_MOVE_ROWS,
    KERNEL_FIND_CORE,
    KERNEL_MEASURE_CORE,
    KERNEL_KEY_SPHERES,
    KERNEL_COPY_SPHERES,
    KERNEL_MEASURE_NESTS,
    KERNEL_FRAME_NESTS,
    KERNEL_KEY_MEMBERS,
    KERNEL_SETTLE_MEMBERS,
    KERNEL_SPLIT_LEVEL,
    KERNEL_FIT_LEVEL,
    KERNEL_MAKE_PROBES,
    KERNEL_BIN_PROBES,
    KERNEL_LINE_UP_PROBES,
    KERNEL_TILE_PROBES,
    KERNEL_GATHER_STRAYS,
    KERNEL_LIST_SLOTS,
    KERNEL_SORT_RUNS,
    KERNEL_MERGE_RUNS,
    KERNEL_LIMIT_COUNTS,
    KERNEL_REPORT_PROBES,
    KERNEL_COUNT_LAPS,
    KERNEL_FOLD_SUMS,
    KERNEL_REPORT_SUMS,
    KERNEL_REPORT_MADE_PROBES,
    KERNEL_REPORT_HITS,
    KERNEL_REPORT_INTERVALS,
    KERNEL_WALK,                                            /* The first of the variants that walk_kernel names. */
    KERNEL_WALK_BUNDLES = KERNEL_WALK + 4 * NUM_COLLECTORS, /* Likewise, for bundle_kernel. */
    NUM_KERNELS = KERNEL_WALK_BUNDLES + 4 * NUM_BUNDLE_TASKS
};

/* One program holds the kernels before KERNEL_WALK, and each walk has its own. */
#define NUM_PROGRAMS (1 + NUM_KERNELS - KERNEL_WALK)

struct programs {
    const char *cache; /* A folder, or NULL. */
    atomic_bool has_compiled;
    struct program {
        pthread_mutex_t lock;
        cl_program built;
    } all[NUM_PROGRAMS];
};

enum kernel walk_kernel(bool rays, enum collector collector, bool periodic);
enum kernel bundle_kernel(bool rays, enum bundle_task task, bool periodic);

/* The variants of a walk share theirs. */
const char *kernel_name(enum kernel kernel);
size_t kernel_group_size(const struct device *device, enum kernel kernel);

void programs_init(struct device *device, const char *cache);
void programs_release(struct device *device);

/* The caller releases it. A failed build's log becomes a notice. */
cl_kernel kernel_new(struct device *device, enum kernel kernel, struct error *err);
