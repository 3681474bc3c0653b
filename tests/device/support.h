/* What the device tests share. Each is a program that defines run_tests; with the argument `small` it keeps to sizes
 * that a simulator can take. */
#pragma once

#include "base/block.h"
#include "device/runtime/stream.h"

struct test {
    struct stream *stream;
    struct arena memory; /* Released by end_case. */
    bool small;
    uint64_t random_state;
    size_t size; /* Of the case, for the message if it fails. */
};

void run_tests(struct test *test);

_Noreturn void check_failed(const struct test *test, const char *condition, const char *file, int line);

#define CHECK(test, condition) ((condition) ? (void)0 : check_failed(test, #condition, __FILE__, __LINE__))

uint64_t random_bits(struct test *test);

/* In [0, 1). */
double random_unit(struct test *test);

/* Zeroed. */
void *host_memory(struct test *test, size_t size);

/* A scratch buffer with a copy of the data. */
cl_mem to_device(struct test *test, const void *data, size_t size);

/* Waits for the stream, and checks that nothing has failed. */
void *from_device(struct test *test, cl_mem buffer, size_t size);

void end_case(struct test *test);
