/* Each device has a pool of its own, whose pinned blocks outlive it. */
#include "device/pinned.h"
#include "support.h"

#include <string.h>

void run_tests(struct test *test)
{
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
    CHECK(test, reused[MIB - 1] == 2);
    block_free(reused);
    char *smaller = block_take(pool, 3 * MIB / 4, &err), *much_smaller = block_take(pool, MIB / 4, &err);
    CHECK(test, smaller == reused && much_smaller && block_pool_idle(pool) > MIB);
    block_free(smaller);
    block_free(much_smaller);
    char *large = block_take(pool, 7 * MIB / 2, &err);
    CHECK(test, large && block_pool_idle(pool) == 0);
    block_free(large);

    block_pool_close(pool);
    device_close(device);
    CHECK(test, blocks[3][0] == 3 && blocks[3][MIB - 1] == 3);
    block_free(blocks[3]);
}
