/* Queues commands, and accounts for their time and scratch memory. */
#include "device/runtime/stream.h"

#include "base/block.h"

#include <assert.h>
#include <stdio.h>

struct stream *stream_open(struct device *device, struct error *err)
{
    struct stream *stream = block_new(sizeof *stream, err);
    if (!stream) return NULL;
    *stream = (struct stream){.device = device};
    cl_int status;
    stream->queue = clCreateCommandQueue(device->context, device->info->handle, CL_QUEUE_PROFILING_ENABLE, &status);
    if (opencl_ok(status, "clCreateCommandQueue", err))
        stream->span_sums = memory_take(&device->memory, SCAN_BLOCK * sizeof(cl_uint), LONG_LIVED, err);
    if (stream->span_sums) stream->staging = block_take(device->host_pool, STAGING_SIZE, err);
    if (stream->staging) return stream;
    stream_close(stream);
    return NULL;
}

void stream_close(struct stream *stream)
{
    if (!stream) return;
    for (size_t i = 0; i < NUM_KERNELS; i++)
        if (stream->kernels[i]) clReleaseKernel(stream->kernels[i]);
    for (size_t i = 0; i < NO_PROGRAM; i++)
        if (stream->walks[i]) clReleaseKernel(stream->walks[i]);
    if (stream->queue) clReleaseCommandQueue(stream->queue);
    memory_give(&stream->device->memory, stream->span_sums, LONG_LIVED);
    block_free(stream->staging);
    block_free(stream);
}

cl_mem stream_scratch(struct stream *stream, size_t size)
{
    assert(stream->scratch_count < MAX_SCRATCH_BUFFERS);
    if (stream_failed(stream)) return NULL;
    return stream->scratch[stream->scratch_count++] =
               memory_take(&stream->device->memory, size, SHORT_LIVED, &stream->error);
}

void stream_drop_scratch(struct stream *stream, size_t kept)
{
    while (stream->scratch_count > kept)
        memory_give(&stream->device->memory, stream->scratch[--stream->scratch_count], SHORT_LIVED);
}

cl_mem stream_keep(struct stream *stream, size_t size)
{
    return stream_failed(stream) ? NULL : memory_take(&stream->device->memory, size, LONG_LIVED, &stream->error);
}

void *stream_host_memory(struct stream *stream, struct arena *arena, size_t size)
{
    return stream_failed(stream) ? NULL
                                 : arena_adopt(arena, block_take(stream->device->host_pool, size, &stream->error));
}

/* Where the next command's event goes. */
static cl_event *next_event(struct stream *stream)
{
    assert(stream->command_count < MAX_COMMANDS);
    return &stream->commands[stream->command_count].event;
}

static void note_command(struct stream *stream, cl_int status, const char *call, enum kernel kernel)
{
    if (opencl_ok(status, call, &stream->error)) stream->commands[stream->command_count++].kernel = kernel;
}

void stream_write(struct stream *stream, cl_mem buffer, size_t offset, size_t size, const void *data)
{
    if (stream_failed(stream) || !size) return;
    cl_int status =
        clEnqueueWriteBuffer(stream->queue, buffer, CL_FALSE, offset, size, data, 0, NULL, next_event(stream));
    note_command(stream, status, "clEnqueueWriteBuffer", NUM_KERNELS);
}

void stream_read(struct stream *stream, cl_mem buffer, size_t offset, size_t size, void *data)
{
    if (stream_failed(stream) || !size) return;
    cl_int status =
        clEnqueueReadBuffer(stream->queue, buffer, CL_FALSE, offset, size, data, 0, NULL, next_event(stream));
    note_command(stream, status, "clEnqueueReadBuffer", NUM_KERNELS);
}

void stream_copy(struct stream *stream, cl_mem source, cl_mem target, size_t size)
{
    if (stream_failed(stream) || !size) return;
    cl_int status = clEnqueueCopyBuffer(stream->queue, source, target, 0, 0, size, 0, NULL, next_event(stream));
    note_command(stream, status, "clEnqueueCopyBuffer", NUM_KERNELS);
}

void stream_zero(struct stream *stream, cl_mem buffer, size_t size)
{
    if (stream_failed(stream)) return;
    cl_uint zero = 0;
    cl_int status =
        clEnqueueFillBuffer(stream->queue, buffer, &zero, sizeof zero, 0, size, 0, NULL, next_event(stream));
    note_command(stream, status, "clEnqueueFillBuffer", KERNEL_ZERO);
}

void stream_require(struct stream *stream, program_id program)
{
    if (stream_failed(stream) || stream->device->programs.built[program]) return;
    if (stream->builds_programs) {
        program_build(stream->device, program, &stream->error);
        return;
    }
    error_set(&stream->error, ERROR_NOT_COMPILED, "a program is yet to be built");
    error_set_index(&stream->error, program);
}

/* NULL if the stream has failed. */
static cl_kernel find_kernel(struct stream *stream, enum kernel kernel, program_id program)
{
    cl_kernel *own = kernel >= KERNEL_WALK ? &stream->walks[program] : &stream->kernels[kernel];
    stream_require(stream, program);
    if (stream_failed(stream)) return NULL;
    cl_int status = CL_SUCCESS;
    if (!*own) *own = clCreateKernel(stream->device->programs.built[program], kernel_name(kernel), &status);
    return opencl_ok(status, "clCreateKernel", &stream->error) ? *own : NULL;
}

