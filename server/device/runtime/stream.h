/* One thread's way onto the device: an in-order queue, with kernels and scratch buffers of its own.
 *
 * A stream remembers its first failure and ignores what is asked of it after that, so a sequence of steps needs a check
 * only where the host reads a result. stream_finish reports the failure and makes the stream usable again. */
#pragma once

#include "device/runtime/device.h"

#define MAX_SCRATCH_BUFFERS 64
#define MAX_COMMANDS 512 /* Twice as many as may be queued between two waits. */

/* Milliseconds on the device's clock. `compute` runs from the first kernel's start to the last one's end; the others
 * are what came before and after. */
struct stream_timing {
    double upload, compute, download;
};

struct stream {
    struct device *device;
    cl_command_queue queue;
    cl_kernel kernels[NUM_KERNELS], walks[NO_PROGRAM];
    bool builds_programs; /* Otherwise it fails for one that is missing, with ERROR_NOT_COMPILED and its id as the
                             index. */
    struct error error;

    cl_mem span_sums; /* For scans. */
    cl_mem scratch[MAX_SCRATCH_BUFFERS];
    size_t scratch_count;
    void *staging; /* A pinned block, for gathering small uploads into one. */

    struct command {
        cl_event event;
        enum kernel kernel; /* NUM_KERNELS for a transfer. */
    } commands[MAX_COMMANDS];
    size_t command_count, checked_count;
    struct lap {
        cl_ulong first, first_kernel, last_kernel, last; /* On the device's clock, or 0. */
    } lap;
};

#define STAGING_SIZE (512 * KIB)

struct stream *stream_open(struct device *device, struct error *err);
void stream_close(struct stream *stream);

static inline bool stream_failed(const struct stream *stream)
{
    return stream->error.code != ERROR_NONE;
}

/* A buffer until stream_finish. */
cl_mem stream_scratch(struct stream *stream, size_t size);

/* Gives back all but the first `kept` of them early. The stream must have been waited for. */
void stream_drop_scratch(struct stream *stream, size_t kept);

/* A buffer until the caller hands it to memory_give. */
cl_mem stream_keep(struct stream *stream, size_t size);

/* Memory to download to, pinned on a GPU, which lasts as long as the arena. */
void *stream_host_memory(struct stream *stream, struct arena *arena, size_t size);

/* Transfers do not wait: the host's memory stays in use until stream_wait or stream_finish. */
void stream_write(struct stream *stream, cl_mem buffer, size_t offset, size_t size, const void *data);
void stream_read(struct stream *stream, cl_mem buffer, size_t offset, size_t size, void *data);
void stream_copy(struct stream *stream, cl_mem source, cl_mem target, size_t size);
void stream_zero(struct stream *stream, cl_mem buffer, size_t size);

/* Makes sure of the program now, rather than after the work that comes before its launch. */
void stream_require(struct stream *stream, program_id program);

struct argument {
    size_t size;
    const void *value;
};

void stream_launch(struct stream *stream, enum kernel kernel, program_id program, size_t items,
                   const struct argument *arguments, size_t count);

/* Launches at least `items` work-items, in whole work-groups. The kernel's arguments follow, each in one of these. */
#define LAUNCH(stream, kernel, items, ...) LAUNCH_FROM(stream, kernel, program_of_kernel(kernel), items, __VA_ARGS__)
#define LAUNCH_FROM(stream, kernel, program, items, ...)                            \
    stream_launch(stream, kernel, program, items, (struct argument[]){__VA_ARGS__}, \
                  sizeof((struct argument[]){__VA_ARGS__}) / sizeof(struct argument))
#define BUFFER(buffer)             \
    {                              \
        sizeof(cl_mem), (cl_mem[]) \
        {                          \
            buffer                 \
        }                          \
    }
#define UINT(value)                  \
    {                                \
        sizeof(cl_uint), (cl_uint[]) \
        {                            \
            (cl_uint)(value)         \
        }                            \
    }
#define RECORD(record)            \
    {                             \
        sizeof(record), &(record) \
    }

/* Sends what is queued on its way. */
void stream_flush(struct stream *stream);

/* Waits for all that is queued. False if the stream has failed, or the driver has terminated any of it. */
bool stream_wait(struct stream *stream);

/* How long the latest kernel took, once it has been waited for. 0 if that is not known any more. */
double stream_latest_kernel_ms(const struct stream *stream);

/* Waits, and adds the time since the last lap's end to `timing`, which may be NULL. */
bool stream_end_lap(struct stream *stream, struct stream_timing *timing);

/* Ends the lap, and gives back the scratch buffers. */
bool stream_finish(struct stream *stream, struct stream_timing *timing, struct error *err);

/* Whether the device still takes commands. For a stream that has just finished. */
bool stream_is_alive(struct stream *stream);
