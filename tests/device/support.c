/* The main function of the device tests, and their helpers. */
#include "support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void check_failed(const struct test *test, const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: at size %zu: not %s\n", file, line, test->size, condition);
    if (stream_failed(test->stream)) fprintf(stderr, "%s\n", test->stream->error.detail);
    exit(EXIT_FAILURE);
}

/* Two steps of a linear congruential generator, of which only the high bits are any good. */
uint64_t random_bits(struct test *test)
{
    uint64_t bits = 0;
    for (int half = 0; half < 2; half++) {
        test->random_state = test->random_state * UINT64_C(6364136223846793005) + 1;
        bits = bits << 32 | test->random_state >> 32;
    }
    return bits;
}

double random_unit(struct test *test)
{
    return (double)(random_bits(test) >> 11) * 0x1p-53;
}

void *host_memory(struct test *test, size_t size)
{
    void *memory = arena_alloc(&test->memory, size, &test->stream->error);
    CHECK(test, memory);
    return memset(memory, 0, size);
}

cl_mem to_device(struct test *test, const void *data, size_t size)
{
    cl_mem buffer = stream_scratch(test->stream, size);
    stream_write(test->stream, buffer, 0, size, data);
    CHECK(test, stream_wait(test->stream));
    return buffer;
}

void *from_device(struct test *test, cl_mem buffer, size_t size)
{
    void *data = host_memory(test, size);
    stream_read(test->stream, buffer, 0, size, data);
    CHECK(test, stream_wait(test->stream));
    return data;
}

void end_case(struct test *test)
{
    struct error err;
    CHECK(test, stream_wait(test->stream));
    CHECK(test, stream_finish(test->stream, NULL, &err));
    arena_release(&test->memory);
}

static void print_notice(void *context, enum notice_kind kind, const char *text)
{
    (void)context;
    if (kind == NOTICE_BUILD_LOG) fprintf(stderr, "%s\n", text);
}

int main(int argc, char **argv)
{
    const char *choice = getenv("RAYSPHERE_DEVICE");
    struct error err;
    struct device *device = device_open(choice ? choice : "auto", getenv("RAYSPHERE_KERNEL_CACHE"), 0,
                                        (struct notice_sink){.hear = print_notice}, &err);
    struct test test = {.stream = device ? stream_open(device, &err) : NULL,
                        .small = argc > 1 && strcmp(argv[1], "small") == 0};
    if (!test.stream) {
        fprintf(stderr, "%s\n", err.detail);
        return EXIT_FAILURE;
    }
    test.stream->builds_programs = true;
    run_tests(&test);
    stream_close(test.stream);
    device_close(device);
    return EXIT_SUCCESS;
}
