/* Drives libmicrohttpd from threads of our own, not from its pool. Only a loop's thread then calls its daemon, so the
 * engine returns a whole batch of requests with one wake-up instead of a system call each, connections spread evenly,
 * and slow clients can be timed without locks. */
#include "http/loop.h"

#include "http/request.h"

#include <limits.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* The library clears this much for every request, and receives a body in pieces of at most this size. Twice as much
 * makes a small request a third dearer and a large upload no faster; half makes the upload much slower. */
#define CONNECTION_MEMORY (32 * KIB)
#define SWEEP_INTERVAL_MS 250

static void connection_free(struct loop *loop, struct connection *connection)
{
    LIST_REMOVE(connection, link);
    loop->connection_count--;
    --*connection_tally(loop, connection);
    free(connection);
}

static struct connection *find_arriving(const struct loop *loop, int socket)
{
    struct connection *connection = LIST_FIRST(&loop->arriving);
    while (connection && connection->socket != socket) connection = LIST_NEXT(connection, link);
    return connection;
}

/* The library may report a new connection inside MHD_add_connection, as 0.9.75 does, or later, as 1.x does. */
static void on_connection(void *context, struct MHD_Connection *link, void **slot,
                          enum MHD_ConnectionNotificationCode event)
{
    struct loop *loop = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        connection_free(loop, *slot);
        return;
    }
    struct connection *connection =
        find_arriving(loop, MHD_get_connection_info(link, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    LIST_REMOVE(connection, link);
    LIST_INSERT_HEAD(&loop->connections, connection, link);
    *slot = connection;
}

bool loop_open(struct loop *loop, struct http *http, struct error *err)
{
    const struct http_config *config = &http->config;
    loop->http = http;
    loop->lock = BRIEF_LOCK;
    loop->alarm = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (loop->alarm < 0) return fail(err, ERROR_INTERNAL, "cannot make an event descriptor: %m");

    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, CONNECTION_MEMORY, NULL},
        /* Lets the read buffer grow past half of that memory during an upload. */
        {MHD_OPTION_CONNECTION_MEMORY_INCREMENT, CONNECTION_MEMORY, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, INT_MAX, NULL}, /* The acceptor keeps the limit. */
        {MHD_OPTION_CONNECTION_TIMEOUT, (intptr_t)ceil(config->idle_timeout), NULL},
        {MHD_OPTION_SIGPIPE_HANDLED_BY_APP, 1, NULL},
        {config->tls_key ? MHD_OPTION_HTTPS_MEM_KEY : MHD_OPTION_END, 0, (void *)config->tls_key},
        {MHD_OPTION_HTTPS_MEM_CERT, 0, (void *)config->tls_certificate},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-TLS1.0:-VERS-TLS1.1"},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME;
    if (config->tls_key) flags |= MHD_USE_TLS;
    loop->daemon =
        MHD_start_daemon(flags, 0, NULL, NULL, request_advance, loop, MHD_OPTION_NOTIFY_COMPLETED, request_end, loop,
                         MHD_OPTION_NOTIFY_CONNECTION, on_connection, loop, MHD_OPTION_UNESCAPE_CALLBACK,
                         request_decode_url, NULL, MHD_OPTION_ARRAY, settings, MHD_OPTION_END);
    if (loop->daemon) return true;
    if (!config->tls_key) return fail(err, ERROR_INTERNAL, "libmicrohttpd did not start");
    return fail(err, ERROR_BAD_INPUT, "--tls-cert and --tls-key must be a certificate and its unencrypted key, in PEM");
}

/* For a socket that the library has closed without ever reporting it. */
static void forget_arriving(struct loop *loop, int socket)
{
    struct connection *connection = find_arriving(loop, socket);
    if (connection) connection_free(loop, connection);
}

static void add_connection(struct loop *loop, struct connection *connection)
{
    int socket = connection->socket;
    forget_arriving(loop, socket); /* Its number is in use again. */
    connection->waiting_since_ms = now_ms();
    LIST_INSERT_HEAD(&loop->arriving, connection, link);
    if (MHD_add_connection(loop->daemon, socket, (struct sockaddr *)&connection->peer, connection->peer_size) == MHD_NO)
        forget_arriving(loop, socket);
}

