/* The table of programs, and their way from the embedded sources or the cache to the device. */
#include "device/runtime/programs.h"

#include "device/runtime/device.h"
#include "device/runtime/program_cache.h"
#include "device/runtime/sources.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUILD, NESTS, ROWS, SEARCH, LISTS, TRANSFER, TALLIES, FIRST_WALK };

#define ANYWHERE (SWITCH_RAYS | SWITCH_PERIODIC | SWITCH_TILTED)

/* A job waits for whole programs, so kernels that few jobs need have their own. */
static const struct program_row {
    const char *purpose;
    const char *sources[MOST_SOURCES]; /* In kernels/. */
    enum kernel walk;                  /* 0 if it is none. */
    enum collector collector;
    unsigned switches; /* Those that make a difference. */
    unsigned needs;    /* Those without which there is no such walk. */
} rows[] = {
    [BUILD] = {"building sets", .sources = {"primitives/scan.cl", "primitives/radix_sort.cl", "build/place_spheres.cl",
                                            "build/build_tree.cl", "build/measure_column.cl", "walk/child_layers.cl"}},
    [NESTS] = {"crowded sets", .sources = {"build/nest_parts.cl"}},
    [ROWS] = {"patches, ids and recipes", .sources = {"build/merge_rows.cl", "build/generate.cl"}},
    [SEARCH] = {"queries", .sources = {"probes/make_probes.cl", "probes/twins.cl", "probes/order_probes.cl",
                                       "reduce/counts.cl", "reduce/sums.cl", "reduce/strays.cl", "reduce/probes.cl"}},
    [LISTS] = {"lists of hits", .sources = {"reduce/hits.cl", "reduce/intervals.cl"}},
    [TRANSFER] = {"transfer", .sources = {"reduce/transfer.cl"}},
    [TALLIES] = {"tallies", .sources = {"reduce/tallies.cl"}},

    {"all hits", {"collect/all.cl", "walk/walk.cl"}, KERNEL_WALK, COLLECT_ALL, .switches = ANYWHERE},
    {"the first hits", {"collect/first.cl", "walk/walk.cl"}, KERNEL_WALK, COLLECT_FIRST, .switches = ANYWHERE},
    {"the first hit", {"collect/one.cl", "walk/walk.cl"}, KERNEL_WALK, COLLECT_ONE, .switches = ANYWHERE},
    {"paths",
     {"collect/path.cl", "walk/walk.cl"},
     KERNEL_WALK,
     COLLECT_PATH,
     .switches = ANYWHERE,
     .needs = SWITCH_RAYS},
    {"counts", {"collect/count.cl", "walk/walk.cl"}, KERNEL_WALK, COLLECT_COUNT, .switches = ANYWHERE},
    {"sums", {"collect/sum.cl", "walk/walk.cl"}, KERNEL_WALK, COLLECT_SUM, .switches = ANYWHERE | SWITCH_MEANS},
    {"bins",
     {"collect/bins.cl", "walk/walk.cl"},
     KERNEL_WALK,
     COLLECT_BINS,
     .switches = ANYWHERE | SWITCH_MEANS,
     .needs = SWITCH_RAYS},
    {"spectra",
     {"collect/spectrum.cl", "walk/walk.cl"},
     KERNEL_WALK,
     COLLECT_SPECTRUM,
     .switches = ANYWHERE | SWITCH_MEANS,
     .needs = SWITCH_RAYS},
    {"neighbours",
     {"collect/kth.cl", "walk/walk.cl"},
     KERNEL_WALK,
     COLLECT_KTH,
     .switches = SWITCH_PERIODIC | SWITCH_TILTED},

    {"counts", {"collect/count.cl", "bundle/bundle.cl"}, KERNEL_WALK_BUNDLES, COLLECT_COUNT, .switches = ANYWHERE},
    {"sums",
     {"collect/sum.cl", "bundle/bundle.cl"},
     KERNEL_WALK_BUNDLES,
     COLLECT_SUM,
     .switches = ANYWHERE | SWITCH_MEANS | SWITCH_CHANNELS | SWITCH_FLAT},
    {"spectra",
     {"collect/spectrum.cl", "bundle/bundle.cl"},
     KERNEL_WALK_BUNDLES,
     COLLECT_SPECTRUM,
     .switches = ANYWHERE | SWITCH_MEANS | SWITCH_FLAT,
     .needs = SWITCH_RAYS},
};

static_assert(COUNT_OF(rows) <= MOST_PROGRAM_ROWS, "every program has an id");

