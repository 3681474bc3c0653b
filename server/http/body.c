/* Receives bodies within --max-body and --max-in-flight. */
#include "http/request.h"

#include <stdlib.h>
#include <string.h>

/* Less than this is bounded by --max-connections, and goes on being served while large transfers fill the limit. */
#define SMALLEST_COUNTED (64 * KIB)
/* How far past --max-body a refused body is still read, so that its client gets to see the refusal. */
#define MOST_DISCARDED_EXCESS GIB

/* A request that is alone may pass the limit, since waiting would not help it. */
bool in_flight_add(struct request *request, uint64_t bytes, struct error *err)
{
    if (bytes < SMALLEST_COUNTED) return true;
    struct http *http = request->http;
    uint64_t held = http->api->in_flight_bytes;
    do {
        if (held > request->in_flight && held + bytes > http->config.max_in_flight)
            return fail_limit(err, "--max-in-flight", ERROR_BUSY,
                              "%ju more bytes do not fit beside the %ju in flight: --max-in-flight is %ju",
                              (uintmax_t)bytes, (uintmax_t)held, (uintmax_t)http->config.max_in_flight);
    } while (!atomic_compare_exchange_weak(&http->api->in_flight_bytes, &held, held + bytes));
    request->in_flight += bytes;
    return true;
}

uint64_t in_flight_release(struct request *request)
{
    uint64_t bytes = request->in_flight;
    if (bytes) request->http->api->in_flight_bytes -= bytes;
    request->in_flight = 0;
    return bytes;
}

void body_expect(struct request *request)
{
    const char *length = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH); /* The library has checked it. */
    request->body.chunked = request_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING) != NULL;
    if (length && !request->body.chunked) request->body.declared = strtoull(length, NULL, 10);
}

static uint64_t largest_body(const struct http_config *config)
{
    return MIN(config->max_body, config->max_in_flight);
}

static bool check_size(struct request *request, uint64_t size, struct error *err)
{
    const struct http_config *config = &request->http->config;
    if (!call_takes_body(&request->call, size)) return false;
    if (size <= largest_body(config)) return true;
    const char *option = size > config->max_body ? "--max-body" : "--max-in-flight";
    return fail_limit(err, option, ERROR_TOO_LARGE, "the body is larger than the limit of %ju bytes (%s)",
                      (uintmax_t)largest_body(config), option);
}

bool body_admit(struct request *request, struct error *err)
{
    uint64_t size = request->body.declared;
    return check_size(request, size, err) && in_flight_add(request, size, err);
}

bool body_allocate(struct request *request, struct error *err)
{
    struct request_body *body = &request->body;
    body->data = block_take(request->call.memory.pool, body->declared + 1, err);
    if (body->data) body->capacity = body->declared;
    return body->data != NULL;
}

/* For a body of unknown size. realloc moves large ones by remapping their pages, where blocks would be copied. */
static bool grow(struct request *request, size_t needed, struct error *err)
{
    struct request_body *body = &request->body;
    size_t capacity = MIN(MAX(needed, body->capacity * 3 / 2), largest_body(&request->http->config));
    if (!check_size(request, needed, err) || !in_flight_add(request, capacity - request->in_flight, err)) return false;
    char *data = realloc(body->data, capacity + 1);
    if (!data) return fail(err, ERROR_HOST_MEMORY, "the host has no room for a body of %zu bytes", needed);
    body->data = data;
    body->capacity = capacity;
    return true;
}

static bool may_discard(const struct request *request, uint64_t size)
{
    return size <= request->http->config.max_body + MOST_DISCARDED_EXCESS;
}

bool body_receive(struct request *request, const char *data, size_t size)
{
    struct request_body *body = &request->body;
    struct error *err = &request->call.job.error;
    body->received += size;
    if (err->code || (body->received > body->capacity && !grow(request, body->received, err))) {
        body_free(body);
        in_flight_release(request);
        return may_discard(request, body->received);
    }

    memcpy(body->data + body->size, data, size);
    body->size += size;
    body->data[body->size] = 0;
    return true;
}

bool body_worth_discarding(const struct request *request)
{
    bool awaits_permission = request_header(request, MHD_HTTP_HEADER_EXPECT) != NULL;
    return !awaits_permission && may_discard(request, request->body.declared);
}

void body_free(struct request_body *body)
{
    (body->chunked ? free : block_free)(body->data);
    body->data = NULL;
    body->size = body->capacity = 0;
}
