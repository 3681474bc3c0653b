/* The listening socket. */
#pragma once

#include "base/error.h"

struct listener {
    int socket; /* -1: none. */
    bool loopback;
    char url[128];
};

/* Binds HOST:PORT, where an IPv6 host stands in brackets. The caller listens on the socket, and closes it. */
bool listener_bind(struct listener *listener, const char *address, bool tls, struct error *err);
