/* What the threads of the HTTP service share.
 *
 *   acceptor --connection--> loop --job--> engine worker --> the same loop --> reply
 *                              \--slow step--> side thread --/
 */
#pragma once

#include "http/http.h"
#include "http/journal.h"
#include "http/listener.h"

#include <pthread.h>
#include <stdatomic.h>

/* What a query still gets once the daemon is stopping, and likewise a client for its turn. Also what a surplus
 * connection gets. */
#define GRACE_MS 5000

struct http {
    struct http_config config;
    struct api *api;
    struct journal journal;
    struct listener listener;
    struct side_pool *side;    /* Parses and allocates large bodies. */
    struct side_pool *listers; /* Answers the slow routes, which thus cannot hold up a query. */
    struct loop *loops;
    size_t loop_count;
    pthread_t acceptor;
    bool accepting;
    atomic_bool stopping;
    _Atomic uint64_t surplus; /* Open connections past max_connections. */
};
