/* Turns bytes, documents, streams and failures into responses. */
#include "http/reply.h"

#include "http/document.h"
#include "http/input.h"
#include "http/loop.h"
#include "http/routes.h"
#include "wire/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JSON_TYPE "application/json"
#define PROBLEM_TYPE "application/problem+json"

/* A longer JSON reply is printed piece by piece as it leaves, in turn with the loop's other connections. */
#define LARGEST_PRINTED_AT_ONCE (192 * KIB)
#define PIECE_SIZE (128 * KIB)
/* A binary reply in more spans is copied piece by piece. The library keeps their list in the connection's small memory,
 * and stalls if one system call cannot take them all. */
#define MOST_SPANS 512

static bool adopt(struct request *request, unsigned status, const char *type, struct MHD_Response *response,
                  struct error *err)
{
    if (!response) return fail(err, ERROR_HOST_MEMORY, "the host has no room for the reply");
    if (request->response) MHD_destroy_response(request->response);
    request->response = response;
    request->status = status;
    if (type) reply_add_header(request, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    return true;
}

void reply_add_header(struct request *request, const char *name, const char *value)
{
    MHD_add_response_header(request->response, name, value);
}

bool reply_bytes(struct request *request, unsigned status, const char *type, const char *data, size_t size,
                 struct error *err)
{
    return adopt(request, status, type, MHD_create_response_from_buffer(size, (void *)data, MHD_RESPMEM_PERSISTENT),
                 err);
}

bool reply_text(struct request *request, unsigned status, const char *type, char *text, struct error *err)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer_with_free_callback(strlen(text), text, free) : NULL;
    if (!response) free(text);
    return adopt(request, status, type, response, err);
}

bool reply_document(struct request *request, unsigned status, cJSON *document, bool complete, struct error *err)
{
    return reply_text(request, status, JSON_TYPE, document_print(document, complete), err);
}

static ssize_t print_piece(void *stream, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    size_t printed = wire_stream_read(stream, buffer, size);
    return printed ? (ssize_t)printed : MHD_CONTENT_READER_END_OF_STREAM;
}

static bool reply_in_pieces(struct request *request, struct wire_stream *stream, struct error *err)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_SIZE, print_piece, stream, NULL);
    /* libmicrohttpd 0.9.75 sends a last chunk even after HEAD, which would spoil the next reply. So: no chunks. */
    if (response && strcmp(request->method, MHD_HTTP_METHOD_HEAD) == 0)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    return adopt(request, MHD_HTTP_OK, JSON_TYPE, response, err);
}

bool reply_stream(struct request *request, struct wire_stream *stream, struct error *err)
{
    if (!stream) return false;
    size_t bound = wire_stream_bound(stream);
    if (bound > LARGEST_PRINTED_AT_ONCE) return reply_in_pieces(request, stream, err);
    char *text = arena_alloc(&request->memory, bound, err);
    return text && reply_bytes(request, MHD_HTTP_OK, JSON_TYPE, text, wire_stream_read(stream, text, bound), err);
}

/* Takes the bytes off the front of the spans. */
static ssize_t copy_piece(void *context, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    struct wire_spans *rest = context;
    size_t copied = 0;
    for (; rest->count && copied < size; rest->spans++, rest->count--) {
        struct iovec *span = rest->spans;
        size_t part = MIN(span->iov_len, size - copied);
        if (part) memcpy(buffer + copied, span->iov_base, part);
        copied += part;
        if (part == span->iov_len) continue;
        *span = (struct iovec){(char *)span->iov_base + part, span->iov_len - part};
        break;
    }
    return (ssize_t)copied;
}

static bool reply_copied_spans(struct request *request, const struct wire_spans *body, struct error *err)
{
    struct wire_spans *rest = arena_alloc(&request->memory, sizeof *rest, err);
    if (!rest) return false;
    *rest = *body;
    uint64_t size = 0;
    for (size_t i = 0; i < body->count; i++) size += body->spans[i].iov_len;
    return adopt(request, MHD_HTTP_OK, SAFETENSORS_TYPE,
                 MHD_create_response_from_callback(size, PIECE_SIZE, copy_piece, rest, NULL), err);
}

