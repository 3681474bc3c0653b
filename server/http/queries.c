/* /v1/sets/{name}/rays and /points, and the row that each request to them leaves in the log. */
#include "http/body.h"
#include "http/input.h"
#include "http/loop.h"
#include "http/reply.h"
#include "http/routes.h"
#include "store/query_log.h"
#include "wire/text.h"

bool queries_prepare(struct request *request, struct error *err)
{
    struct wire_request input = body_for_wire(request);
    request->job.kind = JOB_QUERY;
    return input_read_target(request, err) &&
           wire_read_query(&input, request->route->kind, &request->memory, &request->job.query, err);
}

static int64_t microseconds_since_1970(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void attach_body(struct log_row *row, const struct request *request)
{
    const struct body *body = &request->body;
    if (request->format != FORMAT_JSON || !body->size || body->size > MAX_LOGGED_REQUEST) return;
    const char *end = body->data + body->size, *text = text_skip_mark(body->data, end);
    if (!request->prepared && !wire_is_json(text, end - text)) return;
    row->request = text;
    row->request_size = end - text;
}

void queries_log(struct request *request)
{
    struct job *job = &request->job;
    bool answered = request->status == MHD_HTTP_OK;
    job->results.timing.total = now_ms() - request->arrived_ms;
    struct log_row row = {
        .time_us = microseconds_since_1970(),
        .version = job->info.version,
        .kind = request->route->kind,
        .mode = request->prepared ? (int)job->query.options.mode : -1,
        .method = answered ? (int)job->results.method : -1,
        .query_count = request->prepared ? job->query.probes.count : 0,
        .hit_count = answered ? job->results.hit_count : 0,
        .status = request->status,
        .timing = job->results.timing,
    };
    struct error invalid; /* The row then names no set. */
    input_read_set_name((struct token){request->subject, request->subject_size}, row.set, &invalid);
    attach_body(&row, request);
    request->head.query_id = query_log_append(request->http->log, &row);
    request->logged = true;
    if (answered) metrics_count_query(&request->loop->metrics, &row);
}

static uint64_t results_size(const struct query *query, const struct results *results)
{
    uint64_t row_size = 0;
    for (enum field field = 0; field < NUM_FIELDS; field++)
        if (query->options.fields & FIELD_BIT(field)) row_size += field_size(&query->options, field);
    return results->hit_count * row_size + query->probes.count * sizeof(int64_t);
}

bool queries_answer(struct request *request, struct error *err)
{
    const struct job *job = &request->job;
    if (!in_flight_add(request, results_size(&job->query, &job->results), err)) return false;
    request->status = MHD_HTTP_OK;
    queries_log(request);

    struct reply_head *head = &request->head;
    head->set = job->set;
    head->version = job->info.version;
    if (!input_wants_binary(request))
        return reply_stream(request, wire_results_json(head, &job->query, &job->results, &request->memory, err), err);
    struct wire_spans body;
    return wire_results_binary(head, &job->query, &job->results, &request->memory, &body, err) &&
           reply_spans(request, &body, err);
}
