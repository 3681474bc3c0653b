/* An event loop: one thread, its own libmicrohttpd daemon, and the connections that were dealt to it. */
#pragma once

#include "http/internal.h"

#include <netinet/in.h>
#include <sys/queue.h>
#include <sys/socket.h>

struct request;

struct connection {
    int socket;
    struct sockaddr_storage peer;
    socklen_t peer_size;
    char peer_text[INET6_ADDRSTRLEN];
    bool shut_down;
    bool surplus;            /* Past --max-connections: its request is refused. */
    struct request *request; /* NULL between requests. */
    double waiting_since_ms; /* When the client's turn began: to send headers or a body, or to take a reply. */
    LIST_ENTRY(connection) link;
};

LIST_HEAD(connection_list, connection);

/* What other threads leave for a loop. */
struct inbox {
    struct connection_list connections;
    struct request *requests;
    bool draining;
};

struct loop {
    struct http *http;
    pthread_t thread;
    bool started;
    _Atomic uint64_t connection_count;
    struct metrics metrics;

    /* Its own thread's. */
    struct MHD_Daemon *daemon;
    struct connection_list connections;
    struct connection_list arriving; /* Given to the library, which has not yet reported them. */
    size_t request_count;
    double drain_began_ms; /* 0: it has not. */

    pthread_mutex_t lock; /* Guards what follows. */
    struct inbox inbox;
    bool asleep;
    int alarm; /* An eventfd that wakes it. */
};

static inline _Atomic uint64_t *connection_tally(const struct loop *loop, const struct connection *connection)
{
    return connection->surplus ? &loop->http->surplus : &loop->http->api->connections;
}

/* loop.c */

/* Close the loop afterwards, whatever the result. */
bool loop_open(struct loop *loop, struct http *http, struct error *err);
bool loop_start(struct loop *loop);

/* Waits for the thread to end after loop_drain, and closes the connections. */
void loop_close(struct loop *loop);

/* inbox.c */

/* Hands over a new connection, which the loop frees. Any thread may call. */
void loop_adopt(struct loop *loop, struct connection *connection);

/* Hands a suspended request back to its loop. Any thread may call. */
void loop_return(struct request *request);

/* Asks the thread to end once it has no request left. */
void loop_drain(struct loop *loop);
