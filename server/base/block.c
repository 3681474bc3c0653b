/* Pools of large host blocks. */
#include "base/block.h"

#include "base/prefault.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#define SMALLEST_POOLED (256 * KIB)
#define LARGEST_PINNED_AT_ONCE MIB
#define LARGEST_KEPT GIB
#define HUGE_PAGE (2 * MIB)

struct header {
    struct header *next;     /* In its arena, or among the idle. */
    struct block_pool *pool; /* NULL if it is not pooled. */
    size_t capacity;         /* Of the whole allocation. */
    void *pin_handle;
    bool is_fresh; /* Its pages have yet to be faulted in. */
    struct prefault *prefault;
    _Alignas(max_align_t) char data[];
};

struct block_pool {
    struct block_source source;
    struct block_limits limits;
    pthread_mutex_t lock;
    struct header *idle; /* Most recently freed first. */
    size_t idle_bytes, lent_bytes;
    atomic_size_t references; /* One for each block that is lent, and one until it is closed. */
};

static struct header *header_of(void *block)
{
    return (struct header *)((char *)block - offsetof(struct header, data));
}

/* Eight sizes to a doubling, so that a request that is a little larger than the last finds its block. */
static size_t size_class(size_t size)
{
    size_t step = SMALLEST_POOLED / 8;
    while (step * 16 < size) step *= 2;
    return roundup(size, step);
}

/* With the lock held, which it lets go of. Keeps as many of the newest idle blocks as the limits allow. */
static void trim_and_unlock(struct block_pool *pool)
{
    size_t most = MIN(pool->limits.idle, pool->limits.total - pool->lent_bytes);
    pool->idle_bytes = 0;
    struct header **link = &pool->idle;
    for (; *link && pool->idle_bytes + (*link)->capacity <= most; link = &(*link)->next)
        pool->idle_bytes += (*link)->capacity;
    struct header *header = *link;
    *link = NULL;
    pthread_mutex_unlock(&pool->lock);

    while (header) {
        struct header *next = header->next;
        if (header->pin_handle)
            pool->source.unpin(pool->source.context, header, header->pin_handle);
        else
            free(header);
        header = next;
    }
}

static void drop_reference(struct block_pool *pool)
{
    if (--pool->references) return;
    if (pool->source.release) pool->source.release(pool->source.context);
    pthread_mutex_destroy(&pool->lock);
    free(pool);
}

/* With the lock held. The smallest that fits, unless over half of it would be unused. */
static struct header *take_idle(struct block_pool *pool, size_t capacity)
{
    struct header **best = NULL;
    for (struct header **link = &pool->idle; *link; link = &(*link)->next)
        if ((*link)->capacity >= capacity && (*link)->capacity < (best ? (*best)->capacity : 2 * capacity)) best = link;
    if (!best) return NULL;
    struct header *header = *best;
    *best = header->next;
    return header;
}

/* Huge pages take a 512th of the faults. Many systems give them only on request. */
static void *allocate_pageable(size_t size)
{
    if (size < 2 * HUGE_PAGE) return malloc(size);
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE, size) != 0) return NULL;
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

static struct header *allocate(struct block_pool *pool, size_t capacity, bool pinned)
{
    void *pin_handle = NULL;
    struct header *header = NULL;
    if (pinned && block_pool_pins(pool)) header = pool->source.pin(pool->source.context, capacity, &pin_handle);
    if (!header) header = allocate_pageable(capacity);
    if (header)
        *header =
            (struct header){.pool = pool, .capacity = capacity, .pin_handle = pin_handle, .is_fresh = !pin_handle};
    return header;
}

/* Pinning costs what it saves in eight transfers. So it waits until a block has come back and is wanted again, which a
 * result that its user keeps never does. */
static struct header *reuse(struct block_pool *pool, struct header *header)
{
    header->is_fresh = false;
    if (header->pin_handle || !block_pool_pins(pool)) return header;
    size_t capacity = header->capacity;
    free(header);
    return allocate(pool, capacity, true);
}

