/* Routes about the service itself: health, readiness and devices. */
#include "api/internal.h"
#include "api/reply.h"
#include "store/store.h"

bool service_health(struct call *call, struct error *err)
{
    static const char healthy[] = "{\"status\":\"ok\"}";
    (void)err;
    reply_bytes(call, 200, JSON_TYPE, healthy, sizeof healthy - 1);
    return true;
}

bool service_readiness(struct call *call, struct error *err)
{
    struct engine_stats stats;
    if (call->api->starting) return fail(err, ERROR_UNAVAILABLE, "the daemon is still loading its sets");
    engine_read_stats(call->api->engine, &stats);
    if (stats.device_lost) return fail(err, ERROR_UNAVAILABLE, "the device was lost, and the daemon is about to stop");
    return store_check_file(call->api->store, err) && service_health(call, err);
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

bool service_devices(struct call *call, struct error *err)
{
    const struct device_catalog *catalog = engine_devices(call->api->engine);
    unsigned selected = engine_device(call->api->engine)->index;
    cJSON *document = cJSON_CreateObject(), *list = cJSON_AddArrayToObject(document, "devices");
    bool complete = list != NULL;
    for (size_t i = 0; complete && i < catalog->count; i++)
        complete =
            document_add(list, NULL, describe_device(&catalog->devices[i], catalog->devices[i].index == selected));
    return reply_document(call, 200, document, complete, err);
}
