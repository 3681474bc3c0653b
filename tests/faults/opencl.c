/* Stands between the daemon and OpenCL: fails or terminates the call that a test chooses, loses the device,
 * misreports its limits and speed, stalls or fails a build, and counts the objects that are alive. */
#include "preload.h"

#include <CL/cl.h>

#define LOST CL_OUT_OF_RESOURCES /* What NVIDIA's driver says from then on. */

/* As DeviceControls in __init__.py. */
static struct {
    _Atomic int64_t allocation_countdown, launch_countdown; /* n: the n-th call from now fails. */
    _Atomic int64_t termination_countdown; /* n: the n-th launch from now is accepted, but never runs. */
    _Atomic int64_t lost;
    _Atomic int64_t max_buffer, largest_buffer; /* Bytes: what to report, unless 0, and the most that was asked for. */
    _Atomic int64_t command_ns;                 /* Unless 0, what every command is said to have taken. */
    _Atomic int64_t stalled,
        waiting;                  /* While the first is set, clFinish waits. The second counts the threads in there. */
    _Atomic int64_t compilations; /* From source. */
    _Atomic int64_t builds_stalled, builds_waiting; /* As `stalled` and `waiting`, for clBuildProgram. */
    _Atomic int64_t builds_fail; /* While it is set, no binary is accepted and the source has a mistake. */
    _Atomic int64_t contexts, queues, programs, kernels, buffers, events;
} * controls;

__attribute__((constructor)) static void start(void)
{
    controls = map_controls(sizeof *controls);
}

static void *counted(_Atomic int64_t *count, void *object)
{
    *count += object != NULL;
    return object;
}

static void *refused(cl_int status, cl_int *errcode_ret)
{
    if (errcode_ret) *errcode_ret = status;
    return NULL;
}

static cl_int enqueued(const cl_event *event, cl_int status)
{
    controls->events += event && status == CL_SUCCESS;
    return status;
}

static void stall(const _Atomic int64_t *stalled, _Atomic int64_t *waiting)
{
    if (!*stalled) return;
    ++*waiting;
    while (*stalled) usleep(1000);
    --*waiting;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): shorter names than the standard's.