/* Ends a loan. `header` is the block to keep, or NULL. */
static void take_back(struct block_pool *pool, size_t capacity, struct header *header)
{
    pthread_mutex_lock(&pool->lock);
    pool->lent_bytes -= capacity;
    if (header) {
        header->next = pool->idle;
        pool->idle = header;
    }
    trim_and_unlock(pool);
    drop_reference(pool);
}

static struct header *lend(struct block_pool *pool, size_t capacity)
{
    pthread_mutex_lock(&pool->lock);
    if (capacity > pool->limits.total - pool->lent_bytes) {
        pthread_mutex_unlock(&pool->lock);
        return NULL;
    }
    pool->references++;
    struct header *header = take_idle(pool, capacity);
    if (header) capacity = header->capacity;
    pool->lent_bytes += capacity;
    trim_and_unlock(pool);
    header = header ? reuse(pool, header) : allocate(pool, capacity, capacity <= LARGEST_PINNED_AT_ONCE);
    if (!header) take_back(pool, capacity, NULL);
    return header;
}

void *block_take(struct block_pool *pool, size_t size, struct error *err)
{
    size_t whole = sizeof(struct header) + size;
    struct header *header = NULL;
    if (size < SIZE_MAX / 2 && pool && whole >= SMALLEST_POOLED)
        header = lend(pool, whole <= LARGEST_KEPT ? size_class(whole) : whole);
    else if (size < SIZE_MAX / 2)
        header = allocate(NULL, whole, false);
    if (header) return header->data;
    error_set(err, ERROR_HOST_MEMORY, "the host has no room for %zu more bytes", size);
    return NULL;
}

void block_prefault(void *block, size_t size)
{
    struct header *header = header_of(block);
    if (header->is_fresh) header->prefault = prefault_start(block, size);
    header->is_fresh = false;
}

static void end_prefault(struct header *header)
{
    prefault_stop(header->prefault);
    header->prefault = NULL;
}

void block_free(void *block)
{
    if (!block) return;
    struct header *header = header_of(block);
    end_prefault(header);
    bool kept = header->pool && header->capacity <= LARGEST_KEPT;
    if (header->pool) take_back(header->pool, header->capacity, kept ? header : NULL);
    if (!kept) free(header);
}

void *arena_adopt(struct arena *arena, void *block)
{
    if (!block) return NULL;
    header_of(block)->next = arena->newest;
    arena->newest = header_of(block);
    return block;
}

void *arena_alloc(struct arena *arena, size_t size, struct error *err)
{
    return arena_adopt(arena, block_take(arena->pool, size, err));
}

void arena_end_prefaults(struct arena *arena)
{
    for (struct header *header = arena->newest; header; header = header->next) end_prefault(header);
}

void arena_release(struct arena *arena)
{
    while (arena->newest) {
        struct header *header = arena->newest;
        arena->newest = header->next;
        block_free(header->data);
    }
}

struct block_pool *block_pool_open(struct block_source source, struct block_limits limits, struct error *err)
{
    struct block_pool *pool = malloc(sizeof *pool);
    if (!pool) {
        error_set(err, ERROR_HOST_MEMORY, "the host has no memory left");
        return NULL;
    }
    *pool = (struct block_pool){.source = source, .limits = limits, .references = 1};
    pthread_mutex_init(&pool->lock, NULL);
    return pool;
}

void block_pool_close(struct block_pool *pool)
{
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    pool->limits.idle = 0;
    trim_and_unlock(pool);
    drop_reference(pool);
}

bool block_pool_pins(const struct block_pool *pool)
{
    return pool && pool->source.pin;
}

size_t block_pool_idle(struct block_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t bytes = pool->idle_bytes;
    pthread_mutex_unlock(&pool->lock);
    return bytes;
}
