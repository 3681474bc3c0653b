/* Starts and stops the service, and deals new connections to the loops. */
#include "http/loop.h"

#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* This many connections past --max-connections are told why they are refused. Any more are just closed. */
#define SURPLUS_CONNECTIONS 64
/* Descriptors for the database, the driver and the like. */
#define OTHER_FILES 128

/* Raises the limit on open files, and lowers max_connections if that does not make room for them. */
static void fit_open_files(struct http_config *config)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);

    uint64_t reserved = SURPLUS_CONNECTIONS + OTHER_FILES + 2 * config->threads;
    if (limit.rlim_max >= reserved + config->max_connections) return;
    config->max_connections = MAX(limit.rlim_max, reserved + 1) - reserved;
    fprintf(stderr, "raysphere: the limit on open files lowers --max-connections to %ju\n",
            (uintmax_t)config->max_connections);
}

static bool open_loops(struct http *http, struct error *err)
{
    http->loops = calloc(http->config.threads, sizeof *http->loops);
    if (!http->loops) return fail(err, ERROR_HOST_MEMORY, "the host is out of memory");
    while (http->loop_count < http->config.threads)
        if (!loop_open(&http->loops[http->loop_count++], http, err)) return false;
    return true;
}

struct http *http_open(const struct http_config *config, struct error *err)
{
    struct http *http = malloc(sizeof *http);
    if (!http) {
        error_set(err, ERROR_HOST_MEMORY, "the host is out of memory");
        return NULL;
    }
    *http = (struct http){.config = *config, .journal.lock = PTHREAD_MUTEX_INITIALIZER, .listener.socket = -1};
    sem_init(&http->start_ended, 0, 0);
    fit_open_files(&http->config);
    if (listener_bind(&http->listener, config->listen, config->tls_key != NULL, err) &&
        access_check_config(config, http->listener.loopback, err) && open_loops(http, err))
        return http;
    http_close(http);
    return NULL;
}

static struct loop *emptiest_loop(const struct http *http)
{
    struct loop *emptiest = http->loops;
    for (struct loop *loop = http->loops; loop < http->loops + http->loop_count; loop++)
        if (loop->connection_count < emptiest->connection_count) emptiest = loop;
    return emptiest;
}

/* An IPv4 client of an IPv6 socket is given in its own form. */
static void print_peer(struct connection *connection)
{
    const struct in6_addr *v6 = &((const struct sockaddr_in6 *)&connection->peer)->sin6_addr;
    const void *address = &((const struct sockaddr_in *)&connection->peer)->sin_addr;
    int family = AF_INET;
    if (connection->peer.ss_family == AF_INET6) {
        family = IN6_IS_ADDR_V4MAPPED(v6) ? AF_INET : AF_INET6;
        address = v6->s6_addr + (family == AF_INET ? 12 : 0);
    }
    inet_ntop(family, address, connection->peer_text, sizeof connection->peer_text);
}

static void deal(struct http *http, const struct connection *accepted)
{
    bool surplus = http->api->connections >= http->config.max_connections;
    struct connection *connection = surplus && http->surplus >= SURPLUS_CONNECTIONS ? NULL : malloc(sizeof *connection);
    if (!connection) {
        close(accepted->socket);
        return;
    }
    *connection = *accepted;
    connection->surplus = surplus;
    print_peer(connection);
    loop_adopt(emptiest_loop(http), connection);
}

static void *accept_connections(void *context)
{
    struct http *http = context;
    while (!http->stopping) {
        struct connection accepted = {.peer_size = sizeof accepted.peer};
        accepted.socket = accept4(http->listener.socket, (struct sockaddr *)&accepted.peer, &accepted.peer_size,
                                  SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (accepted.socket >= 0)
            deal(http, &accepted);
        else if (errno != ECONNABORTED && errno != EINVAL)
            poll(NULL, 0, 50); /* Descriptors or memory have run out; some may come free. */
    }
    return NULL;
}

static bool start_threads(struct http *http)
{
    http->side = side_pool_start(MAX(http->loop_count, 4));
    http->listers = side_pool_start(4);
    if (!http->side || !http->listers) return false;
    for (size_t i = 0; i < http->loop_count; i++)
        if (!loop_start(&http->loops[i])) return false;
    http->accepting = pthread_create(&http->acceptor, NULL, accept_connections, http) == 0;
    return http->accepting;
}

bool http_start(struct http *http, struct api *api, struct error *err)
{
    http->api = api;
    api->starting = true;
    for (struct loop *loop = http->loops; loop < http->loops + http->loop_count; loop++) {
        loop->metrics.next = api->metrics;
        api->metrics = &loop->metrics;
    }
    if (listen(http->listener.socket, SOMAXCONN) != 0)
        return fail(err, ERROR_UNAVAILABLE, "cannot listen on %s: %m", http->config.listen);
    return start_threads(http) || fail(err, ERROR_INTERNAL, "cannot start the HTTP threads");
}

void http_ready(struct http *http)
{
    http->api->starting = false;
    sem_post(&http->start_ended);
}

const char *http_url(const struct http *http)
{
    return http->listener.url;
}

void http_close(struct http *http)
{
    if (!http) return;
    http->stopping = true;
    sem_post(&http->start_ended);
    if (http->api) api_stop(http->api, GRACE_MS / 1e3);
    if (http->accepting) {
        shutdown(http->listener.socket, SHUT_RDWR); /* Wakes accept4, with EINVAL. */
        pthread_join(http->acceptor, NULL);
    }
    if (http->listener.socket >= 0) close(http->listener.socket);

    for (size_t i = 0; i < http->loop_count; i++) loop_drain(&http->loops[i]);
    for (size_t i = 0; i < http->loop_count; i++) loop_close(&http->loops[i]);
    side_pool_stop(http->listers);
    side_pool_stop(http->side);
    sem_destroy(&http->start_ended);
    free(http->loops);
    free(http);
}
