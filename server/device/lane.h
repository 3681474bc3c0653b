/* One thread's way onto the device: an in-order queue, with kernels and scratch buffers of its own.
 *
 * A lane remembers its first failure and ignores what is asked of it after that, so a sequence of steps needs a check
 * only where the host reads a result. lane_finish reports the failure and makes the lane usable again. */
#pragma once

#include "device/device.h"

#define MAX_SCRATCH_BUFFERS 32
#define MAX_COMMANDS 512

/* Milliseconds on the device's clock. `compute` runs from the first kernel's start to the last one's end; the others
 * are what came before and after. */
struct lane_timing {
    double upload, compute, download;
};

struct lane {
    struct device *device;
    cl_command_queue queue;
    cl_kernel kernels[KERNEL_COUNT];
    struct error error;

    cl_mem span_sums; /* For scans. */
    cl_mem scratch[MAX_SCRATCH_BUFFERS];
    size_t scratch_count;
    void *staging; /* A pinned block, for gathering small uploads into one. */

    struct command {
        cl_event event;
        enum kernel kernel; /* KERNEL_COUNT for a transfer. */
    } commands[MAX_COMMANDS];
    size_t command_count;
};

#define STAGING_SIZE (512 * KIB)

struct lane *lane_open(struct device *device, struct error *err);
void lane_close(struct lane *lane);

static inline bool lane_failed(const struct lane *lane)
{
    return lane->error.code != ERROR_NONE;
}

/* A buffer until lane_finish. */
cl_mem lane_scratch(struct lane *lane, size_t size);

/* A buffer until the caller hands it to memory_give. */
cl_mem lane_keep(struct lane *lane, size_t size);

/* Transfers do not wait: the host's memory stays in use until lane_wait or lane_finish. */
void lane_write(struct lane *lane, cl_mem buffer, size_t offset, size_t size, const void *data);
void lane_read(struct lane *lane, cl_mem buffer, size_t offset, size_t size, void *data);
void lane_zero(struct lane *lane, cl_mem buffer, size_t size);

/* Compiles the kernel now, rather than at its first launch. */
void lane_prepare(struct lane *lane, enum kernel kernel);

struct argument {
    size_t size;
    const void *value;
};

void lane_launch(struct lane *lane, enum kernel kernel, size_t items, const struct argument *arguments, size_t count);

/* Launches at least `items` work-items, in whole work-groups. The kernel's arguments follow, each in one of these. */
#define LAUNCH(lane, kernel, items, ...)                               \
    lane_launch(lane, kernel, items, (struct argument[]){__VA_ARGS__}, \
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
void lane_flush(struct lane *lane);

/* Waits for all that is queued. False if the lane has failed. */
bool lane_wait(struct lane *lane);

/* Waits, gives back the scratch buffers, and adds to `timing`, which may be NULL. */
bool lane_finish(struct lane *lane, struct lane_timing *timing, struct error *err);

/* Whether the device still takes commands. For a lane that has just finished. */
bool lane_is_alive(struct lane *lane);
