/* Device buffers, counted against a limit and pooled, since a driver takes longer to allocate one than most kernels
 * take to fill it. Any thread may call. */
#pragma once

#include "base/common.h"
#include "device/runtime/catalog.h"
#include "device/runtime/opencl.h"

#include <pthread.h>

#define MAX_IDLE_BUFFERS 128

struct memory {
    cl_context context;
    const struct device_info *device;
    uint64_t limit;
    uint64_t scratch_limit; /* Idle buffers are kept only while they and the short-lived ones stay within it. */

    pthread_mutex_t lock;
    uint64_t bytes, peak_bytes;
    uint64_t idle_bytes, short_lived_bytes; /* Parts of `bytes`. */
    struct idle_buffer {
        cl_mem buffer;
        size_t size;
    } idle[MAX_IDLE_BUFFERS]; /* Oldest first. */
    size_t idle_count;
};

enum lifetime {
    SHORT_LIVED, /* Any idle buffer up to twice the size will do. */
    LONG_LIVED,
};

void memory_init(struct memory *memory, cl_context context, const struct device_info *device, uint64_t limit,
                 uint64_t scratch_limit);
void memory_release(struct memory *memory);

/* At least `size` bytes, with whatever they held before. */
cl_mem memory_take(struct memory *memory, size_t size, enum lifetime lifetime, struct error *err);

/* With the lifetime that it was taken for. No command that uses the buffer may be unfinished. Accepts NULL. */
void memory_give(struct memory *memory, cl_mem buffer, enum lifetime lifetime);

/* Bytes that can still be taken. */
uint64_t memory_room(struct memory *memory);

void memory_drop_idle(struct memory *memory);
void memory_read_use(struct memory *memory, uint64_t *bytes, uint64_t *peak_bytes);

/* 0 for NULL. */
size_t buffer_size(cl_mem buffer);
