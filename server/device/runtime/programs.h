/* The kernels, and the programs that hold them. A program is built when it is first needed. Any thread may call. */
#pragma once

#include "base/query.h"
#include "device/runtime/opencl.h"
#include "kernels/shared/layout.h"

#include <stdatomic.h>

struct device;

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
    KERNEL_MEASURE_COLUMN,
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
    KERNEL_FIND_HOLDERS,
    KERNEL_SPREAD_LAYERS,
    KERNEL_MAKE_PROBES,
    KERNEL_FIND_TWINS,
    KERNEL_BIN_PROBES,
    KERNEL_LINE_UP_PROBES,
    KERNEL_TILE_PROBES,
    KERNEL_GATHER_STRAYS,
    KERNEL_LIST_SLOTS,
    KERNEL_SORT_RUNS,
    KERNEL_MERGE_RUNS,
    KERNEL_LIMIT_COUNTS,
    KERNEL_REPORT_PROBES,
    KERNEL_COUNT_CARRIES,
    KERNEL_FOLD_SUMS,
    KERNEL_REPORT_SUMS,
    KERNEL_REPORT_MADE_PROBES,
    KERNEL_REPORT_HITS,
    KERNEL_REPORT_INTERVALS,
    KERNEL_MARCH_RAYS,
    KERNEL_TALLY_SPHERES,
    KERNEL_KEY_PAIRS,
    KERNEL_MARK_PAIRS,
    KERNEL_REPORT_PAIRS,
    /* These two are in many programs: one for each collector and its switches. */
    KERNEL_WALK,
    KERNEL_WALK_BUNDLES,
    NUM_KERNELS
};

/* kernels/shared/language.h says what each means. */
enum {
    SWITCH_RAYS = 1,
    SWITCH_PERIODIC = 2,
    SWITCH_MEANS = 4,
    SWITCH_TILTED = 8,
    SWITCH_CHANNELS = 16,
    SWITCH_FLAT = 32,
    NUM_VARIANTS = 64
};

/* A row of the table in programs.c, times NUM_VARIANTS, plus its switches. */
typedef unsigned program_id;

#define MOST_PROGRAM_ROWS 24
#define NO_PROGRAM (MOST_PROGRAM_ROWS * NUM_VARIANTS)

struct programs {
    const char *cache; /* A folder, or NULL. */
    _Atomic(cl_program) built[NO_PROGRAM];
};

const char *kernel_name(enum kernel kernel);
size_t kernel_group_size(const struct device *device, enum kernel kernel);

/* For a kernel that is in one program. */
program_id program_of_kernel(enum kernel kernel);

/* NO_PROGRAM if there is no such walk. Switches that make no difference to it are ignored. */
program_id program_of_walk(enum kernel walk, enum collector collector, unsigned switches);

bool program_exists(program_id id);

/* What it is for, such as "sums of rays in bundles". No two programs get the same words. */
void program_describe(program_id id, char *text, size_t size);

/* Loads it from the cache or compiles it, which takes seconds. One thread at a time may call. A failed build's log
 * becomes a notice. */
bool program_build(struct device *device, program_id id, struct error *err);

void programs_release(struct device *device);
