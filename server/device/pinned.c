/* OpenCL's one way to pinned memory is to map a buffer that it allocated on the host. The source's context is the queue
 * that does the mapping. */
#include "device/pinned.h"

static cl_context context_of(cl_command_queue queue)
{
    cl_context context = NULL;
    clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    return context;
}

static void *pin(void *queue, size_t size, void **handle)
{
    cl_mem buffer = clCreateBuffer(context_of(queue), CL_MEM_ALLOC_HOST_PTR, size, NULL, NULL);
    if (!buffer) return NULL;
    void *mapped =
        clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_WRITE_INVALIDATE_REGION, 0, size, 0, NULL, NULL, NULL);
    if (mapped)
        *handle = buffer;
    else
        clReleaseMemObject(buffer);
    return mapped;
}

static void unpin(void *queue, void *mapped, void *handle)
{
    clEnqueueUnmapMemObject(queue, handle, mapped, 0, NULL, NULL);
    clFinish(queue);
    clReleaseMemObject(handle);
}

static void release(void *queue)
{
    cl_context context = context_of(queue);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

struct block_pool *pinned_pool_open(cl_context context, cl_device_id device, size_t idle_limit, struct error *err)
{
    cl_int status;
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    if (!opencl_ok(status, "clCreateCommandQueue", err)) return NULL;
    clRetainContext(context);
    struct block_pool *pool = block_pool_open((struct block_source){pin, unpin, release, queue}, idle_limit, err);
    if (!pool) release(queue);
    return pool;
}
