/* The service behind both ways in, the daemon's sockets and the library: an engine, its store and its log. call.h
 * says how to put a request to it. */
#pragma once

#include "api/metrics.h"
#include "engine/engine.h"

/* Its text outlives the service. */
struct api_config {
    struct engine_config engine;
    const char *database; /* NULL: sets and log stay in memory. */
    uint64_t log_rows;
};

struct api {
    struct store *store;
    struct query_log *log;
    struct engine *engine;
    atomic_bool stopping;
    atomic_bool starting; /* The way in takes calls already, but only those of ACCESS_OPEN may use the service. */

    /* What the way in keeps for /metrics. */
    struct metrics *metrics; /* A list, which is complete before the first call. */
    _Atomic uint64_t connections, in_flight_bytes;
};

/* `api` starts zeroed, but for what the way in keeps. Close it afterwards, whatever the result. */
bool api_open(struct api *api, const struct api_config *config, struct error *err);

/* Refuses the writes that have not begun, and gives queries `grace` more seconds. Returns at once. */
void api_stop(struct api *api, double grace);

/* Waits for the jobs that were submitted. Replies stay valid. */
void api_close(struct api *api);
