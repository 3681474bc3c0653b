/* Compiled programs on disk, keyed on source, options, device and driver. The cache only saves time, so whatever goes
 * wrong with it counts as a miss. */
#pragma once

#include "device/runtime/device.h"

/* A built program, or NULL. */
cl_program program_cache_load(const struct device *device, const char *source, const char *options);

void program_cache_save(const struct device *device, const char *source, const char *options, cl_program program);
