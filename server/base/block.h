/* Host memory for bulk data. Large blocks are pooled, which spares page faults, and on a GPU they are pinned, which
 * makes transfers about five times faster. Small ones come from malloc. Any thread may call. */
#pragma once

#include "base/common.h"
#include "base/error.h"

/* Uninitialised and aligned as malloc's. NULL with ERROR_HOST_MEMORY when there is none. */
void *block_new(size_t size, struct error *err);
void block_free(void *block);

/* Blocks that are released together. Starts zeroed, and belongs to one thread at a time. */
struct arena {
    void *newest;
};

void *arena_alloc(struct arena *arena, size_t size, struct error *err);
void arena_release(struct arena *arena);

/* Where pinned memory comes from. `pin` returns NULL when it has none, and fills in the handle that `unpin` gets. */
struct block_source {
    void *(*pin)(void *context, size_t size, void **handle);
    void (*unpin)(void *context, void *memory, void *handle);
    void *context;
};

/* Empties the pool and takes later large blocks from `source`, or from malloc if that is NULL. Blocks of the former
 * source must have been freed. */
void block_pool_use(const struct block_source *source);

/* Bytes of large blocks that wait in the pool. */
size_t block_pool_idle_bytes(void);
