/* The pool of device buffers. */
#include "device/runtime/memory.h"

#include <inttypes.h>
#include <string.h>

#define SMALLEST_BUFFER (4 * KIB)

void memory_init(struct memory *memory, cl_context context, const struct device_info *device, uint64_t limit,
                 uint64_t scratch_limit)
{
    *memory = (struct memory){.context = context, .device = device, .limit = limit, .scratch_limit = scratch_limit};
    pthread_mutex_init(&memory->lock, NULL);
}

size_t buffer_size(cl_mem buffer)
{
    size_t size = 0;
    if (buffer) clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    return size;
}

/* Eight sizes to a doubling. */
static size_t size_class(size_t size)
{
    size_t step = SMALLEST_BUFFER;
    while (step * 16 < size) step *= 2;
    return roundup(MAX(size, 1), step);
}

/* With the lock held. */
static struct idle_buffer remove_idle(struct memory *memory, size_t index)
{
    struct idle_buffer idle = memory->idle[index];
    memmove(&memory->idle[index], &memory->idle[index + 1], (--memory->idle_count - index) * sizeof idle);
    memory->idle_bytes -= idle.size;
    return idle;
}

/* With the lock held, which it lets go of while the driver works. */
static void release_oldest(struct memory *memory)
{
    struct idle_buffer oldest = remove_idle(memory, 0);
    memory->bytes -= oldest.size;
    pthread_mutex_unlock(&memory->lock);
    clReleaseMemObject(oldest.buffer);
    pthread_mutex_lock(&memory->lock);
}

/* With the lock held. Makes way for `size` more short-lived bytes. */
static void trim_idle(struct memory *memory, size_t size)
{
    while (memory->idle_count && memory->idle_bytes + memory->short_lived_bytes + size > memory->scratch_limit)
        release_oldest(memory);
}

/* With the lock held. The smallest that fits, and of those the newest. */
static cl_mem take_idle(struct memory *memory, size_t least, size_t most)
{
    size_t best = memory->idle_count;
    for (size_t i = 0; i < memory->idle_count; i++) {
        if (memory->idle[i].size < least || memory->idle[i].size > most) continue;
        best = i;
        most = memory->idle[i].size;
    }
    return best < memory->idle_count ? remove_idle(memory, best).buffer : NULL;
}

/* With the lock held. */
static bool reserve(struct memory *memory, size_t size, struct error *err)
{
    while (memory->idle_count && memory->bytes + size > memory->limit) release_oldest(memory);
    if (memory->bytes + size > memory->limit)
        return fail_limit(err, "--max-device-memory", ERROR_DEVICE_MEMORY,
                          "the device has no room for %zu more bytes: %" PRIu64 " of %" PRIu64
                          " are in use (--max-device-memory)",
                          size, memory->bytes, memory->limit);
    memory->bytes += size;
    memory->peak_bytes = MAX(memory->peak_bytes, memory->bytes);
    return true;
}

static cl_mem create_buffer(struct memory *memory, size_t size, struct error *err)
{
    /* Left to itself, PoCL allocates at the first use, and aborts the process if that fails. */
    cl_mem_flags at_once = strcmp(memory->device->type, "cpu") == 0 ? CL_MEM_ALLOC_HOST_PTR : 0;
    cl_int status;
    cl_mem buffer = clCreateBuffer(memory->context, CL_MEM_READ_WRITE | at_once, size, NULL, &status);
    return opencl_ok(status, "clCreateBuffer", err) ? buffer : NULL;
}

cl_mem memory_take(struct memory *memory, size_t size, enum lifetime lifetime, struct error *err)
{
    if (size > memory->device->max_buffer_bytes) {
        error_set(err, ERROR_DEVICE_MEMORY,
                  "this needs a buffer of %zu bytes, and the device allows %" PRIu64 " (CL_DEVICE_MAX_MEM_ALLOC_SIZE)",
                  size, memory->device->max_buffer_bytes);
        return NULL;
    }
    size = MIN(size_class(size), memory->device->max_buffer_bytes);
    pthread_mutex_lock(&memory->lock);
    cl_mem buffer = take_idle(memory, size, lifetime == SHORT_LIVED ? 2 * size : size);
    if (!buffer && lifetime == SHORT_LIVED) trim_idle(memory, size);
    if (!buffer && reserve(memory, size, err)) {
        pthread_mutex_unlock(&memory->lock);
        buffer = create_buffer(memory, size, err);
        pthread_mutex_lock(&memory->lock);
        if (!buffer) memory->bytes -= size;
    }
    if (lifetime == SHORT_LIVED) memory->short_lived_bytes += buffer_size(buffer);
    pthread_mutex_unlock(&memory->lock);
    return buffer;
}

void memory_give(struct memory *memory, cl_mem buffer, enum lifetime lifetime)
{
    if (!buffer) return;
    size_t size = buffer_size(buffer);
    pthread_mutex_lock(&memory->lock);
    while (memory->idle_count == MAX_IDLE_BUFFERS) release_oldest(memory);
    memory->idle[memory->idle_count++] = (struct idle_buffer){buffer, size};
    memory->idle_bytes += size;
    if (lifetime == SHORT_LIVED) memory->short_lived_bytes -= size;
    trim_idle(memory, 0);
    pthread_mutex_unlock(&memory->lock);
}

uint64_t memory_room(struct memory *memory)
{
    pthread_mutex_lock(&memory->lock);
    uint64_t room = memory->limit - (memory->bytes - memory->idle_bytes);
    pthread_mutex_unlock(&memory->lock);
    return room;
}

void memory_drop_idle(struct memory *memory)
{
    pthread_mutex_lock(&memory->lock);
    while (memory->idle_count) release_oldest(memory);
    pthread_mutex_unlock(&memory->lock);
}

void memory_read_use(struct memory *memory, uint64_t *bytes, uint64_t *peak_bytes)
{
    pthread_mutex_lock(&memory->lock);
    *bytes = memory->bytes;
    *peak_bytes = memory->peak_bytes;
    pthread_mutex_unlock(&memory->lock);
}

void memory_release(struct memory *memory)
{
    memory_drop_idle(memory);
    pthread_mutex_destroy(&memory->lock);
}
