/* The scan against a running sum, around every size at which it changes its ways. */
#include "device/runtime/primitives.h"
#include "support.h"

static void check_scan(struct test *test, size_t count)
{
    const u32 sentinel = 0xdeadbeef;
    test->size = count;
    u32 *values = host_memory(test, (count + 2) * sizeof *values);
    for (size_t i = 0; i <= count; i++) values[i] = random_bits(test) % 500;
    values[count + 1] = sentinel;

    cl_mem buffer = to_device(test, values, (count + 2) * sizeof *values);
    scan(test->stream, buffer, count);
    const u32 *sums = from_device(test, buffer, (count + 2) * sizeof *sums);

    u32 sum = 0;
    for (size_t i = 0; i <= count; sum += values[i++]) CHECK(test, sums[i] == sum);
    CHECK(test, sums[count + 1] == sentinel);
    end_case(test);
}

void run_tests(struct test *test)
{
    const size_t edges[] = {2,
                            RUN_PER_ITEM,
                            GROUP,
                            SCAN_BLOCK,
                            4 * SCAN_BLOCK,
                            9 * SCAN_BLOCK,
                            GROUP * SCAN_BLOCK,
                            SCAN_BLOCK * SCAN_BLOCK};
    for (size_t i = 0; i < COUNT_OF(edges) && (!test->small || edges[i] <= 4 * SCAN_BLOCK); i++)
        for (size_t count = edges[i] - 1; count <= edges[i] + 1; count++) check_scan(test, count);
}
