/* From the text of --listen to a bound socket. */
#include "http/internal.h"

#include <netdb.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool resolve(const char *address, struct addrinfo **found, struct error *err)
{
    char host[256], port[6];
    int length = 0;
    bool split = sscanf(address, "[%255[^]]]:%5[0-9]%n", host, port, &length) == 2 ||
                 sscanf(address, "%255[^:]:%5[0-9]%n", host, port, &length) == 2;
    if (!split || address[length] || strtoul(port, NULL, 10) > 65535)
        return fail(err, ERROR_BAD_INPUT,
                    "--listen must be HOST:PORT, such as 127.0.0.1:8470 or [::1]:8470, not \"%s\"", address);

    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int status = getaddrinfo(host, port, &hints, found);
    return status == 0 || fail(err, ERROR_BAD_INPUT, "--listen %s: %s", address, gai_strerror(status));
}

static bool is_loopback(const struct addrinfo *address)
{
    const struct sockaddr_in *v4 = (const void *)address->ai_addr;
    const struct sockaddr_in6 *v6 = (const void *)address->ai_addr;
    if (address->ai_family == AF_INET6) return IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr);
    return ntohl(v4->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* Leaves the port that was picked in `address`. */
static bool bind_socket(struct listener *listener, struct addrinfo *address)
{
    const int on = 1;
    listener->socket = socket(address->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return listener->socket >= 0 && setsockopt(listener->socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
           bind(listener->socket, address->ai_addr, address->ai_addrlen) == 0 &&
           getsockname(listener->socket, address->ai_addr, &address->ai_addrlen) == 0;
}

static void write_url(struct listener *listener, const struct addrinfo *address, bool tls)
{
    char host[64] = "", port[6] = "";
    bool v6 = address->ai_family == AF_INET6;
    getnameinfo(address->ai_addr, address->ai_addrlen, host, sizeof host, port, sizeof port,
                NI_NUMERICHOST | NI_NUMERICSERV);
    snprintf(listener->url, sizeof listener->url, v6 ? "%s://[%s]:%s" : "%s://%s:%s", tls ? "https" : "http", host,
             port);
}

bool listener_bind(struct listener *listener, const char *address, bool tls, struct error *err)
{
    struct addrinfo *found;
    if (!resolve(address, &found, err)) return false;
    bool bound = bind_socket(listener, found) || fail(err, ERROR_UNAVAILABLE, "cannot listen on %s: %m", address);
    listener->loopback = is_loopback(found);
    write_url(listener, found, tls);
    freeaddrinfo(found);
    return bound;
}
