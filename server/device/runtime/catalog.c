/* Lists the OpenCL devices and chooses one. */
#include "device/runtime/catalog.h"

#include "device/runtime/advice.h"
#include "device/runtime/opencl.h"
#include "kernels/shared/layout.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_PLATFORMS 16
#define LONGEST_INFO 1024

static void read_text(cl_device_id id, cl_device_info what, char *text, size_t size)
{
    char whole[LONGEST_INFO] = "";
    clGetDeviceInfo(id, what, sizeof whole, whole, NULL);
    snprintf(text, size, "%.*s", (int)size - 1, whole);
}

static const char *why_unusable(cl_device_id id, const struct device_info *info)
{
    cl_device_fp_config doubles = 0;
    size_t group = 0;
    clGetDeviceInfo(id, CL_DEVICE_DOUBLE_FP_CONFIG, sizeof doubles, &doubles, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL);
    if (strverscmp(info->version, "OpenCL 1.2") < 0) return "it is older than OpenCL 1.2";
    if (!doubles && strcmp(info->platform, RUSTICL_PLATFORM) == 0)
        return "it has no double precision, which rusticl offers only with RUSTICL_FEATURES=fp64";
    if (!doubles) return "it has no double precision";
    if (group < GROUP) return "its work-groups hold fewer than 256 items";
    return strcmp(info->platform, POCL_PLATFORM) == 0 && strcmp(info->type, "cpu") == 0 ? pocl_cache_fault() : NULL;
}

static void describe(cl_platform_id platform, cl_device_id id, struct device_info *info)
{
    cl_device_type type = 0;
    cl_bool unified = CL_FALSE;
    clGetDeviceInfo(id, CL_DEVICE_TYPE, sizeof type, &type, NULL);
    clGetDeviceInfo(id, CL_DEVICE_GLOBAL_MEM_SIZE, sizeof info->memory_bytes, &info->memory_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, sizeof info->max_buffer_bytes, &info->max_buffer_bytes, NULL);
    clGetDeviceInfo(id, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof unified, &unified, NULL);
    clGetDeviceInfo(id, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof info->compute_units, &info->compute_units, NULL);
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof info->platform, info->platform, NULL);
    read_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
    read_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    read_text(id, CL_DEVICE_VERSION, info->version, sizeof info->version);
    info->type = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "other";
    info->uses_host_memory = unified || type == CL_DEVICE_TYPE_CPU;
    info->unusable = why_unusable(id, info);
    info->handle = id;
}

static void note_empty(cl_platform_id platform, struct platform_signs *signs)
{
    char name[LONGEST_INFO] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
    signs->empty_pocl |= strcmp(name, POCL_PLATFORM) == 0;
    signs->empty_rusticl |= strcmp(name, RUSTICL_PLATFORM) == 0;
}

/* PoCL and its compiler, LLVM, take over many of the process's signals when they start. LLVM does that again only after
 * one of its handlers has run, so once they are all put back, no later compilation on any thread touches them. */
static void restore_signals(const struct sigaction before[NSIG])
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction now;
        if (sigaction(number, NULL, &now) == 0 && now.sa_handler != before[number].sa_handler)
            sigaction(number, &before[number], NULL);
    }
}

void device_catalog_read(struct device_catalog *catalog)
{
    /* Loaders and drivers set themselves up in these calls, and not all of them bear two threads at once. */
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    memset(catalog, 0, sizeof *catalog);
    struct sigaction handlers[NSIG] = {0};
    for (int number = 1; number < NSIG; number++) sigaction(number, NULL, &handlers[number]);
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS) platform_count = 0;

    struct platform_signs signs = {0};
    for (cl_uint p = 0; p < MIN(platform_count, MAX_PLATFORMS); p++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &count) != CL_SUCCESS) count = 0;
        if (!count) note_empty(platforms[p], &signs);
        for (cl_uint i = 0; i < count && catalog->count < MAX_DEVICES; i++) {
            struct device_info *info = &catalog->devices[catalog->count];
            info->index = (unsigned)catalog->count++;
            describe(platforms[p], ids[i], info);
        }
    }
    advise(catalog, signs);
    restore_signals(handlers);
    pthread_mutex_unlock(&turn);
}

/* The first with memory of its own, as a discrete GPU has; else the first. */
static const struct device_info *best_usable(const struct device_catalog *catalog, const char *type)
{
    const struct device_info *best = NULL;
    for (const struct device_info *info = catalog->devices; info < catalog->devices + catalog->count; info++) {
        if (info->unusable || strcmp(info->type, type) != 0) continue;
        if (!best || (best->uses_host_memory && !info->uses_host_memory)) best = info;
    }
    return best;
}

static const char *what_to_do(const struct device_catalog *catalog)
{
    return catalog->hint ? catalog->hint : "`raysphere devices` lists what there is";
}

static const struct device_info *by_index(const struct device_catalog *catalog, const char *choice, struct error *err)
{
    unsigned long index = strtoul(choice, NULL, 10);
    if (!*choice || choice[strspn(choice, "0123456789")])
        error_set(err, ERROR_BAD_INPUT, "--device is '%s'; it takes auto, gpu, cpu or an index", choice);
    else if (index >= catalog->count)
        error_set(err, ERROR_DEVICE, "there is no OpenCL device %s; %s", choice, what_to_do(catalog));
    else if (catalog->devices[index].unusable)
        error_set(err, ERROR_DEVICE, "device %lu (%s) cannot be used: %s", index, catalog->devices[index].name,
                  catalog->devices[index].unusable);
    else
        return &catalog->devices[index];
    return NULL;
}

const struct device_info *device_catalog_choose(const struct device_catalog *catalog, const char *choice,
                                                struct error *err)
{
    bool any = strcmp(choice, "auto") == 0;
    if (!any && strcmp(choice, "gpu") != 0 && strcmp(choice, "cpu") != 0) return by_index(catalog, choice, err);

    const struct device_info *info = best_usable(catalog, any ? "gpu" : choice);
    if (!info && any) info = best_usable(catalog, "cpu");
    if (!info)
        error_set(err, ERROR_DEVICE, "found no usable %s device with OpenCL; %s", any ? "gpu or cpu" : choice,
                  what_to_do(catalog));
    return info;
}
