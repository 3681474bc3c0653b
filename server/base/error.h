/* Failures as values: a stable code, and a sentence for the user that names the cause. */
#pragma once

#include <stdbool.h>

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
    NUM_ERROR_CODES
};

struct error {
    enum error_code code;
    char detail[512];
};

void error_set(struct error *err, enum error_code code, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* error_set as an expression that is false, for `return fail(...)`. A macro, so that analysers see the value. */
#define fail(...) (error_set(__VA_ARGS__), false)

/* The `code` of a problem reply, such as "bad_input". */
const char *error_name(enum error_code code);

/* The HTTP status that reports the code. */
unsigned error_status(enum error_code code);
