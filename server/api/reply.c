/* Turns text, documents, streams and failures into replies. */
#include "api/reply.h"

#include "api/internal.h"
#include "wire/number.h"

#include <stdlib.h>
#include <string.h>

#define PROBLEM_TYPE "application/problem+json"

static const struct {
    unsigned status;
    const char *title;
} titles[] = {
    {400, "Bad Request"},
    {401, "Unauthorized"},
    {403, "Forbidden"},
    {404, "Not Found"},
    {405, "Method Not Allowed"},
    {408, "Request Timeout"},
    {412, "Precondition Failed"},
    {413, "Content Too Large"},
    {415, "Unsupported Media Type"},
    {499, "Client Closed Request"},
    {503, "Service Unavailable"},
    {507, "Insufficient Storage"},
};

const char *reply_title(unsigned status)
{
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        if (titles[i].status == status) return titles[i].title;
    return "Internal Server Error";
}

static void begin(struct call *call, unsigned status, const char *type)
{
    free(call->reply.allocated);
    call->reply = (struct call_reply){.status = status, .type = type};
}

static void set_text(struct call_reply *reply, const char *text, size_t size)
{
    reply->text = (struct iovec){(void *)text, size};
    reply->body = (struct wire_spans){&reply->text, 1};
}

void reply_add_header(struct call *call, const char *name, const char *value)
{
    call->reply.headers[call->reply.header_count++] = (struct parameter){name, value};
}

void reply_bytes(struct call *call, unsigned status, const char *type, const char *text, size_t size)
{
    begin(call, status, type);
    set_text(&call->reply, text, size);
}

void reply_no_content(struct call *call)
{
    begin(call, 204, NULL);
}

bool reply_text(struct call *call, unsigned status, const char *type, char *text, struct error *err)
{
    if (!text) return fail(err, ERROR_HOST_MEMORY, "the host has no room for the reply");
    reply_bytes(call, status, type, text, strlen(text));
    call->reply.allocated = text;
    return true;
}

bool reply_document(struct call *call, unsigned status, cJSON *document, bool complete, struct error *err)
{
    return reply_text(call, status, JSON_TYPE, document_print(document, complete), err);
}

bool reply_stream(struct call *call, struct wire_stream *stream)
{
    begin(call, 200, JSON_TYPE);
    call->reply.stream = stream;
    return stream != NULL;
}

void reply_spans(struct call *call, struct wire_spans body)
{
    begin(call, 200, SAFETENSORS_TYPE);
    call->reply.body = body;
}

void reply_print(struct call *call)
{
    struct call_reply *reply = &call->reply;
    size_t bound = wire_stream_bound(reply->stream);
    char *text = arena_adopt(&call->job.results.memory, block_new(bound + 1, &call->job.error));
    if (!text) {
        reply_problem(call);
        return;
    }
    set_text(reply, text, wire_stream_read(reply->stream, text, bound));
    text[reply->text.iov_len] = '\0';
    reply->stream = NULL;
}

void reply_problem(struct call *call)
{
    struct error *err = &call->job.error, lack;
    unsigned status = error_status(err->code);
    cJSON *problem = cJSON_CreateObject();
    bool complete = document_add(problem, "title", cJSON_CreateString(reply_title(status))) &&
                    document_add(problem, "status", document_integer(status)) &&
                    document_add(problem, "code", cJSON_CreateString(error_name(err->code))) &&
                    document_add(problem, "detail", document_text(err->detail)) &&
                    (!err->limit || document_add(problem, "limit", cJSON_CreateString(err->limit))) &&
                    (!err->has_index || document_add(problem, "index", document_integer(err->index))) &&
                    (!call->head.query_id || document_add(problem, "query_id", document_integer(call->head.query_id)));
    if (!reply_text(call, status, PROBLEM_TYPE, document_print(problem, complete), &lack)) begin(call, status, NULL);

    if (err->code == ERROR_BUSY || err->code == ERROR_UNAVAILABLE) reply_add_header(call, "Retry-After", "1");
    if (err->code == ERROR_UNAUTHORIZED) reply_add_header(call, "WWW-Authenticate", "Bearer");
    if (err->code == ERROR_METHOD_NOT_ALLOWED) reply_add_header(call, "Allow", call->allowed_methods);
}

void reply_describe_success(struct call *call)
{
    if (call->reply.status == 204) return;
    if (!call->route->formats) reply_add_header(call, "Cache-Control", "no-store");
    if (!call->job.info.version) return;
    char *tag = call->reply.etag;
    tag[0] = '"';
    *number_print_integer(tag + 1, (int64_t)call->job.info.version) = '"';
    reply_add_header(call, "ETag", tag);
}
