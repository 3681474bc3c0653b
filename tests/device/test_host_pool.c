/* Each device has a pool of its own, whose pinned blocks outlive it. */
#include "device/runtime/pinned.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static void *pin_and_count(void *pins, size_t size, void **handle)
{
    ++*(int *)pins;
    return *handle = malloc(size);
}

static void unpin(void *pins, void *memory, void *handle)
{
    (void)pins, (void)handle;
    free(memory);
}

static void pins_only_what_is_used_again(struct test *test)
{
    struct error err;
    int pins = 0;
    struct block_pool *pool = block_pool_open((struct block_source){pin_and_count, unpin, NULL, &pins},
                                              (struct block_limits){.total = GIB, .idle = GIB}, &err);
    struct arena kept = {.pool = pool};
    for (int i = 0; i < 3; i++) CHECK(test, arena_alloc(&kept, 8 * MIB, &err));
    CHECK(test, pins == 0);
    for (int i = 0; i < 4; i++) block_free(block_take(pool, 8 * MIB, &err));
    CHECK(test, pins == 1);
    CHECK(test, arena_alloc(&kept, MIB / 2, &err) && pins == 2);
    arena_release(&kept);
    block_pool_close(pool);
}

static void prefaulting_loses_no_write(struct test *test)
{
    struct error err;
    struct arena arena = {0};
    size_t size = 32 * MIB;
    char *block = arena_alloc(&arena, size, &err);
    CHECK(test, block);
    memset(block, 7, size / 4);
    block_prefault(block, size);
    memset(block + size / 4, 7, size - size / 4);
    arena_end_prefaults(&arena);
    CHECK(test, block[0] == 7 && memcmp(block, block + 1, size - 1) == 0);

    block = arena_alloc(&arena, size, &err);
    CHECK(test, block);
    block_prefault(block, size);
    arena_release(&arena); /* While its threads are at work. */
}

void run_tests(struct test *test)
{
    pins_only_what_is_used_again(test);
    prefaulting_loses_no_write(test);

    struct error err;
    struct device *device = device_open("auto", NULL, 0, (struct notice_sink){0}, &err);
    CHECK(test, device);
    struct block_pool *pool =
        pinned_pool_open(device->context, device->info, (struct block_limits){.total = 5 * MIB, .idle = 3 * MIB}, &err);
    CHECK(test, pool);
    char *blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = block_take(pool, MIB, &err);
        CHECK(test, blocks[i]);
        memset(blocks[i], (int)i, MIB);
    }

    CHECK(test, !block_take(pool, MIB, &err) && err.code == ERROR_HOST_MEMORY);

    for (size_t i = 0; i < 3; i++) block_free(blocks[i]);
    CHECK(test, block_pool_idle(pool) > 2 * MIB && block_pool_idle(pool) <= 3 * MIB);
    CHECK(test, block_pool_idle(device->host_pool) == 0);
    char *reused = block_take(pool, MIB, &err);
    CHECK(test, reused && block_pool_idle(pool) < 2 * MIB);
    block_free(reused);
    char *smaller = block_take(pool, 3 * MIB / 4, &err), *much_smaller = block_take(pool, MIB / 4, &err);
    CHECK(test, smaller == reused && much_smaller && block_pool_idle(pool) > MIB);
    block_free(smaller);
    block_free(much_smaller);
    char *large = block_take(pool, 7 * MIB / 2, &err);
    CHECK(test, large && block_pool_idle(pool) == 0);
    block_free(large);
    block_free(blocks[3]);
    char *pinned = block_take(pool, MIB, &err);
    CHECK(test, pinned);
    memset(pinned, 3, MIB);

    block_pool_close(pool);
    device_close(device);
    CHECK(test, pinned[0] == 3 && pinned[MIB - 1] == 3);
    block_free(pinned);
}
