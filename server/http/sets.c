/* /v1/sets: descriptions, writes, and reading spheres back. */
#include "http/body.h"
#include "http/document.h"
#include "http/input.h"
#include "http/reply.h"
#include "http/routes.h"

static cJSON *describe_bounds(const struct set_info *set)
{
    if (!set->resident || !set->count) return cJSON_CreateNull();
    cJSON *bounds = cJSON_CreateArray();
    return document_if(bounds, document_add(bounds, NULL, document_vector(set->low)) &&
                                   document_add(bounds, NULL, document_vector(set->high)));
}

static cJSON *describe(const struct set_info *set)
{
    bool periodic = set->period[0] > 0 || set->period[1] > 0 || set->period[2] > 0;
    cJSON *object = cJSON_CreateObject();
    bool complete = document_add(object, "name", cJSON_CreateString(set->name)) &&
                    document_add(object, "count", document_integer(set->count)) &&
                    document_add(object, "version", document_integer(set->version)) &&
                    document_add(object, "bounds", describe_bounds(set)) &&
                    document_add(object, "period", periodic ? document_vector(set->period) : cJSON_CreateNull()) &&
                    document_add(object, "durable", cJSON_CreateBool(set->durable)) &&
                    document_add(object, "resident", cJSON_CreateBool(set->resident)) &&
                    document_add(object, "device_bytes", document_integer(set->device_bytes));
    return document_if(object, complete);
}

bool sets_list(struct request *request, struct error *err)
{
    size_t count;
    const struct set_info *sets = engine_list_sets(request->http->engine, &request->memory, &count, err);
    if (err->code) return false;
    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "sets");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < count; i++) complete = document_add(list, NULL, describe(&sets[i]));
    return reply_document(request, MHD_HTTP_OK, document, complete, err);
}

static bool accepts_version(const struct job *job, uint64_t version)
{
    for (size_t i = 0; i < job->if_match_count; i++)
        if (job->if_match[i] == version) return true;
    return job->if_match_count == 0;
}

bool sets_describe(struct request *request, struct error *err)
{
    struct job *job = &request->job;
    if (!input_read_target(request, err) || !engine_describe_set(request->http->engine, job->set, &job->info, err))
        return false;
    if (!accepts_version(job, job->info.version))
        return fail(err, ERROR_STALE_VERSION, "If-Match is stale: the set %s is at version %ju", job->set,
                    (uintmax_t)job->info.version);
    return reply_document(request, MHD_HTTP_OK, describe(&job->info), true, err);
}

bool sets_prepare_put(struct request *request, struct error *err)
{
    struct wire_request input = body_for_wire(request);
    request->job.kind = JOB_WRITE;
    return input_read_target(request, err) &&
           wire_read_put(&input, &request->memory, &request->job.write, &request->skipped_lines, err);
}

bool sets_prepare_patch(struct request *request, struct error *err)
{
    struct wire_request input = body_for_wire(request);
    request->job.kind = JOB_WRITE;
    return input_read_target(request, err) && wire_read_patch(&input, &request->memory, &request->job.write, err);
}

bool sets_prepare_delete(struct request *request, struct error *err)
{
    request->job.kind = JOB_WRITE;
    request->job.write.kind = WRITE_DELETE;
    return input_read_target(request, err);
}

bool sets_answer_write(struct request *request, struct error *err)
{
    const struct job *job = &request->job;
    if (job->write.kind == WRITE_DELETE) return reply_bytes(request, MHD_HTTP_NO_CONTENT, NULL, "", 0, err);

    cJSON *document = describe(&job->info), *timing = cJSON_AddObjectToObject(document, "timing_ms");
    bool complete = document_add_time(timing, "queue", job->write_timing.queue) &&
                    document_add_time(timing, "upload", job->write_timing.upload) &&
                    document_add_time(timing, "build", job->write_timing.build) &&
                    document_add_time(timing, "store", job->write_timing.store) &&
                    document_add_time(timing, "total", now_ms() - request->arrived_ms);
    if (complete && request->format == FORMAT_TABLE)
        complete = document_add(document, "skipped_lines", document_integer(request->skipped_lines));
    return reply_document(request, job->created ? MHD_HTTP_CREATED : MHD_HTTP_OK, document, complete, err);
}

bool sets_prepare_read(struct request *request, struct error *err)
{
    struct job *job = &request->job;
    job->kind = JOB_READ_SPHERES;
    job->limit = UINT64_MAX;
    return input_read_target(request, err) && input_read_integer(request, "offset", 0, INT64_MAX, &job->offset, err) &&
           input_read_integer(request, "limit", 0, INT64_MAX, &job->limit, err);
}

bool sets_answer_read(struct request *request, struct error *err)
{
    const struct set_info *set = &request->job.info;
    const struct sphere_list *list = &request->job.spheres;
    size_t row_size = 4 * sizeof *list->spheres + sizeof *list->ids + sizeof *list->layers + sizeof *list->weights;
    if (!in_flight_add(request, list->count * row_size, err)) return false;
    if (!input_wants_binary(request))
        return reply_stream(request, wire_spheres_json(set, list, &request->memory, err), err);
    struct wire_spans body;
    return wire_spheres_binary(set, list, &request->memory, &body, err) && reply_spans(request, &body, err);
}
