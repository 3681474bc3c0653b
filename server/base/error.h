/* Failures as values: a stable code, and a sentence for the user that names the cause. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum error_code {
    ERROR_NONE,
    ERROR_BAD_INPUT,
    ERROR_UNAUTHORIZED,
    ERROR_FORBIDDEN,
    ERROR_NOT_FOUND,
    ERROR_METHOD_NOT_ALLOWED,
    ERROR_REQUEST_TIMEOUT,
    ERROR_STALE_VERSION,
    ERROR_TOO_LARGE,
    ERROR_UNSUPPORTED_TYPE,
    ERROR_ABANDONED,
    ERROR_INTERNAL,
    ERROR_DEVICE,
    ERROR_STORE,
    ERROR_BUSY,
    ERROR_DEADLINE,
    ERROR_UNAVAILABLE,
    ERROR_DEVICE_MEMORY,
    ERROR_HOST_MEMORY,
    ERROR_DISK_FULL,
    ERROR_NOT_COMPILED, /* Never leaves the engine, which builds the program and tries again. */
    NUM_ERROR_CODES
};

struct error {
    enum error_code code;
    const char *limit; /* The option that was exceeded, such as "--max-hits", or NULL. Not owned. */
    bool has_index;
    uint64_t index; /* The query or row at fault, counted from 0. */
    char detail[512];
};

/* Clears the limit and the index. */
void error_set(struct error *err, enum error_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* error_set as an expression that is false, for `return fail(...)`. A macro, so that analysers see the value. */
#define fail(...) (error_set(__VA_ARGS__), false)

/* These add to an error that has been set, and return false. */

static inline bool error_set_limit(struct error *err, const char *option)
{
    err->limit = option;
    return false;
}

static inline bool error_set_index(struct error *err, uint64_t index)
{
    err->has_index = true;
    err->index = index;
    return false;
}

/* fail, with a limit or an index before the code. */
#define fail_limit(err, option, ...) (error_set(err, __VA_ARGS__), error_set_limit(err, option))
#define fail_at(err, index, ...) (error_set(err, __VA_ARGS__), error_set_index(err, index))

/* The `code` of a problem reply, such as "bad_input". */
const char *error_name(enum error_code code);

/* The HTTP status that reports the code. */
unsigned error_status(enum error_code code);
