/* Counts that pass 2^32 in one search, which no test could wait for a walk to find. */
#include "support.h"

#include <stddef.h>

#define SLICES 3
#define GROUP_SIZE 2
#define PROBES 300

struct io {
    struct status status;
    int64_t counts[PROBES / GROUP_SIZE];
};

void run_tests(struct test *test)
{
    u32 starts[PROBES * SLICES + 1] = {0};
    struct io *expected = host_memory(test, sizeof *expected);
    uint64_t total = 0;
    for (size_t walker = 0; walker < (size_t)PROBES * SLICES; walker++) {
        u32 count = walker % 5 ? (u32)random_bits(test) : 0;
        expected->counts[walker / SLICES / GROUP_SIZE] += count;
        total += count;
        starts[walker + 1] = (u32)total;
    }

    struct search search = {
        .options = {.mode = MODE_COUNT, .group = GROUP_SIZE},
        .carry = ABSENT,
        .offsets = ABSENT,
        .columns[FIELD_VALUE] = offsetof(struct io, counts),
        .probe_count = PROBES,
        .slices = SLICES,
        .group = GROUP_SIZE,
        .limit = UINT32_MAX,
        .count_size = sizeof(int64_t),
    };
    cl_mem io = to_device(test, host_memory(test, sizeof *expected), sizeof *expected);
    cl_mem scan = to_device(test, starts, sizeof starts);
    LAUNCH(test->stream, KERNEL_REPORT_PROBES, PROBES + 1, RECORD(search), BUFFER(io), BUFFER(scan), BUFFER(NULL));
    LAUNCH(test->stream, KERNEL_COUNT_CARRIES, (size_t)PROBES * SLICES, RECORD(search), BUFFER(io), BUFFER(scan));
    const struct io *got = from_device(test, io, sizeof *got);
    CHECK(test, ((uint64_t)got->status.hit_carries << 32 | got->status.hits) == total);
    for (size_t i = 0; i < COUNT_OF(got->counts); i++) CHECK(test, got->counts[i] == expected->counts[i]);
    end_case(test);
}
