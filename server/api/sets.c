/* /v1/sets: descriptions, writes, and reading spheres back. */
#include "api/input.h"
#include "api/internal.h"
#include "api/reply.h"

static cJSON *describe_bounds(const struct set_info *set)
{
    if (!set->resident || !set->count) return cJSON_CreateNull();
    cJSON *bounds = cJSON_CreateArray();
    return document_if(bounds, document_add(bounds, NULL, document_vector(set->low)) &&
                                   document_add(bounds, NULL, document_vector(set->high)));
}

static cJSON *describe_period(const struct cell_edges *cell)
{
    double period[3];
    return cell_repeats(cell) && cell_is_rectangular(cell, period) ? document_vector(period) : cJSON_CreateNull();
}

static cJSON *describe_cell(const struct cell_edges *cell)
{
    if (!cell_repeats(cell)) return cJSON_CreateNull();
    cJSON *edges = cJSON_CreateArray();
    bool complete = true;
    for (size_t i = 0; complete && i < 3; i++) complete = document_add(edges, NULL, document_vector(cell->rows[i]));
    return document_if(edges, complete);
}

static cJSON *describe_channels(const struct channel_names *channels)
{
    cJSON *list = cJSON_CreateArray();
    bool complete = true;
    for (size_t i = 0; complete && i < channels->count; i++)
        complete = document_add(list, NULL, cJSON_CreateString(channels->names[i]));
    return document_if(list, complete);
}

static cJSON *describe(const struct set_info *set)
{
    cJSON *object = cJSON_CreateObject();
    bool complete = document_add(object, "name", cJSON_CreateString(set->name)) &&
                    document_add(object, "count", document_integer(set->count)) &&
                    document_add(object, "version", document_integer(set->version)) &&
                    document_add(object, "bounds", describe_bounds(set)) &&
                    document_add(object, "period", describe_period(&set->cell)) &&
                    document_add(object, "cell", describe_cell(&set->cell)) &&
                    document_add(object, "channels", describe_channels(&set->channels)) &&
                    document_add(object, "durable", cJSON_CreateBool(set->durable)) &&
                    document_add(object, "resident", cJSON_CreateBool(set->resident)) &&
                    document_add(object, "device_bytes", document_integer(set->device_bytes));
    return document_if(object, complete);
}

bool sets_list(struct call *call, struct error *err)
{
    size_t count;
    const struct set_info *sets = engine_list_sets(call->api->engine, &call->memory, &count, err);
    if (err->code) return false;
    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "sets");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < count; i++) complete = document_add(list, NULL, describe(&sets[i]));
    return reply_document(call, 200, document, complete, err);
}

bool sets_describe(struct call *call, struct error *err)
{
    return input_read_target(call, err) && engine_describe_set(call->api->engine, &call->job) &&
           reply_document(call, 200, describe(&call->job.info), true, err);
}

bool sets_prepare_put(struct call *call, struct error *err)
{
    call->job.kind = JOB_WRITE;
    return input_read_target(call, err) && wire_read_put(&call->input, &call->memory, &call->job.write, err);
}

bool sets_prepare_patch(struct call *call, struct error *err)
{
    call->job.kind = JOB_WRITE;
    return input_read_target(call, err) && wire_read_patch(&call->input, &call->memory, &call->job.write, err);
}

bool sets_prepare_delete(struct call *call, struct error *err)
{
    call->job.kind = JOB_WRITE;
    call->job.write.kind = WRITE_DELETE;
    return input_read_target(call, err);
}

bool sets_answer_write(struct call *call, struct error *err)
{
    const struct job *job = &call->job;
    if (job->write.kind == WRITE_DELETE) {
        reply_no_content(call);
        return true;
    }

    cJSON *document = describe(&job->info), *timing = cJSON_AddObjectToObject(document, "timing_ms");
    bool complete = document_add_time(timing, "queue", job->write_timing.queue) &&
                    document_add_time(timing, "upload", job->write_timing.upload) &&
                    document_add_time(timing, "build", job->write_timing.build) &&
                    document_add_time(timing, "store", job->write_timing.store) &&
                    document_add_time(timing, "total", now_ms() - call->arrived_ms);
    if (complete && call->input.format == FORMAT_TABLE)
        complete = document_add(document, "skipped_lines", document_integer(job->write.notes.skipped_lines));
    return reply_document(call, job->created ? 201 : 200, document, complete, err);
}

bool sets_prepare_read(struct call *call, struct error *err)
{
    struct job *job = &call->job;
    job->kind = JOB_READ_SPHERES;
    job->limit = UINT64_MAX;
    return input_read_target(call, err) && input_read_integer(call, "offset", 0, INT64_MAX, &job->offset, err) &&
           input_read_integer(call, "limit", 0, INT64_MAX, &job->limit, err);
}

bool sets_answer_read(struct call *call, struct error *err)
{
    struct job *job = &call->job;
    struct arena *memory = &job->results.memory;
    if (!input_wants_binary(call)) return reply_stream(call, wire_spheres_json(&job->info, &job->spheres, memory, err));
    struct wire_spans body;
    if (!wire_spheres_binary(&job->info, &job->spheres, memory, &body, err)) return false;
    reply_spans(call, body);
    return true;
}
