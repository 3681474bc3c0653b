/* Builds programs from the embedded sources, or from the cache. */
#include "device/programs.h"

#include "base/embedded.h"
#include "device/device.h"
#include "device/program_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const kernel_names[KERNEL_WALK + 1] = {
    [KERNEL_ZERO] = "zero",
    [KERNEL_SUM_SPANS] = "sum_spans",
    [KERNEL_SCAN_SPANS] = "scan_spans",
    [KERNEL_COUNT_DIGITS] = "count_digits",
    [KERNEL_SCATTER_DIGITS] = "scatter_digits",
    [KERNEL_GENERATE_SPHERES] = "generate_spheres",
    [KERNEL_LIST_IDS] = "list_ids",
    [KERNEL_MARK_SURVIVORS] = "mark_survivors",
    [KERNEL_MARK_SENIORITIES] = "mark_seniorities",
    [KERNEL_GATHER_IDS] = "gather_ids",
    [KERNEL_GATHER_COLUMN] = "gather_column",
    [KERNEL_MOVE_ROWS] = "move_rows",
    [KERNEL_FIND_CORE] = "find_core",
    [KERNEL_MEASURE_CORE] = "measure_core",
    [KERNEL_KEY_SPHERES] = "key_spheres",
    [KERNEL_COPY_SPHERES] = "copy_spheres",
    [KERNEL_MEASURE_NESTS] = "measure_nests",
    [KERNEL_FRAME_NESTS] = "frame_nests",
    [KERNEL_KEY_MEMBERS] = "key_members",
    [KERNEL_SETTLE_MEMBERS] = "settle_members",
    [KERNEL_SPLIT_LEVEL] = "split_level",
    [KERNEL_FIT_LEVEL] = "fit_level",
    [KERNEL_MAKE_PROBES] = "make_probes",
    [KERNEL_BIN_PROBES] = "bin_probes",
    [KERNEL_LINE_UP_PROBES] = "line_up_probes",
    [KERNEL_TILE_PROBES] = "tile_probes",
    [KERNEL_GATHER_STRAYS] = "gather_strays",
    [KERNEL_LIST_SLOTS] = "list_slots",
    [KERNEL_SORT_RUNS] = "sort_runs",
    [KERNEL_MERGE_RUNS] = "merge_runs",
    [KERNEL_LIMIT_COUNTS] = "limit_counts",
    [KERNEL_REPORT_PROBES] = "report_probes",
    [KERNEL_COUNT_LAPS] = "count_laps",
    [KERNEL_FOLD_SUMS] = "fold_sums",
    [KERNEL_REPORT_SUMS] = "report_sums",
    [KERNEL_REPORT_MADE_PROBES] = "report_made_probes",
    [KERNEL_REPORT_HITS] = "report_hits",
    [KERNEL_REPORT_INTERVALS] = "report_intervals",
    [KERNEL_WALK] = "walk",
};

/* Each file may use those before it. */
static const char *const common_sources[] = {
    "kernels/query.h",          "kernels/layout.h",
    "kernels/profile.h",        "kernels/neighbours.h",
    "kernels/group.cl",         "kernels/scan.cl",
    "kernels/radix_sort.cl",    "kernels/generate.cl",
    "kernels/patch.h",          "kernels/merge_rows.cl",
    "kernels/space.cl",         "kernels/tree.cl",
    "kernels/place_spheres.cl", "kernels/nest_parts.cl",
    "kernels/build_tree.cl",    "kernels/probe.cl",
    "kernels/profile.cl",       "kernels/make_probes.cl",
    "kernels/order_probes.cl",  "kernels/sort_hits.cl",
    "kernels/report.cl",        NULL,
};
#define SOURCES_OF_WALKS                                                                                    \
    "kernels/query.h", "kernels/layout.h", "kernels/profile.h", "kernels/neighbours.h", "kernels/space.cl", \
        "kernels/tree.cl", "kernels/probe.cl", "kernels/profile.cl", "kernels/area.cl", "kernels/cull.cl",  \
        "kernels/images.cl", "kernels/scene.cl", "kernels/walker.cl", "kernels/meet.cl"
static const char *const walk_sources[] = {
    SOURCES_OF_WALKS,   "kernels/pages.cl",    "kernels/sums.cl",           "kernels/collect.cl", "kernels/nearest.cl",
    "kernels/stack.cl", "kernels/traverse.cl", "kernels/traverse_ahead.cl", "kernels/walk.cl",    NULL};
static const char *const bundle_sources[] = {SOURCES_OF_WALKS,           "kernels/bundle_state.cl",
                                             "kernels/bundle_cone.cl",   "kernels/bundle_test.cl",
                                             "kernels/bundle_pixels.cl", "kernels/bundle_clip.cl",
                                             "kernels/bundle_pairs.cl",  "kernels/bundle_walk.cl",
                                             "kernels/bundle.cl",        NULL};

enum kernel walk_kernel(bool rays, enum collector collector, bool periodic)
{
    return KERNEL_WALK + collector * 4 + rays * 2 + periodic;
}

enum kernel bundle_kernel(bool rays, enum bundle_task task, bool periodic)
{
    return KERNEL_WALK_BUNDLES + task * 4 + rays * 2 + periodic;
}