static const struct {
    const char *name;
    unsigned row;
} kernels[NUM_KERNELS] = {
    [KERNEL_ZERO] = {.name = "zero"},
    [KERNEL_SUM_SPANS] = {"sum_spans", BUILD},
    [KERNEL_SCAN_SPANS] = {"scan_spans", BUILD},
    [KERNEL_COUNT_DIGITS] = {"count_digits", BUILD},
    [KERNEL_SCATTER_DIGITS] = {"scatter_digits", BUILD},
    [KERNEL_GENERATE_SPHERES] = {"generate_spheres", ROWS},
    [KERNEL_LIST_IDS] = {"list_ids", ROWS},
    [KERNEL_MARK_SURVIVORS] = {"mark_survivors", ROWS},
    [KERNEL_MARK_SENIORITIES] = {"mark_seniorities", ROWS},
    [KERNEL_GATHER_IDS] = {"gather_ids", ROWS},
    [KERNEL_GATHER_COLUMN] = {"gather_column", ROWS},
    [KERNEL_MOVE_ROWS] = {"move_rows", ROWS},
    [KERNEL_MEASURE_COLUMN] = {"measure_column", BUILD},
    [KERNEL_FIND_CORE] = {"find_core", BUILD},
    [KERNEL_MEASURE_CORE] = {"measure_core", BUILD},
    [KERNEL_KEY_SPHERES] = {"key_spheres", BUILD},
    [KERNEL_COPY_SPHERES] = {"copy_spheres", BUILD},
    [KERNEL_MEASURE_NESTS] = {"measure_nests", NESTS},
    [KERNEL_FRAME_NESTS] = {"frame_nests", NESTS},
    [KERNEL_KEY_MEMBERS] = {"key_members", NESTS},
    [KERNEL_SETTLE_MEMBERS] = {"settle_members", NESTS},
    [KERNEL_SPLIT_LEVEL] = {"split_level", BUILD},
    [KERNEL_FIT_LEVEL] = {"fit_level", BUILD},
    [KERNEL_FIND_HOLDERS] = {"find_holders", BUILD},
    [KERNEL_SPREAD_LAYERS] = {"spread_layers", BUILD},
    [KERNEL_MAKE_PROBES] = {"make_probes", SEARCH},
    [KERNEL_FIND_TWINS] = {"find_twins", SEARCH},
    [KERNEL_BIN_PROBES] = {"bin_probes", SEARCH},
    [KERNEL_LINE_UP_PROBES] = {"line_up_probes", SEARCH},
    [KERNEL_TILE_PROBES] = {"tile_probes", SEARCH},
    [KERNEL_GATHER_STRAYS] = {"gather_strays", SEARCH},
    [KERNEL_LIST_SLOTS] = {"list_slots", LISTS},
    [KERNEL_SORT_RUNS] = {"sort_runs", LISTS},
    [KERNEL_MERGE_RUNS] = {"merge_runs", LISTS},
    [KERNEL_LIMIT_COUNTS] = {"limit_counts", SEARCH},
    [KERNEL_REPORT_PROBES] = {"report_probes", SEARCH},
    [KERNEL_COUNT_CARRIES] = {"count_carries", SEARCH},
    [KERNEL_FOLD_SUMS] = {"fold_sums", SEARCH},
    [KERNEL_REPORT_SUMS] = {"report_sums", SEARCH},
    [KERNEL_REPORT_MADE_PROBES] = {"report_made_probes", SEARCH},
    [KERNEL_REPORT_HITS] = {"report_hits", LISTS},
    [KERNEL_REPORT_INTERVALS] = {"report_intervals", LISTS},
    [KERNEL_MARCH_RAYS] = {"march_rays", TRANSFER},
    [KERNEL_TALLY_SPHERES] = {"tally_spheres", TALLIES},
    [KERNEL_KEY_PAIRS] = {"key_pairs", TALLIES},
    [KERNEL_MARK_PAIRS] = {"mark_pairs", TALLIES},
    [KERNEL_REPORT_PAIRS] = {"report_pairs", TALLIES},
    [KERNEL_WALK] = {.name = "walk"},
    [KERNEL_WALK_BUNDLES] = {.name = "walk_bundles"},
};

const char *kernel_name(enum kernel kernel)
{
    return kernels[kernel].name;
}

size_t kernel_group_size(const struct device *device, enum kernel kernel)
{
    if (kernel == KERNEL_WALK) return device->tuning.walk_group;
    if (kernel == KERNEL_WALK_BUNDLES) return device->tuning.bundle_items;
    if (kernel == KERNEL_MARCH_RAYS) return BUNDLE_SIZE;
    bool sorts = kernel == KERNEL_SORT_RUNS || kernel == KERNEL_COUNT_DIGITS || kernel == KERNEL_SCATTER_DIGITS;
    return sorts && device->tuning.on_cpu ? 1 : GROUP;
}

