/* Turns a reply into a response of libmicrohttpd's. */
#include "api/reply.h"
#include "http/loop.h"
#include "http/request.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

/* A longer JSON reply is printed piece by piece as it leaves, in turn with the loop's other connections. */
#define LARGEST_PRINTED_AT_ONCE (192 * KIB)
#define PIECE_SIZE (128 * KIB)

static ssize_t print_piece(void *stream, uint64_t position, char *buffer, size_t size)
{
    (void)position;
    size_t printed = wire_stream_read(stream, buffer, size);
    return printed ? (ssize_t)printed : MHD_CONTENT_READER_END_OF_STREAM;
}

static struct MHD_Response *from_stream(const struct call *call)
{
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, PIECE_SIZE, print_piece, call->reply.stream, NULL);
    /* libmicrohttpd 0.9.75 sends a last chunk even after HEAD, which would spoil the next reply. So: no chunks. */
    if (response && strcmp(call->method, MHD_HTTP_METHOD_HEAD) == 0)
        MHD_set_response_options(response, MHD_RF_HTTP_VERSION_1_0_ONLY, MHD_RO_END);
    return response;
}

static struct MHD_Response *from_spans(const struct wire_spans *body)
{
    struct MHD_IoVec spans[MAX_SPANS];
    for (size_t i = 0; i < body->count; i++)
        spans[i] = (struct MHD_IoVec){body->spans[i].iov_base, body->spans[i].iov_len};
    return MHD_create_response_from_iovec(spans, body->count, NULL, NULL);
}

static struct MHD_Response *from_reply(struct call *call)
{
    struct call_reply *reply = &call->reply;
    if (reply->stream && wire_stream_bound(reply->stream) > LARGEST_PRINTED_AT_ONCE) return from_stream(call);
    if (reply->stream) reply_print(call);
    if (reply->body.count && !reply->text.iov_base) return from_spans(&reply->body);
    return MHD_create_response_from_buffer(reply->text.iov_len, reply->text.iov_base, MHD_RESPMEM_PERSISTENT);
}

enum MHD_Result response_send(struct request *request)
{
    const struct call_reply *reply = &request->call.reply;
    struct MHD_Response *response = from_reply(&request->call);
    if (!response) return MHD_NO;
    if (reply->type) MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, reply->type);
    for (size_t i = 0; i < reply->header_count; i++)
        MHD_add_response_header(response, reply->headers[i].name, reply->headers[i].value);
    if (request->allowed_origin) {
        MHD_add_response_header(response, MHD_HTTP_HEADER_ACCESS_CONTROL_ALLOW_ORIGIN, request->allowed_origin);
        MHD_add_response_header(response, "Access-Control-Expose-Headers", "ETag, Retry-After");
    }
    if (request->connection->surplus || request->http->stopping)
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONNECTION, "close");

    enum MHD_Result queued = MHD_queue_response(request->link, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

void response_send_during_upload(struct request *request)
{
    const struct call_reply *reply = &request->call.reply;
    if (request->http->config.tls_key || !reply->type) return;
    dprintf(request->connection->socket,
            "HTTP/1.1 %u %s\r\nConnection: close\r\nContent-Type: %s\r\nContent-Length: %zu\r\n\r\n%s", reply->status,
            reply_title(reply->status), reply->type, reply->text.iov_len, (const char *)reply->text.iov_base);
}

/* A client that has only closed its sending half still wants its answer, and looks just like one that has left until
 * it is sent something. So it gets an interim reply, which HTTP/1.1 clients skip and a closed socket answers with a
 * reset: at once on loopback, and otherwise in time for a later call. */
bool client_has_left(struct request *request)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct pollfd client = {.fd = request->connection->socket, .events = POLLRDHUP};
    if (poll(&client, 1, 0) <= 0) return false;
    if (request->http->config.tls_key) return true;
    if (strcmp(request->protocol, MHD_HTTP_VERSION_1_1) == 0 && !atomic_exchange(&request->probed, true) &&
        send(client.fd, interim, sizeof interim - 1, MSG_NOSIGNAL) != sizeof interim - 1)
        return true;
    return poll(&client, 1, 0) > 0 && client.revents & (POLLERR | POLLHUP);
}
