/* The HTTP service: the only part of this folder that the rest of the daemon sees. */
#pragma once

#include "base/common.h"
#include "base/error.h"

struct engine;
struct query_log;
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

/* Begins to serve. The engine and the log outlive the service. */
bool http_start(struct http *http, struct engine *engine, struct query_log *log, struct error *err);

/* Such as "http://127.0.0.1:8470", with the port that was bound. */
const char *http_url(const struct http *http);

/* Answers the requests that have begun, refuses later ones, and frees every block. Accepts NULL. */
void http_close(struct http *http);
