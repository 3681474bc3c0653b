/* An entry is a file named after its key, which holds a checksum and then the binary. Drivers may crash on a damaged
 * binary, so none reaches them. */
#include "device/runtime/program_cache.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FNV_BASIS UINT64_C(0xcbf29ce484222325)
#define FNV_PRIME UINT64_C(0x100000001b3)

struct entry {
    uint64_t checksum; /* Of the key and the binary. */
    unsigned char binary[];
};

static uint64_t fnv1a(uint64_t hash, const void *data, size_t size)
{
    for (size_t i = 0; i < size; i++) hash = (hash ^ ((const unsigned char *)data)[i]) * FNV_PRIME;
    return hash;
}

/* Returns the key. */
static uint64_t locate(const struct device *device, const char *source, const char *options, char path[PATH_MAX])
{
    const struct device_info *info = device->info;
    const char *parts[] = {source, options, info->name, info->version, info->platform, info->driver};
    uint64_t key = FNV_BASIS;
    for (size_t i = 0; i < COUNT_OF(parts); i++) key = fnv1a(key, parts[i], strlen(parts[i]) + 1);
    snprintf(path, PATH_MAX, "%s/%016" PRIx64 ".bin", device->programs.cache, key);
    return key;
}

static struct entry *read_entry(const char *path, size_t *binary_size)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return NULL;
    struct stat about;
    struct entry *entry = NULL;
    if (fstat(fileno(file), &about) == 0 && (size_t)about.st_size > sizeof *entry)
        entry = malloc((size_t)about.st_size);
    if (entry && fread(entry, (size_t)about.st_size, 1, file) == 1) {
        *binary_size = (size_t)about.st_size - sizeof *entry;
    } else {
        free(entry);
        entry = NULL;
    }
    fclose(file);
    return entry;
}

cl_program program_cache_load(const struct device *device, const char *source, const char *options)
{
    char path[PATH_MAX];
    uint64_t key = locate(device, source, options, path);
    size_t size = 0;
    struct entry *entry = read_entry(path, &size);
    cl_device_id id = device->info->handle;
    cl_program program = NULL;
    if (entry && entry->checksum == fnv1a(key, entry->binary, size)) {
        const unsigned char *binary = entry->binary;
        program = clCreateProgramWithBinary(device->context, 1, &id, &size, &binary, NULL, NULL);
    }
    free(entry);
    if (program && clBuildProgram(program, 1, &id, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void make_parent_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

/* Through a rename, so that daemons that share the folder never see half an entry. */
static void write_entry(char *path, const struct entry *entry, size_t size)
{
    char draft[PATH_MAX + 8];
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    make_parent_folders(path);
    int file = mkstemp(draft);
    if (file < 0) return;
    bool written = write(file, entry, size) == (ssize_t)size;
    if (close(file) != 0 || !written || rename(draft, path) != 0) unlink(draft);
}

void program_cache_save(const struct device *device, const char *source, const char *options, cl_program program)
{
    size_t size = 0;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS || !size) return;
    struct entry *entry = calloc(1, sizeof *entry + size);
    if (!entry) return;
    unsigned char *binary = entry->binary;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) == CL_SUCCESS) {
        char path[PATH_MAX];
        entry->checksum = fnv1a(locate(device, source, options, path), binary, size);
        write_entry(path, entry, sizeof *entry + size);
    }
    free(entry);
}
