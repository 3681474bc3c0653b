/* A call that came over a connection, from its headers to the end of its reply. It belongs to one thread at a time: its
 * loop's, or while its connection is suspended a side thread or the engine. */
#pragma once

#include "api/call.h"
#include "http/internal.h"

#include <microhttpd.h>

enum request_stage {
    STAGE_HEADERS,   /* Admitted or refused. The body has not begun. */
    STAGE_BODY,      /* Arriving, to be kept or, after a failure, discarded. */
    STAGE_ARRIVED,   /* Whole, and about to go to a side thread or the engine. */
    STAGE_ANSWERING, /* Has its reply, or gets it before the connection resumes. */
};

struct request_body {
    char *data; /* A block if its size was declared, else from malloc. NULL if there is none. */
    size_t size, capacity;
    uint64_t declared, received;
    bool chunked;
};

struct request {
    struct call call; /* Its text is the library's. */
    struct http *http;
    struct loop *loop;
    struct connection *connection;
    struct MHD_Connection *link;
    const char *protocol;
    enum request_stage stage;
    bool suspended;
    atomic_bool probed; /* The client has been sent an interim reply, to learn whether it is still there. */

    const char *allowed_origin; /* Of another site's page that may read the reply. */
    bool key_refused;
    struct request_body body;
    uint64_t in_flight; /* Its share of api->in_flight_bytes. */

    struct request *next; /* In an inbox or the side pool. */
    void (*side_step)(struct request *request);
};

/* The library's callbacks for each step of a request and for its end. `owner` is the loop. */
enum MHD_Result request_advance(void *owner, struct MHD_Connection *link, const char *path, const char *method,
                                const char *protocol, const char *data, size_t *size, void **slot);
void request_end(void *owner, struct MHD_Connection *link, void **slot, enum MHD_RequestTerminationCode reason);

/* The library's callback that decodes a path, or the name or value of a parameter, in place. */
size_t request_decode_url(void *context, struct MHD_Connection *link, char *text);

/* Goes on with a request that has returned to its loop. */
void request_resume(struct request *request);

/* Tells a client whose body is late which option ran out. The connection must close after this. */
void request_time_out(struct request *request, const char *option, double seconds);

/* NULL if it was not sent. */
static inline const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->link, MHD_HEADER_KIND, name);
}
