/* The pool of large host blocks. */
#include "base/block.h"

#include <pthread.h>
#include <stdlib.h>

#define SMALLEST_POOLED (256 * KIB)
#define LARGEST_POOLED GIB
#define MOST_IDLE_BYTES GIB

struct header {
    struct header *next; /* In its arena, or among the idle. */
    size_t capacity;     /* Of the whole allocation; 0 if it is not pooled. */
    void *pin_handle;
    _Alignas(max_align_t) char data[];
};

static struct {
    pthread_mutex_t lock;
    struct header *idle; /* Most recently freed first. */
    size_t idle_bytes;
    struct block_source source;
} pool = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct header *header_of(void *block)
{
    return (struct header *)((char *)block - offsetof(struct header, data));
}

/* Four sizes to a doubling: similar requests share blocks, and at most a fifth of one is unused. */
static size_t size_class(size_t size)
{
    size_t step = SMALLEST_POOLED / 4;
    while (step * 8 < size) step *= 2;
    return roundup(size, step);
}

static void discard_all(struct header *header)
{
    while (header) {
        struct header *next = header->next;
        if (header->pin_handle)
            pool.source.unpin(pool.source.context, header, header->pin_handle);
        else
            free(header);
        header = next;
    }
}

static struct header *take_idle(size_t capacity)
{
    pthread_mutex_lock(&pool.lock);
    struct header **link = &pool.idle;
    while (*link && (*link)->capacity != capacity) link = &(*link)->next;
    struct header *header = *link;
    if (header) {
        *link = header->next;
        pool.idle_bytes -= capacity;
    }
    pthread_mutex_unlock(&pool.lock);
    return header;
}

static struct header *allocate(size_t size)
{
    size_t capacity = size >= SMALLEST_POOLED && size <= LARGEST_POOLED ? size_class(size) : 0;
    struct header *header = capacity ? take_idle(capacity) : NULL;
    if (header) return header;

    void *pin_handle = NULL;
    if (capacity && pool.source.pin) header = pool.source.pin(pool.source.context, capacity, &pin_handle);
    if (!header) header = malloc(MAX(size, capacity));
    if (header) *header = (struct header){.capacity = capacity, .pin_handle = pin_handle};
    return header;
}

void *block_new(size_t size, struct error *err)
{
    struct header *header = size < SIZE_MAX / 2 ? allocate(sizeof *header + size) : NULL;
    if (header) return header->data;
    error_set(err, ERROR_HOST_MEMORY, "the host has no room for %zu more bytes", size);
    return NULL;
}

void block_free(void *block)
{
    if (!block) return;
    struct header *header = header_of(block);
    if (!header->capacity) {
        free(header);
        return;
    }

    pthread_mutex_lock(&pool.lock);
    header->next = pool.idle;
    pool.idle = header;
    pool.idle_bytes = 0;
    struct header **link = &pool.idle;
    for (; *link && pool.idle_bytes + (*link)->capacity <= MOST_IDLE_BYTES; link = &(*link)->next)
        pool.idle_bytes += (*link)->capacity;
    struct header *oldest = *link;
    *link = NULL;
    pthread_mutex_unlock(&pool.lock);
    discard_all(oldest);
}

void *arena_alloc(struct arena *arena, size_t size, struct error *err)
{
    void *block = block_new(size, err);
    if (!block) return NULL;
    header_of(block)->next = arena->newest;
    arena->newest = header_of(block);
    return block;
}

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct header *header = arena->newest;
        arena->newest = header->next;
        block_free(header->data);
    }
}

void block_pool_use(const struct block_source *source)
{
    pthread_mutex_lock(&pool.lock);
    discard_all(pool.idle);
    pool.idle = NULL;
    pool.idle_bytes = 0;
    pool.source = source ? *source : (struct block_source){0};
    pthread_mutex_unlock(&pool.lock);
}

size_t block_pool_idle_bytes(void)
{
    pthread_mutex_lock(&pool.lock);
    size_t bytes = pool.idle_bytes;
    pthread_mutex_unlock(&pool.lock);
    return bytes;
}