program_id program_of_kernel(enum kernel kernel)
{
    return kernels[kernel].row * NUM_VARIANTS;
}

program_id program_of_walk(enum kernel walk, enum collector collector, unsigned switches)
{
    for (unsigned row = FIRST_WALK; row < COUNT_OF(rows); row++) {
        program_id id = row * NUM_VARIANTS + (switches & rows[row].switches);
        if (rows[row].walk == walk && rows[row].collector == collector && program_exists(id)) return id;
    }
    return NO_PROGRAM;
}

bool program_exists(program_id id)
{
    if (id / NUM_VARIANTS >= COUNT_OF(rows)) return false;
    if ((id & SWITCH_TILTED) && !(id & SWITCH_PERIODIC)) return false;
    const struct program_row *row = &rows[id / NUM_VARIANTS];
    return !(id % NUM_VARIANTS & ~row->switches) && (id & row->needs) == row->needs;
}

void program_describe(program_id id, char *text, size_t size)
{
    const struct program_row *row = &rows[id / NUM_VARIANTS];
    const char *probes = id & SWITCH_RAYS ? " of rays" : " of points";
    snprintf(text, size, "%s%s%s%s%s%s%s", id & SWITCH_FLAT ? "flat " : "", row->purpose, row->walk ? probes : "",
             row->walk == KERNEL_WALK_BUNDLES ? " in bundles" : "", id & SWITCH_MEANS ? ", as means" : "",
             id & SWITCH_CHANNELS ? ", of several channels" : "",
             id & SWITCH_TILTED     ? ", in tilted cells"
             : id & SWITCH_PERIODIC ? ", in periodic sets"
                                    : "");
}

static void write_options(const struct device *device, program_id id, char *text, size_t size)
{
    enum kernel walk = rows[id / NUM_VARIANTS].walk;
    bool bundled = walk == KERNEL_WALK_BUNDLES;
    /* Left alone, NVIDIA's compiler takes so many registers that too few walks run at once. It holds to this
     * limit only in a kernel that does not declare its group's size. */
    const char *registers = walk && strstr(device->info->platform, "NVIDIA") ? " -cl-nv-maxrregcount=128" : "";
    bool may_tilt = !walk || id & (device->tuning.tilts_apart ? SWITCH_TILTED : SWITCH_PERIODIC);
    snprintf(text, size,
             "-cl-std=CL1.2 -w -DON_CPU=%d -DRAYS=%d -DPERIODIC=%d -DMAY_TILT=%d -DMEANS=%d -DCHANNELS=%d -DFLAT=%d "
             "-DBUNDLED=%d "
             "-DWALK_GROUP=%zu%s",
             device->tuning.on_cpu, !!(id & SWITCH_RAYS), !!(id & SWITCH_PERIODIC), may_tilt, !!(id & SWITCH_MEANS),
             !!(id & SWITCH_CHANNELS), !!(id & SWITCH_FLAT), bundled, kernel_group_size(device, walk), registers);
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

static cl_program compile(struct device *device, const char *source, const char *options, const char *name,
                          struct error *err)
{
    cl_device_id id = device->info->handle;
    cl_int status;
    cl_program program = clCreateProgramWithSource(device->context, 1, &source, NULL, &status);
    if (!opencl_ok(status, "clCreateProgramWithSource", err)) return NULL;
    char what[192];
    snprintf(what, sizeof what, "cannot compile the kernels for %s (the log has the compiler's words): clBuildProgram",
             name);
    if (opencl_ok(clBuildProgram(program, 1, &id, options, NULL, NULL), what, err)) return program;
    report_build_log(device, program);
    clReleaseProgram(program);
    return NULL;
}

bool program_build(struct device *device, program_id id, struct error *err)
{
    if (device->programs.built[id]) return true;
    char options[256], name[96];
    write_options(device, id, options, sizeof options);
    program_describe(id, name, sizeof name);
    char *source = join_sources(rows[id / NUM_VARIANTS].sources);
    if (!source) return fail(err, ERROR_HOST_MEMORY, "the host has no room for the kernels' source");

    cl_program program = device->programs.cache ? program_cache_load(device, source, options) : NULL;
    if (!program) {
        notify(&device->notices, NOTICE_COMPILING, "compiling the kernels for %s%s", name,
               device->programs.cache ? " (only once)" : "");
        program = compile(device, source, options, name, err);
        if (program && device->programs.cache) program_cache_save(device, source, options, program);
    }
    free(source);
    device->programs.built[id] = program;
    return program != NULL;
}

void programs_release(struct device *device)
{
    for (program_id id = 0; id < NO_PROGRAM; id++)
        if (device->programs.built[id]) clReleaseProgram(device->programs.built[id]);
}