#define COUNT_REFERENCES(Kind, type, count)   \
    cl_int clRetain##Kind(type object)        \
    {                                         \
        controls->count++;                    \
        return REAL(clRetain##Kind)(object);  \
    }                                         \
    cl_int clRelease##Kind(type object)       \
    {                                         \
        controls->count--;                    \
        return REAL(clRelease##Kind)(object); \
    }

COUNT_REFERENCES(Context, cl_context, contexts)
COUNT_REFERENCES(CommandQueue, cl_command_queue, queues)
COUNT_REFERENCES(Program, cl_program, programs)
COUNT_REFERENCES(Kernel, cl_kernel, kernels)
COUNT_REFERENCES(MemObject, cl_mem, buffers)
COUNT_REFERENCES(Event, cl_event, events)

cl_context clCreateContext(const cl_context_properties *properties, cl_uint count, const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *status)
{
    return counted(&controls->contexts, REAL(clCreateContext)(properties, count, devices, notify, data, status));
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties properties,
                                      cl_int *status)
{
    return counted(&controls->queues, REAL(clCreateCommandQueue)(context, device, properties, status));
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings, const size_t *sizes,
                                     cl_int *status)
{
    controls->compilations++;
    if (controls->builds_fail)
        return counted(&controls->programs,
                       REAL(clCreateProgramWithSource)(context, 1, &(const char *){"#error injected"}, NULL, status));
    return counted(&controls->programs, REAL(clCreateProgramWithSource)(context, count, strings, sizes, status));
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint count, const cl_device_id *devices,
                                     const size_t *sizes, const unsigned char **binaries, cl_int *statuses,
                                     cl_int *status)
{
    if (controls->builds_fail) return refused(CL_INVALID_BINARY, status);
    return counted(&controls->programs,
                   REAL(clCreateProgramWithBinary)(context, count, devices, sizes, binaries, statuses, status));
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                      void (*notify)(cl_program, void *), void *data)
{
    stall(&controls->builds_stalled, &controls->builds_waiting);
    return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_kernel clCreateKernel(cl_program program, const char *name, cl_int *status)
{
    return counted(&controls->kernels, REAL(clCreateKernel)(program, name, status));
}

/* Pinned host memory is left out of the countdown: the daemon can do without it. */
cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *status)
{
    if ((int64_t)size > controls->largest_buffer) controls->largest_buffer = (int64_t)size;
    if (flags != CL_MEM_ALLOC_HOST_PTR && runs_out(&controls->allocation_countdown))
        return refused(CL_MEM_OBJECT_ALLOCATION_FAILURE, status);
    return counted(&controls->buffers, REAL(clCreateBuffer)(context, flags, size, host, status));
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t size, void *value, size_t *actual_size)
{
    cl_int status = REAL(clGetDeviceInfo)(device, what, size, value, actual_size);
    if (what == CL_DEVICE_MAX_MEM_ALLOC_SIZE && value && controls->max_buffer)
        *(cl_ulong *)value = controls->max_buffer;
    return status;
}

cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info what, size_t size, void *value, size_t *actual_size)
{
    if (!controls->command_ns) return REAL(clGetEventProfilingInfo)(event, what, size, value, actual_size);
    *(cl_ulong *)value = 1 + (what == CL_PROFILING_COMMAND_END ? controls->command_ns : 0);
    return CL_SUCCESS;
}

/* The launches behind a terminated one go with it, until the thread waits. */
static _Thread_local bool terminating;

cl_int clFinish(cl_command_queue queue)
{
    terminating = false;
    stall(&controls->stalled, &controls->waiting);
    return REAL(clFinish)(queue);
}

static cl_int terminate(cl_command_queue queue, cl_event *event)
{
    cl_context context;
    terminating = true;
    REAL(clGetCommandQueueInfo)(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    *event = REAL(clCreateUserEvent)(context, NULL);
    return REAL(clSetUserEventStatus)(*event, CL_OUT_OF_RESOURCES);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                              const size_t *global, const size_t *local, cl_uint waits, const cl_event *wait_list,
                              cl_event *event)
{
    if (controls->lost) return LOST;
    if (runs_out(&controls->launch_countdown)) return CL_OUT_OF_RESOURCES;
    if (terminating || runs_out(&controls->termination_countdown)) return enqueued(event, terminate(queue, event));
    return enqueued(
        event, REAL(clEnqueueNDRangeKernel)(queue, kernel, dimensions, offset, global, local, waits, wait_list, event));
}

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                           void *host, cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (controls->lost) return LOST;
    return enqueued(event,
                    REAL(clEnqueueReadBuffer)(queue, buffer, blocking, offset, size, host, waits, wait_list, event));
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset, size_t size,
                            const void *host, cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (controls->lost) return LOST;
    return enqueued(event,
                    REAL(clEnqueueWriteBuffer)(queue, buffer, blocking, offset, size, host, waits, wait_list, event));
}

cl_int clEnqueueFillBuffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
                           size_t offset, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (controls->lost) return LOST;
    return enqueued(
        event, REAL(clEnqueueFillBuffer)(queue, buffer, pattern, pattern_size, offset, size, waits, wait_list, event));
}

cl_int clEnqueueCopyBuffer(cl_command_queue queue, cl_mem source, cl_mem target, size_t source_offset,
                           size_t target_offset, size_t size, cl_uint waits, const cl_event *wait_list, cl_event *event)
{
    if (controls->lost) return LOST;
    return enqueued(event, REAL(clEnqueueCopyBuffer)(queue, source, target, source_offset, target_offset, size, waits,
                                                     wait_list, event));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