void stream_launch(struct stream *stream, enum kernel kernel, program_id program, size_t items,
                   const struct argument *arguments, size_t count)
{
    cl_kernel own = items ? find_kernel(stream, kernel, program) : NULL;
    if (!own) return;
    for (cl_uint i = 0; i < count; i++)
        if (!opencl_ok(clSetKernelArg(own, i, arguments[i].size, arguments[i].value), "clSetKernelArg", &stream->error))
            return;
    size_t group = kernel_group_size(stream->device, kernel), global = roundup(items, group);
    cl_int status = clEnqueueNDRangeKernel(stream->queue, own, 1, NULL, &global, &group, 0, NULL, next_event(stream));
    note_command(stream, status, "clEnqueueNDRangeKernel", kernel);
}

void stream_flush(struct stream *stream)
{
    if (!stream_failed(stream)) opencl_ok(clFlush(stream->queue), "clFlush", &stream->error);
}

/* clFinish succeeds even if the driver has terminated a command, as a display's watchdog does. Only its event tells. */
static bool ran_to_its_end(const struct command *command, struct error *err)
{
    cl_int outcome = CL_COMPLETE;
    cl_int status = clGetEventInfo(command->event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof outcome, &outcome, NULL);
    if (status != CL_SUCCESS || outcome >= CL_COMPLETE) return opencl_ok(status, "clGetEventInfo", err);
    char what[96];
    snprintf(what, sizeof what, "the driver terminated a command: %s",
             command->kernel == NUM_KERNELS ? "a transfer" : kernel_name(command->kernel));
    return opencl_ok(outcome, what, err);
}

struct span {
    cl_ulong start, end;
};

static struct span span_of(const struct command *command)
{
    struct span span = {0};
    clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_START, sizeof span.start, &span.start, NULL);
    clGetEventProfilingInfo(command->event, CL_PROFILING_COMMAND_END, sizeof span.end, &span.end, NULL);
    return span;
}

/* Notes the times of the commands, which have all ended, and forgets them. */
static void retire_commands(struct stream *stream)
{
    struct lap *lap = &stream->lap;
    for (size_t i = 0; i < stream->command_count && !stream_failed(stream); i++) {
        const struct command *command = &stream->commands[i];
        struct span span = span_of(command);
        if (!lap->first) lap->first = span.start;
        lap->last = span.end;
        if (command->kernel == NUM_KERNELS) continue;
        if (!lap->first_kernel) lap->first_kernel = span.start;
        lap->last_kernel = span.end;
        stream->device->kernel_times[command->kernel].launches++;
        stream->device->kernel_times[command->kernel].nanoseconds += span.end - span.start;
    }
    while (stream->command_count) clReleaseEvent(stream->commands[--stream->command_count].event);
    stream->checked_count = 0;
}

bool stream_wait(struct stream *stream)
{
    cl_int status = clFinish(stream->queue);
    if (!stream_failed(stream)) opencl_ok(status, "clFinish", &stream->error);
    while (!stream_failed(stream) && stream->checked_count < stream->command_count)
        ran_to_its_end(&stream->commands[stream->checked_count++], &stream->error);
    /* Not always, since the device is idle meanwhile. */
    if (stream->command_count > MAX_COMMANDS / 2) retire_commands(stream);
    return !stream_failed(stream);
}

double stream_latest_kernel_ms(const struct stream *stream)
{
    size_t count = stream->command_count;
    while (count && stream->commands[count - 1].kernel == NUM_KERNELS) count--;
    struct span span = count ? span_of(&stream->commands[count - 1]) : (struct span){0};
    return (double)(span.end - span.start) * 1e-6;
}

bool stream_end_lap(struct stream *stream, struct stream_timing *timing)
{
    bool ok = stream_wait(stream);
    retire_commands(stream);
    struct lap lap = stream->lap;
    stream->lap = (struct lap){0};
    if (!ok || !timing) return ok;
    if (!lap.first_kernel) lap.first_kernel = lap.last_kernel = lap.last;
    timing->upload += (double)(cl_long)(lap.first_kernel - lap.first) * 1e-6;
    timing->compute += (double)(cl_long)(lap.last_kernel - lap.first_kernel) * 1e-6;
    timing->download += (double)(cl_long)(lap.last - lap.last_kernel) * 1e-6;
    return true;
}

bool stream_finish(struct stream *stream, struct stream_timing *timing, struct error *err)
{
    bool ok = stream_end_lap(stream, timing);
    stream_drop_scratch(stream, 0);
    if (ok) return true;

    /* Other programs may have filled the device, and a driver may say so only when a buffer is first used. */
    if (stream->error.code == ERROR_DEVICE_MEMORY) memory_drop_idle(&stream->device->memory);
    *err = stream->error;
    stream->error.code = ERROR_NONE;
    return false;
}

bool stream_is_alive(struct stream *stream)
{
    struct error ignored;
    stream_read(stream, stream->span_sums, 0, sizeof(cl_uint), stream->staging);
    return stream_finish(stream, NULL, &ignored);
}
