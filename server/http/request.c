/* The life of a request: admit it, take its body, have it worked on, answer it, free it. */
#include "http/request.h"

#include "http/access.h"
#include "http/body.h"
#include "http/input.h"
#include "http/loop.h"
#include "http/reply.h"
#include "http/routes.h"
#include "http/side.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

/* A loop parses bodies up to this size itself, in some tens of microseconds. */
#define LARGEST_PARSED_IN_LOOP (16 * KIB)
/* Pinning or unmapping memory takes milliseconds from this size on. */
#define LARGEST_ALLOCATED_IN_LOOP (4 * MIB)

static bool admit(struct request *request, struct error *err)
{
    const struct http *http = request->http;
    if (!access_check_site(request, err) || !route_request(request, err)) return false;
    if (http->stopping) return fail(err, ERROR_UNAVAILABLE, "the daemon is stopping");
    if (request->connection->surplus)
        return fail_limit(err, "--max-connections", ERROR_BUSY,
                          "the daemon has reached its limit of %ju connections (--max-connections)",
                          (uintmax_t)http->config.max_connections);
    return input_read_parameters(request, err) && body_admit(request, err);
}

static void suspend(struct request *request)
{
    request->suspended = true;
    MHD_suspend_connection(request->link);
}

/* Logs a query that failed, and sets the status of any request that did. */
static void record_failure(struct request *request)
{
    request->status = error_status(request->job.error.code);
    if (request->route && request->route->is_query && !request->logged) queries_log(request);
}

/* Makes the response: the route's, or else the problem. */
static void conclude(struct request *request)
{
    struct error *err = &request->job.error;
    if (!err->code && !request->response) request->route->answer(request, err);
    if (err->code) {
        record_failure(request);
        reply_problem(request);
    }
    request->stage = STAGE_ANSWERING;
    request->connection->waiting_since_ms = now_ms();
}

static enum MHD_Result answer_now(struct request *request)
{
    conclude(request);
    return reply_send(request);
}

/* A client that has only closed its sending half still wants its answer, and looks just like one that has left until
 * it is sent something. So it gets an interim reply, which HTTP/1.1 clients skip and a closed socket answers with a
 * reset. The connection is suspended, so the socket is ours. */
static bool client_has_left(void *context)
{
    static const char interim[] = "HTTP/1.1 100 Continue\r\n\r\n";
    struct request *request = context;
    struct pollfd client = {.fd = request->connection->socket, .events = POLLRDHUP};
    if (poll(&client, 1, 0) <= 0) return false;
    if (client.revents & (POLLERR | POLLHUP) || request->http->config.tls_key) return true;
    if (request->probed || strcmp(request->protocol, MHD_HTTP_VERSION_1_1) != 0) return false;
    request->probed = true;
    return send(client.fd, interim, sizeof interim - 1, MSG_NOSIGNAL) != sizeof interim - 1;
}

static void on_job_done(void *request)
{
    loop_return(request);
}

static void prepare_and_submit(struct request *request)
{
    struct job *job = &request->job;
    request->prepared = request->route->prepare(request, &job->error);
    if (!request->prepared) {
        loop_return(request);
        return;
    }
    job->done = on_job_done;
    job->abandoned = client_has_left;
    job->context = request;
    engine_submit(request->http->engine, job);
}

static void answer_aside(struct request *request)
{
    request->route->answer(request, &request->job.error);
    loop_return(request);
}

static void allocate_aside(struct request *request)
{
    body_allocate(request, &request->job.error);
    loop_return(request);
}

static void start_work(struct request *request)
{
    request->stage = STAGE_ANSWERING;
    suspend(request);
    if (request->route->slow)
        side_pool_run(request->http->listers, request, answer_aside);
    else if (request->body.size > LARGEST_PARSED_IN_LOOP)
        side_pool_run(request->http->side, request, prepare_and_submit);
    else
        prepare_and_submit(request);
}

void request_resume(struct request *request)
{
    if (request->stage == STAGE_ANSWERING) conclude(request);
    request->suspended = false;
    MHD_resume_connection(request->link);
}

