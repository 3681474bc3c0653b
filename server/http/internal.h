/* What the files and threads of the HTTP service share. Calls go from server.c to loop.c to request.c to the rest.
 *
 *   acceptor --connection--> loop --job--> engine worker --> the same loop --> reply
 *                              \--slow step--> side thread --/
 */
#pragma once

#include "api/call.h"
#include "http/http.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>

struct request;
struct request_body;
struct side_pool;

/* listener.c: the listening socket. */

struct listener {
    int socket; /* -1: none. */
    bool loopback;
    char url[128];
};

/* Binds HOST:PORT, where an IPv6 host stands in brackets. The caller listens on the socket, and closes it. */
bool listener_bind(struct listener *listener, const char *address, bool tls, struct error *err);

/* journal.c: the daemon's lines on stderr about who wrote, and whose key was refused. */

struct journal {
    pthread_mutex_t lock;
    double window_began_ms;
    unsigned refusals; /* Printed since then. */
    uint64_t omitted;  /* Lines left out since the last one that was printed. */
};

/* For a call that has its reply. Never waits for a reader of stderr. Any thread may call. */
void journal_record(struct journal *journal, const struct call *call, bool key_refused);

/* side.c: threads for the steps of a request that would stall the other connections of its loop. */

/* NULL if a thread cannot start. */
struct side_pool *side_pool_start(size_t thread_count);

/* The request is the step's until that hands it on. */
void side_pool_run(struct side_pool *pool, struct request *request, void (*step)(struct request *request));

/* Finishes the steps that wait. Accepts NULL. */
void side_pool_stop(struct side_pool *pool);

/* access.c: who may call: keys, the Host rule, and other sites' pages. */

/* Refuses settings that contradict each other, or that would open the daemon to a network by accident. */
bool access_check_config(const struct http_config *config, bool loopback, struct error *err);

/* Gives the call its route, if the request's Host, Origin and key allow that. */
bool access_route(struct request *request);

/* body.c: request bodies, and the limits on the bytes that requests hold. */

/* Notes the size that the headers announce. */
void body_expect(struct request *request);

/* Checks the body's size against the route and the limits. */
bool body_admit(struct request *request, struct error *err);

/* Makes room for a body of declared size. */
bool body_allocate(struct request *request, struct error *err);

/* Keeps the bytes, or discards them if the request has failed. False if the client has sent too much to go on. */
bool body_receive(struct request *request, const char *data, size_t size);

/* Whether a refusal should wait for the end of the body. Most clients read nothing until they have sent it all. */
bool body_worth_discarding(const struct request *request);

void body_free(struct request_body *body);

/* Counts bytes against --max-in-flight until in_flight_release, which returns the request's total. */
bool in_flight_add(struct request *request, uint64_t bytes, struct error *err);
uint64_t in_flight_release(struct request *request);

/* response.c: sends a call's reply over its connection. */

/* Adds the headers that concern the connection and other sites, and hands the reply to the library. */
enum MHD_Result response_send(struct request *request);

/* For a problem while the body is still arriving, when the library sends nothing. Not possible under TLS. */
void response_send_during_upload(struct request *request);

/* For a request whose connection is suspended. Its loop and the thread that works on it may call. */
bool client_has_left(struct request *request);

/* server.c */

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
    sem_t start_ended; /* Well or badly. Whoever takes it gives it back. */
    atomic_bool stopping;
    _Atomic uint64_t surplus; /* Open connections past max_connections. */
};
