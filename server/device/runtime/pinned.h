/* Pinned host memory, for a GPU's pool of blocks. */
#pragma once

#include "base/block.h"
#include "device/runtime/catalog.h"
#include "device/runtime/opencl.h"

/* The pool keeps the context alive for as long as any of its blocks is. */
struct block_pool *pinned_pool_open(cl_context context, const struct device_info *device, struct block_limits limits,
                                    struct error *err);
