/* The OpenCL devices of this machine, and the choice of one. */
#pragma once

#include "base/common.h"
#include "base/error.h"

#define MAX_DEVICES 64

struct device_info {
    unsigned index;
    char name[128], platform[128], driver[128], version[128];
    const char *type; /* "gpu", "cpu" or "other". */
    uint64_t memory_bytes, max_buffer_bytes;
    bool uses_host_memory; /* A CPU, or an integrated GPU. */
    unsigned compute_units;
    const char *unusable; /* Why it cannot serve, or NULL. */
    void *handle;         /* Its cl_device_id. */
};

struct device_catalog {
    struct device_info devices[MAX_DEVICES];
    size_t count;
    const char *hint;    /* The likely causes of a missing device and their remedies, or NULL. */
    char hint_text[450]; /* Leaves room in an error's detail. */
};

void device_catalog_read(struct device_catalog *catalog);

/* `choice` is "auto", "gpu", "cpu" or an index. Returns an entry of the catalog, or NULL. */
const struct device_info *device_catalog_choose(const struct device_catalog *catalog, const char *choice,
                                                struct error *err);
