/* The life of a request: admit it, take its body, have it worked on, answer it, free it. */
#include "http/request.h"

#include "http/loop.h"

#include <stdlib.h>
#include <string.h>

/* A loop parses bodies up to this size itself, in some tens of microseconds. */
#define LARGEST_PARSED_IN_LOOP (16 * KIB)
/* Pinning or unmapping memory takes milliseconds from this size on. */
#define LARGEST_ALLOCATED_IN_LOOP (4 * MIB)
/* Asking after a client takes a system call, which a request that is served promptly is spared. */
#define PRESUMED_PRESENT_MS 10

size_t request_decode_url(void *context, struct MHD_Connection *link, char *text)
{
    (void)context, (void)link;
    /* The library has made a blank of each plus, also of the one in a number such as 1e+06. */
    bool numbers = !text[strspn(text, "0123456789.,-eE %Cc")];
    for (char *blank = text; numbers && (blank = strchr(blank, ' ')); blank++)
        if (blank - text > 1 && strchr("eE", blank[-1]) && strchr("0123456789.", blank[-2])) *blank = '+';
    /* What would decode to a NUL, or to a slash in a path, stays encoded, so that it cannot pass for another name. */
    return strstr(text, "%00") || (*text == '/' && strcasestr(text, "%2F")) ? strlen(text) : MHD_http_unescape(text);
}

static enum MHD_Result add_value(void *call, enum MHD_ValueKind kind, const char *name, const char *value)
{
    if (kind == MHD_HEADER_KIND)
        call_add_header(call, name, value ? value : "");
    else if (*name || value) /* Or else nothing stood between two ampersands. */
        call_add_parameter(call, name, value ? value : "");
    return MHD_YES;
}

static bool admit(struct request *request, struct error *err)
{
    const struct http *http = request->http;
    MHD_get_connection_values(request->link, MHD_HEADER_KIND, add_value, &request->call);
    MHD_get_connection_values(request->link, MHD_GET_ARGUMENT_KIND, add_value, &request->call);
    if (!access_route(request)) return false;
    if (http->stopping) return fail(err, ERROR_UNAVAILABLE, "the daemon is stopping");
    if (request->connection->surplus)
        return fail_limit(err, "--max-connections", ERROR_BUSY,
                          "the daemon has reached its limit of %ju connections (--max-connections)",
                          (uintmax_t)http->config.max_connections);
    return call_admit(&request->call) && body_admit(request, err);
}

static void suspend(struct request *request)
{
    request->suspended = true;
    MHD_suspend_connection(request->link);
}

static void make_reply(struct request *request)
{
    struct call *call = &request->call;
    if (call->reply.status) return;
    in_flight_add(request, call_outcome_size(call), &call->job.error);
    call_conclude(call);
    journal_record(&request->http->journal, call, request->key_refused);
}

static void conclude(struct request *request)
{
    make_reply(request);
    request->stage = STAGE_ANSWERING;
    request->connection->waiting_since_ms = now_ms();
}

static enum MHD_Result answer_now(struct request *request)
{
    conclude(request);
    return response_send(request);
}

static bool is_abandoned(void *context)
{
    struct request *request = context;
    return now_ms() - request->call.arrived_ms > PRESUMED_PRESENT_MS && client_has_left(request);
}

static void on_job_done(void *request)
{
    loop_return(request);
}

static void submit(struct request *request)
{
    call_submit(&request->call);
}

static void answer_aside(struct request *request)
{
    make_reply(request);
    loop_return(request);
}

static void allocate_aside(struct request *request)
{
    body_allocate(request, &request->call.job.error);
    loop_return(request);
}

/* The side threads have nothing else to do yet. */
static void await_start(struct request *request)
{
    struct call *call = &request->call;
    while (sem_wait(&request->http->start_ended) != 0) continue;
    sem_post(&request->http->start_ended);
    if (call->api->starting) {
        error_set(&call->job.error, ERROR_UNAVAILABLE, "the daemon could not start");
        call->route = NULL; /* There may be no log to give it a row. */
    } else {
        call->memory.pool = engine_pool(call->api->engine);
    }
    if (!call->job.error.code && request->body.declared) body_allocate(request, &call->job.error);
    loop_return(request);
}

