/* Why the machine offers no better device, and what its user can do about that. */
#pragma once

#include "device/runtime/catalog.h"

/* What the loader's platforms show, beyond their devices. */
struct platform_signs {
    bool empty_pocl, empty_rusticl; /* The driver has loaded, but offers no device. */
};

#define POCL_PLATFORM "Portable Computing Language"
#define RUSTICL_PLATFORM "rusticl"

/* PoCL compiles kernels into its cache and runs them from there, and may abort if it cannot. Returns why, or NULL. */
const char *pocl_cache_fault(void);

/* Sets the catalog's hint. */
void advise(struct device_catalog *catalog, struct platform_signs signs);
