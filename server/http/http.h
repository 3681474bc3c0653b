/* The HTTP service: the only part of this folder that the rest of the daemon sees. */
#pragma once

#include "base/common.h"
#include "base/error.h"

struct api;
struct http;

/* Text that was not given is NULL, and the rest outlives the service. */
struct http_config {
    const char *listen; /* HOST:PORT. */
    uint64_t threads;
    const char *api_key, *read_key;
    bool no_auth;
    const char *cors_origins;              /* Separated by commas. */
    const char *tls_certificate, *tls_key; /* The PEM text. */
    uint64_t max_body, max_in_flight, max_connections;
    double idle_timeout, request_timeout; /* Seconds. */
};

/* Checks the configuration and binds the address, but takes no connection yet. */
struct http *http_open(const struct http_config *config, struct error *err);

/* Opens the port. `api` outlives the service, and need not be open yet: requests that need it wait for http_ready. */
bool http_start(struct http *http, struct api *api, struct error *err);

void http_ready(struct http *http);

/* Such as "http://127.0.0.1:8470", with the port that was bound. */
const char *http_url(const struct http *http);

/* Stops the api, answers the requests that have begun, and refuses later ones. Accepts NULL. */
void http_close(struct http *http);
