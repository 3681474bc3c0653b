/* One request and its reply, as plain data. A call belongs to one thread at a time, and goes through these steps:
 *
 *   call_open, call_add_parameter, call_add_header -> call_route -> call_admit -> (the body) -> call_submit
 *   -> call_conclude -> (the reply leaves) -> call_release
 *
 * After a failure, which is kept in job.error, it goes straight to call_conclude. */
#pragma once

#include "api/api.h"
#include "wire/number.h"
#include "wire/wire.h"

#define MAX_PARAMETERS 24
#define MAX_REPLY_HEADERS 4
/* Of a binary reply: its header, and the columns of a set or the offsets and fields of an answer. */
#define MAX_SPANS (1 + MAX(MAX_COLUMNS, 1 + NUM_FIELDS))
#define ALLOW_SIZE 64
#define CLIENT_NAME_SIZE 201 /* With the NUL. */

/* Those that the handlers read. */
enum request_header {
    HEADER_ACCEPT,
    HEADER_IF_MATCH,
    HEADER_IF_NONE_MATCH,
    NUM_LIST_HEADERS,
    HEADER_CONTENT_TYPE = NUM_LIST_HEADERS,
    HEADER_CONTENT_ENCODING,
    HEADER_CLIENT_NAME,
    HEADER_USER_AGENT,
    NUM_REQUEST_HEADERS
};

enum access { ACCESS_OPEN, ACCESS_READ, ACCESS_WRITE };

struct call;

/* Returns false with `err` filled in, which becomes a problem reply. */
typedef bool handler(struct call *call, struct error *err);

#define FORMAT_BIT(format) (1u << (format))

struct route {
    const char *method;
    const char *path; /* With at most one {placeholder}, which stands for one segment. */
    enum access access;
    handler *prepare;       /* Reads the request into its job, for the engine. NULL: there is no job. */
    handler *answer;        /* Makes the reply, after the job if there is one. */
    const char *parameters; /* Those that the URL may have, separated by commas. NULL: the handlers decide. */
    unsigned formats;       /* FORMAT_BITs of the body. 0: it takes none. */
    bool slow;              /* `answer`, and so call_conclude, may wait. */
    bool is_query;          /* It gets a row in the log, however it ends. */
    enum query_kind kind;   /* Of that query. */
};

/* It lies in job.results.memory or in static memory, and needs nothing of the service. */
struct call_reply {
    unsigned status;  /* 0: there is none yet. */
    const char *type; /* NULL if there is no body. */
    struct wire_spans body;
    struct wire_stream *stream; /* In place of `body`: JSON that is still to be printed. */
    struct parameter headers[MAX_REPLY_HEADERS];
    size_t header_count;

    struct iovec text; /* The one span of a text, which a NUL follows. */
    char *allocated;   /* That text, if it came from malloc. */
    char etag[NUMBER_TEXT_SIZE + 2];
};

struct call {
    /* The way in fills these in. Their text lasts until the call is concluded. */
    struct api *api;
    struct metrics *metrics;
    const char *method, *path, *peer;
    const char *headers[NUM_REQUEST_HEADERS]; /* NULL: not sent. */
    struct parameter parameters[MAX_PARAMETERS];
    struct wire_request input; /* It sets body, body_size and pieces, if there is a body. */
    double arrived_ms;         /* Of the last byte. */

    const struct route *route; /* NULL if none matches, or access was denied. */
    const char *subject;       /* The segment of the path that stands for the route's {placeholder}. */
    size_t subject_size;
    char allowed_methods[ALLOW_SIZE]; /* Without a route: those that the path does take, for the header Allow. */
    struct job job;                   /* Its error is the call's, at any step and on any route. */
    bool prepared;                    /* The route has read the request into the job. */
    bool logged;                      /* A query whose row has been appended. */
    struct reply_head head;
    struct arena memory; /* For what was read from the request. */
    struct call_reply reply;
};

/* `call` starts zeroed. */
void call_open(struct call *call, struct api *api, struct metrics *metrics);

void call_add_parameter(struct call *call, const char *name, const char *value);

/* Ignores a header that no handler reads. The lines of a list are joined; of any other header, the first counts. */
void call_add_header(struct call *call, const char *name, const char *value);

/* Finds the route and the subject. */
bool call_route(struct call *call);

/* Checks the parameters and the type of the body against the route. */
bool call_admit(struct call *call);

/* False if the body has bytes, but the route takes none. */
bool call_takes_body(struct call *call, uint64_t size);

/* For a route with a job, whose `done` and `context` the caller has set. `done` is called once, come what may. */
void call_submit(struct call *call);

/* Bytes of results that the reply will hold, once the job has succeeded. */
uint64_t call_outcome_size(const struct call *call);

/* Makes the reply, which is the route's or else the problem, and logs a query. */
void call_conclude(struct call *call);

/* Frees what the call holds, also after the service has closed. */
void call_release(struct call *call);