static struct request *request_new(struct loop *loop, struct MHD_Connection *link)
{
    struct request *request = calloc(1, sizeof *request);
    if (!request) return NULL;
    request->http = loop->http;
    request->loop = loop;
    request->memory.pool = engine_pool(loop->http->engine);
    request->link = link;
    request->connection = MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    request->connection->request = request;
    request->connection->waiting_since_ms = request->arrived_ms = now_ms();
    loop->request_count++;
    return request;
}

static enum MHD_Result begin(struct request *request)
{
    struct error *err = &request->job.error;
    body_expect(request);
    if (!admit(request, err)) {
        if (!body_worth_discarding(request)) return answer_now(request);
    } else if (request->body.declared > LARGEST_ALLOCATED_IN_LOOP) {
        suspend(request); /* The library repeats this call on resuming. */
        side_pool_run(request->http->side, request, allocate_aside);
        return MHD_YES;
    } else if (request->body.declared) {
        body_allocate(request, err);
    }
    request->stage = STAGE_BODY;
    return MHD_YES;
}

static enum MHD_Result arrive(struct request *request)
{
    request->connection->waiting_since_ms = request->arrived_ms = now_ms();
    if (request->job.error.code || !(request->route->prepare || request->route->slow)) return answer_now(request);
    /* The work starts in the library's next call, which follows at once. A connection suspended in this one would be
     * read again on resuming, and dropped unanswered if the client had closed its sending half. */
    request->stage = STAGE_ARRIVED;
    return MHD_YES;
}

enum MHD_Result request_advance(void *owner, struct MHD_Connection *link, const char *path, const char *method,
                                const char *protocol, const char *data, size_t *size, void **slot)
{
    struct request *request = *slot;
    if (!request) {
        *slot = request = request_new(owner, link);
        if (!request) return MHD_NO;
        request->method = method;
        request->path = path;
        request->protocol = protocol;
        return begin(request);
    }

    size_t received = *size;
    *size = 0;
    switch (request->stage) {
    case STAGE_HEADERS:
        request->stage = STAGE_BODY;
        return MHD_YES;
    case STAGE_BODY:
        if (!received) return arrive(request);
        return body_receive(request, data, received) ? MHD_YES : MHD_NO;
    case STAGE_ARRIVED:
        start_work(request);
        return MHD_YES;
    case STAGE_ANSWERING:
        return received ? MHD_NO : reply_send(request);
    }
    return MHD_NO;
}

void request_time_out(struct request *request, const char *option, double seconds)
{
    if (request->stage != STAGE_BODY) return;
    struct error *err = &request->job.error;
    if (!err->code)
        fail_limit(err, option, ERROR_REQUEST_TIMEOUT, "the body did not arrive in time: %s is %g s", option, seconds);
    record_failure(request);
    reply_problem_during_upload(request);
    request->stage = STAGE_ANSWERING;
}

static void request_free(struct request *request)
{
    job_release(&request->job);
    arena_release(&request->memory);
    body_free(&request->body);
    free(request);
}

void request_end(void *owner, struct MHD_Connection *link, void **slot, enum MHD_RequestTerminationCode reason)
{
    (void)link;
    struct loop *loop = owner;
    struct request *request = *slot;
    if (!request) return;
    *slot = NULL;
    if (reason == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED)
        request_time_out(request, "--idle-timeout", loop->http->config.idle_timeout);
    if (!request->status) {
        if (!request->job.error.code) error_set(&request->job.error, ERROR_ABANDONED, "the client left");
        record_failure(request);
    }
    metrics_count_request(&loop->metrics, request->status);
    if (request->response) MHD_destroy_response(request->response);
    request->connection->request = NULL;
    request->connection->waiting_since_ms = now_ms();
    loop->request_count--;

    if (in_flight_release(request) > LARGEST_ALLOCATED_IN_LOOP)
        side_pool_run(loop->http->side, request, request_free);
    else
        request_free(request);
}