static void start_work(struct request *request)
{
    struct call *call = &request->call;
    call->job.done = on_job_done;
    call->job.context = request;
    /* A write that has arrived takes effect, whether or not its client waits to hear of it. */
    if (call->route->access != ACCESS_WRITE) call->job.abandoned = is_abandoned;
    request->stage = STAGE_ANSWERING;
    suspend(request);
    if (call->route->slow)
        side_pool_run(request->http->listers, request, answer_aside);
    else if (request->body.size > LARGEST_PARSED_IN_LOOP)
        side_pool_run(request->http->side, request, submit);
    else
        submit(request);
}

void request_resume(struct request *request)
{
    if (request->stage == STAGE_ANSWERING) conclude(request);
    request->connection->waiting_since_ms = now_ms();
    request->suspended = false;
    MHD_resume_connection(request->link);
}

static struct request *request_new(struct loop *loop, struct MHD_Connection *link)
{
    struct connection *connection = MHD_get_connection_info(link, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    /* Bytes that arrived as the connection was shut down can still be read, but their request could not be answered. */
    struct request *request = connection->shut_down ? NULL : calloc(1, sizeof *request);
    if (!request) return NULL;
    call_open(&request->call, loop->http->api, &loop->metrics);
    request->call.peer = connection->peer_text;
    request->http = loop->http;
    request->loop = loop;
    request->link = link;
    request->connection = connection;
    connection->request = request;
    connection->waiting_since_ms = request->call.arrived_ms;
    loop->request_count++;
    return request;
}

static enum MHD_Result begin(struct request *request)
{
    struct error *err = &request->call.job.error;
    body_expect(request);
    bool admitted = admit(request, err);
    const struct route *route = request->call.route;
    if (request->http->api->starting && route && route->access != ACCESS_OPEN) {
        suspend(request);
        side_pool_run(request->http->side, request, await_start);
        return MHD_YES;
    }
    if (!admitted) {
        if (!body_worth_discarding(request)) return answer_now(request);
    } else if (request->body.declared > LARGEST_ALLOCATED_IN_LOOP) {
        suspend(request);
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
    struct call *call = &request->call;
    call->input.body = request->body.data;
    call->input.body_size = request->body.size;
    request->connection->waiting_since_ms = call->arrived_ms = now_ms();
    if (call->job.error.code || !(call->route->prepare || call->route->slow)) return answer_now(request);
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
        request->call.method = method;
        request->call.path = path;
        request->protocol = protocol;
        return begin(request);
    }

    size_t received = *size;
    *size = 0;
    switch (request->stage) {
    case STAGE_HEADERS: /* Resumed with room for a body. The library may repeat its first call, or bring bytes. */
        request->stage = STAGE_BODY;
        return !received || body_receive(request, data, received) ? MHD_YES : MHD_NO;
    case STAGE_BODY:
        if (!received) return arrive(request);
        return body_receive(request, data, received) ? MHD_YES : MHD_NO;
    case STAGE_ARRIVED:
        start_work(request);
        return MHD_YES;
    case STAGE_ANSWERING:
        return received ? MHD_NO : response_send(request);
    }
    return MHD_NO;
}

void request_time_out(struct request *request, const char *option, double seconds)
{
    if (request->stage != STAGE_BODY) return;
    struct error *err = &request->call.job.error;
    if (!err->code)
        fail_limit(err, option, ERROR_REQUEST_TIMEOUT, "the body did not arrive in time: %s is %g s", option, seconds);
    conclude(request);
    response_send_during_upload(request);
}

static void request_free(struct request *request)
{
    call_release(&request->call);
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
    struct call *call = &request->call;
    if (reason == MHD_REQUEST_TERMINATED_TIMEOUT_REACHED)
        request_time_out(request, "--idle-timeout", loop->http->config.idle_timeout);
    if (!call->reply.status && !call->job.error.code) error_set(&call->job.error, ERROR_ABANDONED, "the client left");
    conclude(request);
    metrics_count_request(&loop->metrics, call->reply.status);
    request->connection->request = NULL;
    loop->request_count--;

    if (in_flight_release(request) > LARGEST_ALLOCATED_IN_LOOP)
        side_pool_run(loop->http->side, request, request_free);
    else
        request_free(request);
}
