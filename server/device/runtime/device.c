/* Opens a device, with the tuning for its kind. */
#include "device/runtime/device.h"

#include "base/host_memory.h"
#include "device/runtime/advice.h"
#include "device/runtime/pinned.h"

#include <stdlib.h>
#include <string.h>

#define MOST_IDLE_HOST_BYTES GIB

/* The budgets keep a small search to a few milliseconds. The large one's probes, kept hits and work are given for one
 * compute unit. */
static const struct tuning gpu_tuning = {
    .walk_group = 64,
    .busy_items = 1024,
    .bundle_items = 32,
    .busy_bundles = 128,
    .ray_slices = 32,
    .ordered_probes = 1 << 16,
    .flat_spheres = 16,
    .small_request = 1024,
    .launch_ms = 50,
    .small = {.probes = 4096, .scratch_bytes = 64 * MIB, .kept_hits = SIZE_MAX, .work = 1 << 15, .walker_work = 32},
    .large = {.fewest_bundled = 32,
              .probes = 1 << 16,
              .scratch_bytes = 8 * GIB,
              .kept_hits = 1 << 20,
              .work = 1 << 13,
              .walker_work = 1024},
};

static const struct tuning cpu_tuning = {
    .on_cpu = true,
    .walk_group = 1,
    .busy_items = 1,
    .bundle_items = 1,
    .busy_bundles = 8,
    .ray_slices = 1,
    .ordered_probes = 1 << 12,
    .flat_spheres = 16,
    .small_request = 64,
    .launch_ms = 10, /* A launch holds every core, so a small query waits for it. */
    .small = {.probes = 512, .scratch_bytes = 16 * MIB, .kept_hits = SIZE_MAX, .work = 1 << 11, .walker_work = 1 << 11},
    .large = {.fewest_bundled = 128,
              .probes = 1 << 18,
              .scratch_bytes = 256 * MIB,
              .kept_hits = 1 << 18,
              .work = 1 << 10,
              .walker_work = 1 << 13},
};

/* Two chunks are in flight at a time, so queries keep to a quarter of the memory. */
static struct tuning tuning_for(const struct device_info *info, uint64_t memory)
{
    struct tuning tuning = strcmp(info->type, "cpu") == 0 ? cpu_tuning : gpu_tuning;
    /* The time that rusticl's CPU device takes to compile a walk grows much faster than the walk's size. */
    tuning.tilts_apart = !tuning.on_cpu || strcmp(info->platform, RUSTICL_PLATFORM) == 0;
    tuning.large.probes *= info->compute_units;
    if (!tuning.on_cpu) tuning.large.fewest_bundled *= info->compute_units;
    tuning.large.kept_hits *= info->compute_units;
    tuning.large.work *= info->compute_units;
    tuning.large.scratch_bytes = MIN(tuning.large.scratch_bytes, MIN(memory / 9, info->max_buffer_bytes));
    tuning.small.scratch_bytes = MIN(tuning.small.scratch_bytes, MIN(memory / 36, info->max_buffer_bytes));
    return tuning;
}

/* What a driver reports of the host's memory ignores the process's limits. Unless the user says otherwise, half of what
 * those allow is left for requests and replies. */
static uint64_t memory_limit(const struct device_info *info, uint64_t asked, uint64_t host_memory)
{
    uint64_t limit = asked ? MIN(asked, info->memory_bytes) : info->memory_bytes;
    return info->uses_host_memory ? MIN(limit, asked ? host_memory : host_memory / 2) : limit;
}

/* An eighth of the memory is left for the driver, SQLite and small blocks. */
static struct block_limits host_limits(uint64_t host_memory, uint64_t device_share)
{
    uint64_t eighth = host_memory / 8;
    return (struct block_limits){.total = 7 * eighth - MIN(device_share, 5 * eighth),
                                 .idle = MIN(MOST_IDLE_HOST_BYTES, eighth)};
}

struct device *device_open(const char *choice, const char *kernel_cache, uint64_t max_memory,
                           struct notice_sink notices, struct error *err)
{
    struct device *device = calloc(1, sizeof *device);
    if (!device) {
        error_set(err, ERROR_HOST_MEMORY, "the host has no memory left");
        return NULL;
    }
    device->notices = notices;
    device_catalog_read(&device->catalog);
    device->info = device_catalog_choose(&device->catalog, choice, err);
    if (!device->info) goto failed;
    if (strcmp(choice, "auto") == 0 && strcmp(device->info->type, "cpu") == 0)
        notify(&notices, NOTICE_CPU_FALLBACK,
               "found no GPU with OpenCL and double precision, so queries run on the CPU (%s)%s%s", device->info->name,
               device->catalog.hint ? "; " : "", device->catalog.hint ? device->catalog.hint : "");

    cl_device_id id = device->info->handle;
    cl_int status;
    device->context = clCreateContext(NULL, 1, &id, NULL, NULL, &status);
    if (!opencl_ok(status, "clCreateContext", err)) goto failed;

    uint64_t host_memory = host_memory_bytes(), memory = memory_limit(device->info, max_memory, host_memory);
    device->tuning = tuning_for(device->info, memory);
    device->programs.cache = kernel_cache;
    memory_init(&device->memory, device->context, device->info, memory, 2 * device->tuning.large.scratch_bytes);
    struct block_limits limits = host_limits(host_memory, device->info->uses_host_memory ? memory : 0);
    device->host_pool = device->tuning.on_cpu ? block_pool_open((struct block_source){0}, limits, err)
                                              : pinned_pool_open(device->context, device->info, limits, err);
    if (device->host_pool) return device;

failed:
    device_close(device);
    return NULL;
}

void device_close(struct device *device)
{
    if (!device) return;
    if (device->context) {
        block_pool_close(device->host_pool);
        for (size_t i = 0; i < (size_t)2 * NUM_PROFILES; i++)
            memory_give(&device->memory, device->profiles[i / 2][i % 2], LONG_LIVED);
        memory_release(&device->memory);
        programs_release(device);
        clReleaseContext(device->context);
    }
    free(device);
}
