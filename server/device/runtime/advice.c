/* OpenCL's loader drops a driver without a word, so the causes are looked for here. */
#include "device/runtime/advice.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SYSTEM_VENDORS "/etc/OpenCL/vendors"
#define NVIDIA_DRIVER "libnvidia-opencl.so.1"
#define UNWRITABLE_CACHE "cannot write its cache: set POCL_CACHE_DIR to a writable folder"

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *pocl_cache_fault(void)
{
    const char *own = setting("POCL_CACHE_DIR"), *caches = setting("XDG_CACHE_HOME"), *home = setting("HOME");
    char folder[PATH_MAX];
    if (own)
        snprintf(folder, sizeof folder, "%s", own);
    else
        snprintf(folder, sizeof folder, "%s%s/pocl",
                 caches ? caches
                 : home ? home
                        : "/tmp",
                 !caches && home ? "/.cache" : "");

    struct statvfs disk;
    if (statvfs(folder, &disk) != 0) return NULL;
    if (disk.f_flag & ST_NOEXEC)
        return "PoCL's cache is on a disk that is mounted noexec: set POCL_CACHE_DIR to a folder on another";
    return access(folder, W_OK) == 0 ? NULL : "PoCL " UNWRITABLE_CACHE;
}

/* Adds a cause to the hint, unless it is there already or does not fit. */
__attribute__((format(printf, 2, 3))) static void add(struct device_catalog *catalog, const char *format, ...)
{
    char cause[sizeof catalog->hint_text], *text = catalog->hint_text;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (strstr(text, cause) || (*text && strlen(text) + strlen("; ") + strlen(cause) >= sizeof cause)) return;
    stpcpy(*text ? stpcpy(text + strlen(text), "; ") : text, cause);
    catalog->hint = text;
}

/* Returns what the dynamic linker said against the library, or NULL. */
static const char *load_fault(const char *library)
{
    void *handle = dlopen(library, RTLD_LAZY);
    if (!handle) return dlerror();
    dlclose(handle);
    return NULL;
}

/* Tries the drivers that the loader's files name, and reports those that fail if asked to. True if one is NVIDIA's. */
static bool try_drivers(struct device_catalog *catalog, const char *vendors, bool report)
{
    char pattern[PATH_MAX];
    const char *extension = strrchr(vendors, '.');
    snprintf(pattern, sizeof pattern, "%s%s", vendors, extension && strcmp(extension, ".icd") == 0 ? "" : "/*.icd");
    glob_t files = {0};
    glob(pattern, 0, NULL, &files);

    bool names_nvidia = false;
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char library[PATH_MAX] = "";
        FILE *file = fopen(files.gl_pathv[i], "re");
        if (!file) continue;
        if (fgets(library, sizeof library, file)) library[strcspn(library, "\n")] = '\0';
        fclose(file);
        bool is_nvidia = strstr(library, "libnvidia-opencl");
        names_nvidia |= is_nvidia;
        const char *fault = report && *library ? load_fault(library) : NULL;
        if (fault)
            add(catalog, "the driver of %s did not load (%.250s): %s", basename(files.gl_pathv[i]), fault,
                is_nvidia                  ? "a container needs Docker's --gpus all or Apptainer's --nv"
                : strstr(fault, "GLIBCXX") ? "name its own libstdc++.so.6 in LD_PRELOAD"
                                           : "install it again");
    }
    globfree(&files);
    return names_nvidia;
}

static void explain_drivers(struct device_catalog *catalog, bool has_gpu)
{
    const char *chosen = setting("OCL_ICD_VENDORS");
    bool registered = try_drivers(catalog, chosen ? chosen : SYSTEM_VENDORS, !has_gpu);
    for (size_t i = 0; i < catalog->count; i++)
        if (strstr(catalog->devices[i].platform, "NVIDIA")) return;
    if (load_fault(NVIDIA_DRIVER)) return;
    if (registered)
        add(catalog,
            "NVIDIA's driver offers no device: check nvidia-smi, CUDA_VISIBLE_DEVICES, and that your job has a GPU");
    else
        add(catalog, "NVIDIA's OpenCL driver is installed but not registered: write the line " NVIDIA_DRIVER " into %s",
            chosen ? "nvidia.icd in the folder that OCL_ICD_VENDORS names"
                   : SYSTEM_VENDORS "/nvidia.icd, or without root into a folder that OCL_ICD_VENDORS names");
}

void advise(struct device_catalog *catalog, struct platform_signs signs)
{
    bool has_any = false, has_gpu = false, has_pocl = signs.empty_pocl;
    const struct device_info *end = catalog->devices + catalog->count;
    for (const struct device_info *info = catalog->devices; info < end; info++) {
        has_any |= !info->unusable;
        has_gpu |= !info->unusable && strcmp(info->type, "gpu") == 0;
        has_pocl |= strcmp(info->platform, POCL_PLATFORM) == 0;
    }

    if (signs.empty_pocl) add(catalog, "PoCL offers no device, as happens when it " UNWRITABLE_CACHE);
    for (const struct device_info *info = catalog->devices; info < end; info++)
        if (info->unusable && (!has_gpu || strcmp(info->type, "cpu") == 0))
            add(catalog, "%.60s cannot be used: %s", info->name, info->unusable);
    explain_drivers(catalog, has_gpu);
    if (signs.empty_rusticl && !has_gpu)
        add(catalog, "Mesa's rusticl offers no device: set RUSTICL_ENABLE to your GPU's driver (radeonsi or iris) and "
                     "RUSTICL_FEATURES=fp64");
    if (!has_any && !has_pocl)
        add(catalog, "install your GPU's OpenCL driver, or PoCL for the CPU: `apt install pocl-opencl-icd`, or "
                     "without root `conda install -c conda-forge pocl` and set "
                     "OCL_ICD_VENDORS=$CONDA_PREFIX/etc/OpenCL/vendors");
    if (!has_gpu && !catalog->hint)
        add(catalog, "a GPU needs its OpenCL driver in %s, and access to its files in /dev",
            setting("OCL_ICD_VENDORS") ? "the folder that OCL_ICD_VENDORS names" : SYSTEM_VENDORS);
}