const char *kernel_name(enum kernel kernel)
{
    return kernel >= KERNEL_WALK_BUNDLES ? "walk_bundles" : kernel_names[MIN(kernel, KERNEL_WALK)];
}

size_t kernel_group_size(const struct device *device, enum kernel kernel)
{
    bool sorts = kernel == KERNEL_SORT_RUNS || kernel == KERNEL_COUNT_DIGITS || kernel == KERNEL_SCATTER_DIGITS;
    if (kernel < KERNEL_WALK) return sorts && device->tuning.on_cpu ? 1 : GROUP;
    return kernel < KERNEL_WALK_BUNDLES ? device->tuning.walk_group : device->tuning.bundle_items;
}

/* The files as one text, which the caller frees. Markers make the build log name the real files. */
static char *join_sources(const char *const *paths)
{
    char *text = NULL;
    size_t size;
    FILE *joined = open_memstream(&text, &size);
    if (!joined) return NULL;
    for (; *paths; paths++) fprintf(joined, "#line 1 \"%s\"\n%s", *paths, embedded_find(*paths)->data);
    fclose(joined);
    return text;
}

static void report_build_log(const struct device *device, cl_program program)
{
    cl_device_id id = device->info->handle;
    size_t size = 0;
    clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(1, size + 1);
    if (log && clGetProgramBuildInfo(program, id, CL_PROGRAM_BUILD_LOG, size, log, NULL) == CL_SUCCESS)
        notify(&device->notices, NOTICE_BUILD_LOG, "the OpenCL compiler said:\n%s", log);
    free(log);
}

static cl_program compile(struct device *device, const char *source, const char *options, struct error *err)
{
    cl_device_id id = device->info->handle;
    cl_int status;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_ok(status, "clCreateProgramWithSource", err)) return NULL;
    if (opencl_ok(clBuildProgram(program, 1, &id, options, NULL, NULL), "clBuildProgram", err)) return program;
    report_build_log(device, program);
    clReleaseProgram(program);
    return NULL;
}

static cl_program build(struct device *device, enum kernel kernel, struct error *err)
{
    const struct tuning *tuning = &device->tuning;
    bool bundled = kernel >= KERNEL_WALK_BUNDLES;
    char options[512];
    int length = snprintf(options, sizeof options, "-cl-std=CL1.2 -DON_CPU=%d", tuning->on_cpu);
    if (kernel >= KERNEL_WALK) {
        unsigned variant = kernel - (bundled ? KERNEL_WALK_BUNDLES : KERNEL_WALK), task = variant / 4;
        unsigned collector = !bundled ? task : task == BUNDLE_COUNTS ? COLLECT_COUNT : COLLECT_SUM;
        /* Left alone, NVIDIA's compiler takes so many registers that too few bundles run at once. */
        const char *registers = bundled && strstr(device->info->platform, "NVIDIA") ? " -cl-nv-maxrregcount=168" : "";
        snprintf(options + length, sizeof options - (size_t)length,
                 " -w -DCOLLECTOR=%u -DRAYS=%u -DPERIODIC=%u -DBUNDLED=%d -DAREAS=%d -DWALK_GROUP=%zu%s", collector,
                 variant / 2 % 2, variant % 2, bundled, bundled && task == BUNDLE_AREAS,
                 kernel_group_size(device, kernel), registers);
    }
    char *source = join_sources(bundled ? bundle_sources : kernel >= KERNEL_WALK ? walk_sources : common_sources);
    if (!source) {
        error_set(err, ERROR_HOST_MEMORY, "the host has no room for the kernels' source");
        return NULL;
    }

    cl_program program = device->programs.cache ? program_cache_load(device, source, options) : NULL;
    if (!program) {
        if (!atomic_exchange(&device->programs.has_compiled, true))
            notify(&device->notices, NOTICE_COMPILING, "compiling kernels for %s%s", device->info->name,
                   device->programs.cache ? ", which later starts find in the cache" : "");
        program = compile(device, source, options, err);
        if (program && device->programs.cache) program_cache_save(device, source, options, program);
    }
    free(source);
    return program;
}

cl_kernel kernel_new(struct device *device, enum kernel kernel, struct error *err)
{
    struct program *program = &device->programs.all[kernel < KERNEL_WALK ? 0 : 1 + kernel - KERNEL_WALK];
    cl_kernel made = NULL;
    pthread_mutex_lock(&program->lock);
    if (!program->built) program->built = build(device, kernel, err);
    if (program->built) {
        cl_int status;
        made = clCreateKernel(program->built, kernel_name(kernel), &status);
        opencl_ok(status, "clCreateKernel", err);
    }
    pthread_mutex_unlock(&program->lock);
    return made;
}

void programs_init(struct device *device, const char *cache)
{
    device->programs.cache = cache;
    for (size_t i = 0; i < NUM_PROGRAMS; i++) pthread_mutex_init(&device->programs.all[i].lock, NULL);
}

void programs_release(struct device *device)
{
    for (size_t i = 0; i < NUM_PROGRAMS; i++) {
        if (device->programs.all[i].built) clReleaseProgram(device->programs.all[i].built);
        pthread_mutex_destroy(&device->programs.all[i].lock);
    }
}