bool reply_spans(struct request *request, const struct wire_spans *body, struct error *err)
{
    if (body->count > MOST_SPANS) return reply_copied_spans(request, body, err);
    struct MHD_IoVec spans[MOST_SPANS];
    for (size_t i = 0; i < body->count; i++)
        spans[i] = (struct MHD_IoVec){body->spans[i].iov_base, body->spans[i].iov_len};
    return adopt(request, MHD_HTTP_OK, SAFETENSORS_TYPE, MHD_create_response_from_iovec(spans, body->count, NULL, NULL),
                 err);
}

static const char *title_of(const struct request *request)
{
    return request->job.error.code == ERROR_ABANDONED ? "Client Closed Request"
                                                      : MHD_get_reason_phrase_for(request->status);
}

/* NULL for lack of memory. */
static char *print_problem(const struct request *request)
{
    const struct error *err = &request->job.error;
    cJSON *problem = cJSON_CreateObject();
    bool complete =
        document_add(problem, "title", cJSON_CreateString(title_of(request))) &&
        document_add(problem, "status", document_integer(request->status)) &&
        document_add(problem, "code", cJSON_CreateString(error_name(err->code))) &&
        document_add(problem, "detail", cJSON_CreateString(err->detail)) &&
        (!err->limit || document_add(problem, "limit", cJSON_CreateString(err->limit))) &&
        (!err->has_index || document_add(problem, "index", document_integer(err->index))) &&
        (!request->head.query_id || document_add(problem, "query_id", document_integer(request->head.query_id)));
    char *text = document_print(problem, complete);
    if (!text || wire_is_json(text, strlen(text))) return text;
    /* The detail quotes bytes that are not UTF-8. */
    for (char *c = text; *c; c++)
        if (*c & 0x80) *c = '?';
    return text;
}

void reply_problem(struct request *request)
{
    enum error_code code = request->job.error.code;
    struct error lack;
    if (!reply_text(request, request->status, PROBLEM_TYPE, print_problem(request), &lack)) return;
    if (code == ERROR_BUSY || code == ERROR_UNAVAILABLE) reply_add_header(request, MHD_HTTP_HEADER_RETRY_AFTER, "1");
    if (code == ERROR_UNAUTHORIZED) reply_add_header(request, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    if (code == ERROR_METHOD_NOT_ALLOWED) {
        char methods[ALLOW_SIZE];
        route_list_methods(request->path, methods);
        reply_add_header(request, MHD_HTTP_HEADER_ALLOW, methods);
    }
}

void reply_problem_during_upload(struct request *request)
{
    char *text = request->http->config.tls_key ? NULL : print_problem(request);
    if (!text) return;
    dprintf(request->connection->socket,
            "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: " PROBLEM_TYPE "\r\nContent-Length: %zu\r\n\r\n%s",
            request->status, title_of(request), strlen(text), text);
    free(text);
}

static void add_entity_tag(struct request *request)
{
    char tag[NUMBER_TEXT_SIZE + 2] = "\"";
    *number_print_integer(tag + 1, (int64_t)request->job.info.version) = '"';
    reply_add_header(request, MHD_HTTP_HEADER_ETAG, tag);
}

enum MHD_Result reply_send(struct request *request)
{
    if (!request->response) return MHD_NO;
    bool succeeded = request->status == MHD_HTTP_OK || request->status == MHD_HTTP_CREATED;
    if (succeeded && request->job.info.version) add_entity_tag(request);
    if (succeeded && !request->route->formats) reply_add_header(request, MHD_HTTP_HEADER_CACHE_CONTROL, "no-store");
    if (request->allowed_origin) {
        reply_add_header(request, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN, request->allowed_origin);
        reply_add_header(request, "Access-Control-Expose-Headers", "ETag, Retry-After");
    }
    if (request->connection->surplus || request->http->stopping)
        reply_add_header(request, MHD_HTTP_HEADER_CONNECTION, "close");
    return MHD_queue_response(request->link, request->status, request->response);
}
