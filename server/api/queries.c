/* /v1/sets/{name}/rays and /points, and the row that each request to them leaves in the log. */
#include "api/input.h"
#include "api/internal.h"
#include "api/reply.h"
#include "store/query_log.h"
#include "wire/text.h"

bool queries_prepare(struct call *call, struct error *err)
{
    call->job.kind = JOB_QUERY;
    return input_read_target(call, err) &&
           wire_read_query(&call->input, call->route->kind, &call->memory, &call->job.query, err);
}

static void attach_body(struct log_row *row, const struct call *call)
{
    const struct wire_request *input = &call->input;
    if (input->format != FORMAT_JSON || !input->body_size || input->body_size > MAX_LOGGED_REQUEST) return;
    const char *end = input->body + input->body_size, *text = text_skip_mark(input->body, end);
    if (!call->prepared && !wire_is_json(text, end - text)) return;
    row->request = text;
    row->request_size = end - text;
}

void queries_log(struct call *call)
{
    struct job *job = &call->job;
    bool answered = !job->error.code;
    job->results.timing.total = now_ms() - call->arrived_ms;
    char client[CLIENT_NAME_SIZE];
    struct log_row row = {
        .time_us = timestamp_now(),
        .version = job->info.version,
        .kind = call->route->kind,
        .mode = call->prepared ? (int)job->query.options.mode : -1,
        .method = answered ? (int)job->results.method : -1,
        .query_count = call->prepared ? MIN(job->query.probes.count, INT64_MAX) : 0,
        .hit_count = answered ? job->results.hit_count : 0,
        .status = error_status(job->error.code),
        .timing = job->results.timing,
        .peer = call->peer,
        .client = input_client_name(call, client),
        .options = wire_query_options(&job->query, &call->memory),
        .code = answered ? NULL : error_name(job->error.code),
    };
    struct error invalid; /* The row then names no set. */
    input_read_set_name((struct token){call->subject, call->subject_size}, row.set, &invalid);
    attach_body(&row, call);
    call->head.query_id = query_log_append(call->api->log, &row);
    call->logged = true;
    if (answered) metrics_count_query(call->metrics, &row);
}

bool queries_answer(struct call *call, struct error *err)
{
    struct job *job = &call->job;
    struct arena *memory = &job->results.memory;
    queries_log(call);
    call->head.set = job->set;
    call->head.version = job->info.version;
    if (!input_wants_binary(call))
        return reply_stream(call, wire_results_json(&call->head, &job->query, &job->results, memory, err));
    struct wire_spans body;
    if (!wire_results_binary(&call->head, &job->query, &job->results, memory, &body, err)) return false;
    reply_spans(call, body);
    return true;
}
