/* The steps of a call. */
#include "api/call.h"

#include "api/input.h"
#include "api/internal.h"
#include "api/reply.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const header_names[NUM_REQUEST_HEADERS] = {
    [HEADER_ACCEPT] = "Accept",
    [HEADER_IF_MATCH] = "If-Match",
    [HEADER_IF_NONE_MATCH] = "If-None-Match",
    [HEADER_CONTENT_TYPE] = "Content-Type",
    [HEADER_CONTENT_ENCODING] = "Content-Encoding",
    [HEADER_CLIENT_NAME] = "X-Client-Name",
    [HEADER_USER_AGENT] = "User-Agent",
};

void call_open(struct call *call, struct api *api, struct metrics *metrics)
{
    call->api = api;
    call->metrics = metrics;
    call->input.parameters = call->parameters;
    if (!api->starting) call->memory.pool = engine_pool(api->engine);
    call->arrived_ms = now_ms();
}

void call_add_parameter(struct call *call, const char *name, const char *value)
{
    if (call->input.parameter_count < MAX_PARAMETERS)
        call->parameters[call->input.parameter_count++] = (struct parameter){name, value};
    else
        error_set(&call->job.error, ERROR_BAD_INPUT, "the URL has more than %d parameters", MAX_PARAMETERS);
}

void call_add_header(struct call *call, const char *name, const char *value)
{
    size_t header = 0;
    while (header < NUM_REQUEST_HEADERS && strcasecmp(name, header_names[header]) != 0) header++;
    if (header == NUM_REQUEST_HEADERS) return;

    const char *earlier = call->headers[header];
    if (!earlier) {
        call->headers[header] = value;
    } else if (header < NUM_LIST_HEADERS) {
        size_t size = strlen(earlier) + strlen(value) + sizeof ",";
        char *joined = arena_alloc(&call->memory, size, &call->job.error);
        if (joined) snprintf(joined, size, "%s,%s", earlier, value);
        call->headers[header] = joined;
    }
}

bool call_admit(struct call *call)
{
    struct error *err = &call->job.error;
    return !err->code && input_check_parameters(call, err) && (!call->route->formats || input_read_format(call, err));
}

bool call_takes_body(struct call *call, uint64_t size)
{
    return !size || call->route->formats ||
           fail(&call->job.error, ERROR_BAD_INPUT, "%s takes no body here", call->method);
}

void call_submit(struct call *call)
{
    static _Alignas(max_align_t) const char empty[] = "";
    if (call->route->formats && !call->input.body) call->input.body = empty;
    call->prepared = call->route->prepare(call, &call->job.error);
    if (call->prepared)
        engine_submit(call->api->engine, &call->job);
    else
        call->job.done(call->job.context);
}

uint64_t call_outcome_size(const struct call *call)
{
    const struct job *job = &call->job;
    if (!call->prepared || job->error.code || job->kind == JOB_WRITE) return 0;
    return job->kind == JOB_QUERY ? results_size(&job->query, &job->results)
                                  : job->spheres.count * sphere_list_row_size(&job->spheres);
}

void call_conclude(struct call *call)
{
    struct error *err = &call->job.error;
    if (!err->code && call->route->answer(call, err)) {
        reply_describe_success(call);
    } else {
        if (call->route && call->route->is_query && !call->logged) queries_log(call);
        reply_problem(call);
    }
}

void call_release(struct call *call)
{
    job_release(&call->job);
    arena_release(&call->memory);
    free(call->reply.allocated);
}
