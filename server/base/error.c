/* The table of error codes. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *name;
    unsigned status;
} codes[NUM_ERROR_CODES] = {
    [ERROR_NONE] = {"none", 200},
    [ERROR_BAD_INPUT] = {"bad_input", 400},
    [ERROR_UNAUTHORIZED] = {"unauthorized", 401},
    [ERROR_FORBIDDEN] = {"forbidden", 403},
    [ERROR_NOT_FOUND] = {"not_found", 404},
    [ERROR_METHOD_NOT_ALLOWED] = {"method_not_allowed", 405},
    [ERROR_REQUEST_TIMEOUT] = {"request_timeout", 408},
    [ERROR_STALE_VERSION] = {"stale_version", 412},
    [ERROR_TOO_LARGE] = {"too_large", 413},
    [ERROR_UNSUPPORTED_TYPE] = {"unsupported_type", 415},
    [ERROR_ABANDONED] = {"abandoned", 499},
    [ERROR_INTERNAL] = {"internal", 500},
    [ERROR_DEVICE] = {"device_error", 500},
    [ERROR_STORE] = {"store_error", 500},
    [ERROR_BUSY] = {"busy", 503},
    [ERROR_DEADLINE] = {"deadline", 503},
    [ERROR_UNAVAILABLE] = {"unavailable", 503},
    [ERROR_DEVICE_MEMORY] = {"device_memory", 507},
    [ERROR_HOST_MEMORY] = {"host_memory", 507},
    [ERROR_DISK_FULL] = {"disk_full", 507},
    [ERROR_NOT_COMPILED] = {"internal", 500},
};

void error_set(struct error *err, enum error_code code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    err->code = code;
    err->limit = NULL;
    err->has_index = false;
    vsnprintf(err->detail, sizeof err->detail, format, arguments);
    va_end(arguments);
}

const char *error_name(enum error_code code)
{
    return codes[code].name;
}

unsigned error_status(enum error_code code)
{
    return codes[code].status;
}
