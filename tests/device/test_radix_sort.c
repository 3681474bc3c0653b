/* The radix sort against qsort: order, stability, and the pairs outside the range left alone. */
#include "device/runtime/primitives.h"
#include "support.h"

#include <stdlib.h>

#define MARGIN 3

struct pair {
    u64 key;
    u32 value;
};

static int by_key_then_value(const void *left, const void *right)
{
    const struct pair *a = left, *b = right;
    if (a->key != b->key) return a->key < b->key ? -1 : 1;
    return (a->value > b->value) - (a->value < b->value);
}

/* Keys are random in the bits of `varying`, and ones elsewhere, like the padding of a short tile, as far as
 * `largest` has bits. */
static void check_sort(struct test *test, size_t count, u64 varying, u64 largest)
{
    size_t total = count + 2 * MARGIN;
    test->size = count;
    u64 *keys = host_memory(test, total * sizeof *keys);
    u32 *values = host_memory(test, total * sizeof *values);
    struct pair *expected = host_memory(test, total * sizeof *expected);
    for (size_t i = 0; i < total; i++) {
        keys[i] = (random_bits(test) | ~varying) & largest;
        values[i] = (u32)i;
        expected[i] = (struct pair){keys[i], values[i]};
    }
    qsort(expected + MARGIN, count, sizeof *expected, by_key_then_value);

    struct sortable pairs = sortable_new(test->stream, to_device(test, values, total * sizeof *values), total);
    stream_write(test->stream, pairs.keys, 0, total * sizeof *keys, keys);
    radix_sort(test->stream, &pairs, MARGIN, count, largest);
    keys = from_device(test, pairs.keys, total * sizeof *keys);
    values = from_device(test, pairs.values, total * sizeof *values);
    for (size_t i = 0; i < total; i++) CHECK(test, keys[i] == expected[i].key && values[i] == expected[i].value);
    end_case(test);
}

void run_tests(struct test *test)
{
    const u64 few_keys = UINT64_C(0x8000001000000101);
    check_sort(test, SCAN_BLOCK + 1, few_keys, UINT64_MAX);
    if (test->small) return;

    const size_t edges[] = {1, RUN_PER_ITEM, GROUP, SCAN_BLOCK, 2 * SCAN_BLOCK, 32 * SCAN_BLOCK};
    for (size_t i = 0; i < COUNT_OF(edges); i++) {
        for (size_t count = edges[i] - 1; count <= edges[i] + 1; count++) {
            check_sort(test, count, UINT64_MAX, UINT64_MAX);
            check_sort(test, count, few_keys, UINT64_MAX);
            check_sort(test, count, 0, UINT64_MAX);
        }
    }
    for (unsigned shift = 0; shift < 64; shift++) check_sort(test, GROUP, UINT64_MAX, UINT64_MAX >> shift);
}
