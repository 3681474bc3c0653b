/* Routes about the service itself: health, readiness, devices, and what other sites' pages may send. */
#include "http/document.h"
#include "http/reply.h"
#include "http/routes.h"

bool service_health(struct request *request, struct error *err)
{
    static const char healthy[] = "{\"status\":\"ok\"}";
    return reply_bytes(request, MHD_HTTP_OK, "application/json", healthy, sizeof healthy - 1, err);
}

bool service_readiness(struct request *request, struct error *err)
{
    struct engine_stats stats;
    engine_read_stats(request->http->engine, &stats);
    if (stats.device_lost) return fail(err, ERROR_UNAVAILABLE, "the device was lost, and the daemon is about to stop");
    return service_health(request, err);
}

static cJSON *describe_device(const struct device_info *device, bool selected)
{
    cJSON *object = cJSON_CreateObject();
    bool complete = document_add(object, "index", document_integer(device->index)) &&
                    document_add(object, "name", cJSON_CreateString(device->name)) &&
                    document_add(object, "platform", cJSON_CreateString(device->platform)) &&
                    document_add(object, "driver", cJSON_CreateString(device->driver)) &&
                    document_add(object, "version", cJSON_CreateString(device->version)) &&
                    document_add(object, "type", cJSON_CreateString(device->type)) &&
                    document_add(object, "memory_bytes", document_integer(device->memory_bytes)) &&
                    document_add(object, "compute_units", document_integer(device->compute_units)) &&
                    document_add(object, "usable", cJSON_CreateBool(!device->unusable)) &&
                    document_add(object, "selected", cJSON_CreateBool(selected));
    return document_if(object, complete);
}

bool service_devices(struct request *request, struct error *err)
{
    const struct device_catalog *catalog = engine_devices(request->http->engine);
    unsigned selected = engine_device(request->http->engine)->index;
    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "devices");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < catalog->count; i++)
        complete =
            document_add(list, NULL, describe_device(&catalog->devices[i], catalog->devices[i].index == selected));
    return reply_document(request, MHD_HTTP_OK, document, complete, err);
}

bool service_preflight(struct request *request, struct error *err)
{
    if (!reply_bytes(request, MHD_HTTP_NO_CONTENT, NULL, "", 0, err)) return false;
    reply_add_header(request, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE");
    reply_add_header(request, "Access-Control-Allow-Headers", "Accept, Authorization, Content-Type, If-Match");
    reply_add_header(request, "Access-Control-Max-Age", "600");
    return true;
}
