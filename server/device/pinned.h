/* Pinned host memory, for a GPU's pool of blocks. */
#pragma once

#include "base/block.h"
#include "device/opencl.h"

/* The pool keeps the context alive for as long as any of its blocks is. */
struct block_pool *pinned_pool_open(cl_context context, cl_device_id device, size_t idle_limit, struct error *err);
