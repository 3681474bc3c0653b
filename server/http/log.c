/* /v1/queries: reading the query log. */
#include "http/document.h"
#include "http/input.h"
#include "http/reply.h"
#include "http/routes.h"
#include "store/query_log.h"

#include <stdio.h>
#include <string.h>

#define DEFAULT_ROWS 100
#define MOST_ROWS 10000

/* RFC 3339. */
static cJSON *describe_time(int64_t time_us)
{
    time_t seconds = time_us / 1000000;
    struct tm parts = {0};
    char text[64];
    gmtime_r(&seconds, &parts);
    size_t used = strftime(text, sizeof text, "%FT%T", &parts);
    snprintf(text + used, sizeof text - used, ".%06dZ", (int)(time_us % 1000000));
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

/* As it was sent, digit for digit. The file is open to other programs, so the text is checked once more. */
static cJSON *describe_request(const struct log_row *row)
{
    char text[MAX_LOGGED_REQUEST + 1];
    if (!row->request || row->request_size > MAX_LOGGED_REQUEST) return cJSON_CreateNull();
    memcpy(text, row->request, row->request_size);
    text[row->request_size] = 0;
    return wire_is_json(text, row->request_size) ? cJSON_CreateRaw(text) : cJSON_CreateNull();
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
        document_add(object, "mode", document_text_or_null(row->mode < 0 ? NULL : mode_names[row->mode])) &&
        document_add(object, "method", document_text_or_null(row->method < 0 ? NULL : method_names[row->method])) &&
        document_add(object, "query_count", document_integer(row->query_count)) &&
        document_add(object, "hit_count", document_integer(row->hit_count)) &&
        document_add(object, "status", document_integer(row->status)) &&
        document_add(object, "timing_ms", describe_timing(&row->timing)) &&
        document_add(object, "request", describe_request(row));
    return document_if(object, complete);
}

bool log_list(struct request *request, struct error *err)
{
    struct log_filter filter = {.set = input_parameter(request, "set"), .limit = DEFAULT_ROWS};
    char name[SET_NAME_SIZE];
    struct log_row *rows;
    size_t count;
    if ((filter.set && !input_read_set_name((struct token){filter.set, strlen(filter.set)}, name, err)) ||
        !input_read_integer(request, "limit", 1, MOST_ROWS, &filter.limit, err) ||
        !input_read_integer(request, "before", 1, INT64_MAX, &filter.before, err) ||
        !query_log_read(request->http->log, &filter, &request->memory, &rows, &count, err))
        return false;

    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "queries");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < count; i++) complete = document_add(list, NULL, describe(&rows[i]));
    return reply_document(request, MHD_HTTP_OK, document, complete, err);
}

bool log_describe(struct request *request, struct error *err)
{
    struct token id = {request->subject, request->subject_size};
    struct log_filter filter = {.limit = 1};
    struct log_row *row;
    size_t count = 0;
    if (!input_parse_integer(id, &filter.id))
        return fail(err, ERROR_BAD_INPUT, "the id of a query is a whole number, not \"%.80s\"", id.text);
    if (filter.id && !query_log_read(request->http->log, &filter, &request->memory, &row, &count, err)) return false;
    if (!count) return fail(err, ERROR_NOT_FOUND, "the log has no query %ju", (uintmax_t)filter.id);
    return reply_document(request, MHD_HTTP_OK, describe(row), true, err);
}
