/* Host memory for bulk data. A pool keeps large blocks for reuse, which spares page faults, and on a GPU it pins those
 * that are reused, which makes transfers about five times faster. Small blocks come from malloc. Any thread may call.
 */
#pragma once

#include "base/common.h"
#include "base/error.h"

struct block_pool;

/* Uninitialised and aligned as malloc's. NULL with ERROR_HOST_MEMORY when there is none. `pool` may be NULL. */
void *block_take(struct block_pool *pool, size_t size, struct error *err);

/* Says that the block's first `size` bytes are about to be filled. If its pages are new, other threads fault them in
 * meanwhile, until the block is freed or arena_end_prefaults is called. */
void block_prefault(void *block, size_t size);

/* Also after the block's pool was closed. */
void block_free(void *block);

static inline void *block_new(size_t size, struct error *err)
{
    return block_take(NULL, size, err);
}

/* Blocks that are released together. Starts zeroed, but for the pool, and belongs to one thread at a time. */
struct arena {
    void *newest;
    struct block_pool *pool; /* For data that travels to or from the device. NULL: malloc. */
};

void *arena_alloc(struct arena *arena, size_t size, struct error *err);

/* Makes the block the arena's, and returns it. Accepts NULL. */
void *arena_adopt(struct arena *arena, void *block);

/* For blocks that may be kept for long: the threads of block_prefault end here. */
void arena_end_prefaults(struct arena *arena);

void arena_release(struct arena *arena);

/* Where pinned memory comes from. `pin` returns NULL when it has none, and fills in the handle that `unpin` gets. */
struct block_source {
    void *(*pin)(void *context, size_t size, void **handle);
    void (*unpin)(void *context, void *memory, void *handle);
    void (*release)(void *context); /* Once the pool is closed and its last block is freed. */
    void *context;
};

/* Bytes of large blocks. Under a control group's limit malloc never fails: the kernel kills the process instead. */
struct block_limits {
    size_t total, idle;
};

/* With a source of zeros, blocks come from malloc. */
struct block_pool *block_pool_open(struct block_source source, struct block_limits limits, struct error *err);

/* No more blocks may be taken, but those in use stay valid until they are freed. Accepts NULL. */
void block_pool_close(struct block_pool *pool);

/* Whether it pins blocks. Accepts NULL. */
bool block_pool_pins(const struct block_pool *pool);

/* Bytes of large blocks that wait in the pool. */
size_t block_pool_idle(struct block_pool *pool);
