/* /v1/queries: reading the query log. */
#include "api/input.h"
#include "api/internal.h"
#include "api/reply.h"
#include "store/query_log.h"
#include "wire/number.h"

#include <math.h>
#include <string.h>

#define DEFAULT_ROWS 100
#define MOST_ROWS 10000

static cJSON *describe_time(int64_t time_us)
{
    char text[TIMESTAMP_SIZE];
    timestamp_print(text, time_us);
    return cJSON_CreateString(text);
}

static cJSON *describe_timing(const struct query_timing *timing)
{
    cJSON *object = cJSON_CreateObject();
    bool complete =
        document_add_time(object, "queue", timing->queue) && document_add_time(object, "upload", timing->upload) &&
        document_add_time(object, "compute", timing->compute) &&
        document_add_time(object, "download", timing->download) && document_add_time(object, "total", timing->total);
    return document_if(object, complete);
}

/* Digit for digit. The file is open to other programs, so the text is checked once more. */
static cJSON *describe_json(const char *text)
{
    return text && wire_is_json(text, strlen(text)) ? cJSON_CreateRaw(text) : cJSON_CreateNull();
}

static cJSON *describe_request(const struct log_row *row)
{
    char text[MAX_LOGGED_REQUEST + 1];
    if (!row->request || row->request_size > MAX_LOGGED_REQUEST) return cJSON_CreateNull();
    memcpy(text, row->request, row->request_size);
    text[row->request_size] = 0;
    return describe_json(text);
}

static cJSON *describe(const struct log_row *row)
{
    cJSON *object = cJSON_CreateObject();
    bool complete =
        document_add(object, "id", document_integer(row->id)) &&
        document_add(object, "time", describe_time(row->time_us)) &&
        document_add(object, "set", cJSON_CreateString(row->set)) &&
        document_add(object, "version", row->version ? document_integer(row->version) : cJSON_CreateNull()) &&
        document_add(object, "kind", cJSON_CreateString(kind_names[row->kind])) &&
        document_add(object, "mode", document_text(row->mode < 0 ? NULL : mode_names[row->mode])) &&
        document_add(object, "method", document_text(row->method < 0 ? NULL : method_names[row->method])) &&
        document_add(object, "query_count", document_integer(row->query_count)) &&
        document_add(object, "hit_count", document_integer(row->hit_count)) &&
        document_add(object, "status", document_integer(row->status)) &&
        document_add(object, "code", document_text(row->code)) &&
        document_add(object, "peer", document_text(row->peer)) &&
        document_add(object, "client", document_text(row->client)) &&
        document_add(object, "options", describe_json(row->options)) &&
        document_add(object, "timing_ms", describe_timing(&row->timing)) &&
        document_add(object, "request", describe_request(row));
    return document_if(object, complete);
}

/* Points `bound` at `time_us` if the parameter was given. */
static bool read_time(const struct call *call, const char *name, bool round_up, int64_t *time_us, const int64_t **bound,
                      struct error *err)
{
    const char *text = input_parameter(call, name);
    if (!text) return true;
    *bound = time_us;
    return timestamp_parse(text, round_up, time_us) ||
           fail(err, ERROR_BAD_INPUT, "%s must be a time with its zone, such as 2030-01-31T12:00:00Z, not \"%.80s\"",
                name, text);
}

static bool read_min_ms(const struct call *call, double *ms, struct error *err)
{
    const char *text = input_parameter(call, "min_ms");
    if (!text) return true;
    const char *end = strchr(text, '\0');
    if (end > text && number_parse(text, end, ms) == end && *ms >= 0 && isfinite(*ms)) return true;
    return fail(err, ERROR_BAD_INPUT, "min_ms must be a number from 0 up, not \"%.80s\"", text);
}

/* `times` holds what the filter's bounds point to. */
static bool read_filter(const struct call *call, struct log_filter *filter, int64_t times[2], struct error *err)
{
    char name[SET_NAME_SIZE];
    uint64_t status = 0;
    filter->set = input_parameter(call, "set");
    filter->client = input_parameter(call, "client");
    filter->not_client = input_parameter(call, "not_client");
    bool valid = (!filter->set || input_read_set_name((struct token){filter->set, strlen(filter->set)}, name, err)) &&
                 input_read_integer(call, "limit", 1, MOST_ROWS, &filter->limit, err) &&
                 input_read_integer(call, "before", 1, INT64_MAX, &filter->before, err) &&
                 input_read_integer(call, "status", 100, STATUS_LIMIT - 1, &status, err) &&
                 read_time(call, "since", true, &times[0], &filter->since_us, err) &&
                 read_time(call, "until", false, &times[1], &filter->until_us, err) &&
                 read_min_ms(call, &filter->min_ms, err);
    filter->status = (unsigned)status;
    return valid;
}

static bool is_unwanted(void *context)
{
    const struct call *call = context;
    return call->api->stopping || call->job.abandoned(call->job.context);
}

bool log_list(struct call *call, struct error *err)
{
    struct log_filter filter = {.limit = DEFAULT_ROWS, .abandoned = is_unwanted, .context = call};
    int64_t times[2];
    struct log_row *rows;
    size_t count;
    if (!read_filter(call, &filter, times, err)) return false;
    if (!query_log_read(call->api->log, &filter, &call->memory, &rows, &count, err)) {
        if (call->api->stopping) error_set(err, ERROR_UNAVAILABLE, "the daemon is stopping");
        return false;
    }

    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "queries");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < count; i++) complete = document_add(list, NULL, describe(&rows[i]));
    return reply_document(call, 200, document, complete, err);
}

bool log_describe(struct call *call, struct error *err)
{
    struct token id = {call->subject, call->subject_size};
    struct log_filter filter = {.limit = 1};
    struct log_row *row;
    size_t count = 0;
    if (!input_parse_integer(id, &filter.id))
        return fail(err, ERROR_BAD_INPUT, "the id of a query is a whole number, not \"%.80s\"", id.text);
    if (filter.id && !query_log_read(call->api->log, &filter, &call->memory, &row, &count, err)) return false;
    if (!count) return fail(err, ERROR_NOT_FOUND, "the log has no query %ju", (uintmax_t)filter.id);
    return reply_document(call, 200, describe(row), true, err);
}