static void read_inbox(struct loop *loop)
{
    pthread_mutex_lock(&loop->lock);
    struct inbox inbox = loop->inbox;
    loop->inbox = (struct inbox){0};
    loop->asleep = false;
    pthread_mutex_unlock(&loop->lock);

    if (inbox.draining) loop->drain_began_ms = now_ms();
    for (struct connection *connection = LIST_FIRST(&inbox.connections), *next; connection; connection = next) {
        next = LIST_NEXT(connection, link);
        add_connection(loop, connection);
    }
    for (struct request *request = inbox.requests; request; request = request->next) request_resume(request);
}

static void wait_for_work(struct loop *loop, int events)
{
    MHD_UNSIGNED_LONG_LONG timeout_ms;
    if (MHD_get_timeout(loop->daemon, &timeout_ms) == MHD_NO) timeout_ms = SWEEP_INTERVAL_MS;
    if (timeout_ms == 0) return;

    pthread_mutex_lock(&loop->lock);
    bool idle = LIST_EMPTY(&loop->inbox.connections) && !loop->inbox.requests && !loop->inbox.draining;
    loop->asleep = idle;
    pthread_mutex_unlock(&loop->lock);
    if (!idle) return;

    struct pollfd watched[] = {{.fd = loop->alarm, .events = POLLIN}, {.fd = events, .events = POLLIN}};
    poll(watched, COUNT_OF(watched), (int)MIN(timeout_ms, SWEEP_INTERVAL_MS));
    eventfd_t rings;
    if (watched[0].revents) eventfd_read(loop->alarm, &rings);
}

/* The library times only silence, which a client that trickles bytes never reaches. */
static bool is_late(const struct http_config *config, const struct connection *client, double now)
{
    return now - client->waiting_since_ms > 1e3 * (client->request ? config->request_timeout : config->idle_timeout);
}

static bool has_used_its_grace(const struct loop *loop, const struct connection *client, double now)
{
    if (now - client->waiting_since_ms <= GRACE_MS) return false;
    return client->surplus || (loop->drain_began_ms && now - loop->drain_began_ms > GRACE_MS);
}

/* The library misses the end of a stream if that arrives together with the last bytes. */
static bool left_during_upload(const struct connection *client)
{
    char byte;
    return client->request && client->request->stage == STAGE_BODY && recv(client->socket, &byte, 1, MSG_PEEK) == 0;
}

/* The library notices a socket that was shut down, and closes it. */
static void sweep(struct loop *loop, double now)
{
    const struct http_config *config = &loop->http->config;
    for (struct connection *client = LIST_FIRST(&loop->connections); client; client = LIST_NEXT(client, link)) {
        if (client->request && client->request->suspended) {
            /* Sends the interim reply early, so that the reset is there by the time that a worker asks. */
            if (client->request->call.job.abandoned) client_has_left(client->request);
            continue;
        }
        bool late = is_late(config, client, now);
        if (late && client->request) request_time_out(client->request, "--request-timeout", config->request_timeout);
        client->shut_down |= late || has_used_its_grace(loop, client, now) || left_during_upload(client);
        if (client->shut_down) shutdown(client->socket, SHUT_RDWR);
    }
}

static void *run(void *context)
{
    struct loop *loop = context;
    pthread_setname_np(pthread_self(), "http");
    int events = MHD_get_daemon_info(loop->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    double next_sweep_ms = 0;
    while (!loop->drain_began_ms || loop->request_count) {
        wait_for_work(loop, events);
        read_inbox(loop);
        MHD_run(loop->daemon);
        double now = now_ms();
        if (now < next_sweep_ms) continue;
        sweep(loop, now);
        next_sweep_ms = now + SWEEP_INTERVAL_MS;
    }
    return NULL;
}

bool loop_start(struct loop *loop)
{
    loop->started = pthread_create(&loop->thread, NULL, run, loop) == 0;
    return loop->started;
}

void loop_close(struct loop *loop)
{
    if (loop->started) pthread_join(loop->thread, NULL);
    if (loop->daemon) MHD_stop_daemon(loop->daemon);
    for (struct connection *connection = LIST_FIRST(&loop->arriving), *next; connection; connection = next) {
        next = LIST_NEXT(connection, link);
        connection_free(loop, connection);
    }
    if (loop->alarm >= 0) close(loop->alarm);
    pthread_mutex_destroy(&loop->lock);
}
