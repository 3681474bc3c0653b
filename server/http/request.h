/* One request, from its headers to the end of its reply. It belongs to one thread at a time: its loop's, or while its
 * connection is suspended a side thread or the engine. */
#pragma once

#include "engine/engine.h"
#include "http/server.h"
#include "wire/wire.h"

#include <microhttpd.h>

#define MAX_PARAMETERS 24

enum stage {
    STAGE_HEADERS,   /* Admitted or refused. The body has not begun. */
    STAGE_BODY,      /* Arriving, to be kept or, after a failure, discarded. */
    STAGE_ARRIVED,   /* Whole, and about to go to a side thread or the engine. */
    STAGE_ANSWERING, /* Has its response, or gets it before the connection resumes. */
};

struct body {
    char *data; /* A block if its size was declared, else from malloc. NULL if there is none. */
    size_t size, capacity;
    uint64_t declared, received;
    bool chunked;
};

struct request {
    struct http *http;
    struct loop *loop;
    struct connection *connection;
    struct MHD_Connection *link;
    const char *method, *path, *protocol; /* The library's, like every text of the request. */
    enum stage stage;
    bool suspended;
    bool probed; /* The client has been sent an interim reply, to learn whether it is still there. */

    const char *allowed_origin; /* Of another site's page that may read the reply. */
    const struct route *route;  /* NULL if none matches, or access was denied. */
    const char *subject;        /* The segment of the path that stands for the route's {placeholder}. */
    size_t subject_size;
    struct parameter parameters[MAX_PARAMETERS];
    size_t parameter_count;
    enum wire_format format;
    struct body body;
    double arrived_ms; /* Of the last byte. */

    struct job job; /* Its error is the request's, at any stage and on any route. */
    bool prepared;  /* The route has read the request into the job. */
    bool logged;    /* A query whose row has been appended. */
    struct reply_head head;
    size_t skipped_lines;
    struct arena memory;
    uint64_t in_flight; /* Its share of http->in_flight. */

    unsigned status;
    struct MHD_Response *response;

    struct request *next; /* In an inbox or the side pool. */
    void (*side_step)(struct request *request);
};

/* The library's callbacks for each step of a request and for its end. `owner` is the loop. */
enum MHD_Result request_advance(void *owner, struct MHD_Connection *link, const char *path, const char *method,
                                const char *protocol, const char *data, size_t *size, void **slot);
void request_end(void *owner, struct MHD_Connection *link, void **slot, enum MHD_RequestTerminationCode reason);

/* Goes on with a request that has returned to its loop. */
void request_resume(struct request *request);

/* Tells a client whose body is late which option ran out. The connection must close after this. */
void request_time_out(struct request *request, const char *option, double seconds);

/* NULL if it was not sent. */
static inline const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->link, MHD_HEADER_KIND, name);
}
