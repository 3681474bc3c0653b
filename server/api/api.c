/* Opens and closes the parts of the service, each after those that it needs. */
#include "api/api.h"

#include "store/query_log.h"
#include "store/store.h"

bool api_open(struct api *api, const struct api_config *config, struct error *err)
{
    api->store = store_open(config->database, &config->engine.notices, err);
    if (api->store) api->log = query_log_open(api->store, config->log_rows, err);
    if (api->log) api->engine = engine_open(&config->engine, api->store, err);
    return api->engine != NULL;
}

void api_stop(struct api *api, double grace)
{
    api->stopping = true;
    if (api->engine) engine_stop(api->engine, grace);
}

void api_close(struct api *api)
{
    engine_close(api->engine);
    query_log_close(api->log);
    store_close(api->store);
}
