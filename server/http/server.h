/* What the threads of the HTTP service share.
 *
 *   acceptor --connection--> loop --job--> engine worker --> the same loop --> reply
 *                              \--slow step--> side thread --/
 */
#pragma once

#include "http/http.h"
#include "http/listener.h"

#include <pthread.h>
#include <stdatomic.h>

struct http {
    struct http_config config;
    struct engine *engine;
    struct query_log *log;
    struct listener listener;
    struct side_pool *side;    /* Parses and allocates large bodies. */
    struct side_pool *listers; /* Answers the slow routes, which thus cannot hold up a query. */
    struct loop *loops;
    size_t loop_count;
    pthread_t acceptor;
    bool accepting;
    atomic_bool stopping;
    _Atomic uint64_t admitted, surplus; /* Open connections within max_connections, and past it. */
    _Atomic uint64_t in_flight;         /* Bytes that count against max_in_flight. */
};
