/* OpenCL's one way to pinned memory is to map a buffer that it allocated on the host. */
#include "device/runtime/pinned.h"

struct pinner {
    cl_context context;
    cl_command_queue queue;
    uint64_t max_buffer_bytes;
};

static void *pin(void *context, size_t size, void **handle)
{
    const struct pinner *pinner = context;
    if (size > pinner->max_buffer_bytes) return NULL;
    cl_mem buffer = clCreateBuffer(pinner->context, CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
    if (!buffer) return NULL;
    void *mapped = clEnqueueMapBuffer(pinner->queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL,
                                      NULL, NULL);
    if (mapped)
        *handle = buffer;
    else
        clReleaseMemObject(buffer);
    return mapped;
}

static void unpin(void *context, void *mapped, void *handle)
{
    const struct pinner *pinner = context;
    clEnqueueUnmapMemObject(pinner->queue, handle, mapped, 0, NULL, NULL);
    clFinish(pinner->queue);
    clReleaseMemObject(handle);
}

static void release(void *context)
{
    struct pinner *pinner = context;
    if (pinner->queue) clReleaseCommandQueue(pinner->queue);
    clReleaseContext(pinner->context);
    block_free(pinner);
}

struct block_pool *pinned_pool_open(cl_context context, const struct device_info *device, struct block_limits limits,
                                    struct error *err)
{
    struct pinner *pinner = block_new(sizeof *pinner, err);
    if (!pinner) return NULL;
    cl_int status;
    clRetainContext(context);
    *pinner =
        (struct pinner){context, clCreateCommandQueue(context, device->handle, 0, &status), device->max_buffer_bytes};
    struct block_pool *pool = NULL;
    if (opencl_ok(status, "clCreateCommandQueue", err))
        pool = block_pool_open((struct block_source){pin, unpin, release, pinner}, limits, err);
    if (!pool) release(pinner);
    return pool;
}
