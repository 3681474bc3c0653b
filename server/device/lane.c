/* Queues commands, and accounts for their time and scratch memory. */
#include "device/lane.h"

#include "base/block.h"

#include <assert.h>
#include <stdlib.h>

struct lane *lane_open(struct device *device, struct error *err)
{
    struct lane *lane = block_new(sizeof *lane, err);
    if (!lane) return NULL;
    *lane = (struct lane){.device = device};
    cl_int status;
    lane->queue = clCreateCommandQueue(device->context, device->info->handle, CL_QUEUE_PROFILING_ENABLE, &status);
    if (opencl_ok(status, "clCreateCommandQueue", err))
        lane->span_sums = memory_take(&device->memory, (TILE + 1) * sizeof(cl_uint), LONG_LIVED, err);
    if (lane->span_sums) lane->staging = block_new(STAGING_SIZE, err);
    if (lane->staging) return lane;
    lane_close(lane);
    return NULL;
}

void lane_close(struct lane *lane)
{
    if (!lane) return;
    for (size_t i = 0; i < KERNEL_COUNT; i++)
        if (lane->kernels[i]) clReleaseKernel(lane->kernels[i]);
    if (lane->queue) clReleaseCommandQueue(lane->queue);
    memory_give(&lane->device->memory, lane->span_sums, LONG_LIVED);
    block_free(lane->staging);
    block_free(lane);
}

cl_mem lane_scratch(struct lane *lane, size_t size)
{
    assert(lane->scratch_count < MAX_SCRATCH_BUFFERS);
    if (lane_failed(lane)) return NULL;
    return lane->scratch[lane->scratch_count++] = memory_take(&lane->device->memory, size, SHORT_LIVED, &lane->error);
}

cl_mem lane_keep(struct lane *lane, size_t size)
{
    return lane_failed(lane) ? NULL : memory_take(&lane->device->memory, size, LONG_LIVED, &lane->error);
}

/* Where the next command's event goes. */
static cl_event *next_event(struct lane *lane)
{
    assert(lane->command_count < MAX_COMMANDS);
    return &lane->commands[lane->command_count].event;
}

static void note_command(struct lane *lane, cl_int status, const char *call, enum kernel kernel)
{
    if (opencl_ok(status, call, &lane->error)) lane->commands[lane->command_count++].kernel = kernel;
}

void lane_write(struct lane *lane, cl_mem buffer, size_t offset, size_t size, const void *data)
{
    if (lane_failed(lane) || !size) return;
    cl_int status = clEnqueueWriteBuffer(lane->queue, buffer, CL_FALSE, offset, size, data, 0, NULL, next_event(lane));
    note_command(lane, status, "clEnqueueWriteBuffer", KERNEL_COUNT);
}

void lane_read(struct lane *lane, cl_mem buffer, size_t offset, size_t size, void *data)
{
    if (lane_failed(lane) || !size) return;
    cl_int status = clEnqueueReadBuffer(lane->queue, buffer, CL_FALSE, offset, size, data, 0, NULL, next_event(lane));
    note_command(lane, status, "clEnqueueReadBuffer", KERNEL_COUNT);
}

void lane_zero(struct lane *lane, cl_mem buffer, size_t size)
{
    if (lane_failed(lane)) return;
    cl_uint zero = 0;
    cl_int status = clEnqueueFillBuffer(lane->queue, buffer, &zero, sizeof zero, 0, size, 0, NULL, next_event(lane));
    note_command(lane, status, "clEnqueueFillBuffer", KERNEL_ZERO);
}

void lane_prepare(struct lane *lane, enum kernel kernel)
{
    if (!lane_failed(lane) && !lane->kernels[kernel])
        lane->kernels[kernel] = kernel_new(lane->device, kernel, &lane->error);
}

void lane_launch(struct lane *lane, enum kernel kernel, size_t items, const struct argument *arguments, size_t count)
{
    lane_prepare(lane, kernel);
    if (lane_failed(lane) || !items) return;
    for (cl_uint i = 0; i < count; i++) {
        cl_int status = clSetKernelArg(lane->kernels[kernel], i, arguments[i].size, arguments[i].value);
        if (!opencl_ok(status, "clSetKernelArg", &lane->error)) return;
    }
    size_t group = kernel >= KERNEL_WALK ? lane->device->tuning.walk_group : GROUP, global = roundup(items, group);
    cl_int status =
        clEnqueueNDRangeKernel(lane->queue, lane->kernels[kernel], 1, NULL, &global, &group, 0, NULL, next_event(lane));
    note_command(lane, status, "clEnqueueNDRangeKernel", kernel);
}

void lane_flush(struct lane *lane)
{
    if (!lane_failed(lane)) opencl_ok(clFlush(lane->queue), "clFlush", &lane->error);
}

bool lane_wait(struct lane *lane)
{
    cl_int status = clFinish(lane->queue);
    return !lane_failed(lane) && opencl_ok(status, "clFinish", &lane->error);
}

static void add_timing(struct lane *lane, struct lane_timing *timing)
{
    cl_ulong first = 0, first_kernel = 0, last_kernel = 0, last = 0;
    for (size_t i = 0; i < lane->command_count; i++) {
        const struct command *command = &lane->commands[i];
        cl_ulong start = 0;
        clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
        clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_END, sizeof last, &last, NULL);
        if (!first) first = start;
        if (command->kernel == KERNEL_COUNT) continue;
        if (!first_kernel) first_kernel = start;
        last_kernel = last;
        lane->device->kernel_times[command->kernel].launches++;
        lane->device->kernel_times[command->kernel].nanoseconds += last - start;
    }
    if (!timing) return;
    if (!first_kernel) first_kernel = last_kernel = last;
    timing->upload += (double)(cl_long)(first_kernel - first) * 1e-6;
    timing->compute += (double)(cl_long)(last_kernel - first_kernel) * 1e-6;
    timing->download += (double)(cl_long)(last - last_kernel) * 1e-6;
}

bool lane_finish(struct lane *lane, struct lane_timing *timing, struct error *err)
{
    bool ok = lane_wait(lane);
    if (ok) add_timing(lane, timing);
    while (lane->command_count) clReleaseEvent(lane->commands[--lane->command_count].event);
    while (lane->scratch_count) memory_give(&lane->device->memory, lane->scratch[--lane->scratch_count], SHORT_LIVED);
    if (ok) return true;

    /* Other programs may have filled the device, and a driver may say so only when a buffer is first used. */
    if (lane->error.code == ERROR_DEVICE_MEMORY) memory_drop_idle(&lane->device->memory);
    *err = lane->error;
    lane->error.code = ERROR_NONE;
    return false;
}

bool lane_is_alive(struct lane *lane)
{
    struct error ignored;
    lane_read(lane, lane->span_sums, 0, sizeof(cl_uint), lane->staging);
    return lane_finish(lane, NULL, &ignored);
}
