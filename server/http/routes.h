/* The routes, and their handlers. */
#pragma once

#include "http/access.h"
#include "http/request.h"

#define FORMAT_BIT(format) (1u << (format))

/* Returns false with `err` filled in, which becomes a problem reply. */
typedef bool handler(struct request *request, struct error *err);

struct route {
    const char *method;
    const char *path; /* With at most one {placeholder}, which stands for one segment. */
    enum access access;
    handler *prepare;       /* Reads the request into its job, for the engine. NULL: there is no job. */
    handler *answer;        /* Makes the response, after the job if there is one. */
    const char *parameters; /* Those that the URL may have, separated by commas. NULL: the handlers decide. */
    unsigned formats;       /* FORMAT_BITs of the body. 0: it takes none. */
    bool slow;              /* `answer` may wait, so it runs on a side thread. */
    bool is_query;          /* It gets a row in the log, however it ends. */
    enum query_kind kind;   /* Of that query. */
};

/* Fills in the request's route and subject, if its key allows that route. */
bool route_request(struct request *request, struct error *err);

#define ALLOW_SIZE 64

/* The methods that the path takes, as the header Allow lists them. */
void route_list_methods(const char *path, char methods[ALLOW_SIZE]);

/* sets.c */
handler sets_list, sets_describe, sets_prepare_put, sets_prepare_patch, sets_prepare_delete, sets_answer_write,
    sets_prepare_read, sets_answer_read;

/* queries.c */
handler queries_prepare, queries_answer;
/* Appends the row of a query that ended with request->status, and fills in request->head.query_id. */
void queries_log(struct request *request);

/* log.c */
handler log_list, log_describe;

/* service.c */
handler service_health, service_readiness, service_devices, service_preflight;

/* metrics.c */
handler metrics_answer;

/* files.c */
handler files_page, files_web, files_client, files_openapi;
