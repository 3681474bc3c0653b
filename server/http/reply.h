/* Makes and sends responses. The functions that return a bool fail only for lack of memory. */
#pragma once

#include "http/request.h"

#include <cjson/cJSON.h>

/* The bytes last as long as the request. `type` is NULL if there are none. */
bool reply_bytes(struct request *request, unsigned status, const char *type, const char *data, size_t size,
                 struct error *err);

/* Takes over text from malloc, where NULL stands for a failure to make it. */
bool reply_text(struct request *request, unsigned status, const char *type, char *text, struct error *err);

/* Frees the document. `complete` says whether every part of it could be made. */
bool reply_document(struct request *request, unsigned status, cJSON *document, bool complete, struct error *err);

/* Bulk replies, with status 200. `stream` is NULL if making it failed. */
bool reply_stream(struct request *request, struct wire_stream *stream, struct error *err);
bool reply_spans(struct request *request, const struct wire_spans *body, struct error *err);

/* Reports request->job.error, in place of any other response. */
void reply_problem(struct request *request);

/* The same while the body is still arriving, when the library sends nothing. Not possible under TLS. */
void reply_problem_during_upload(struct request *request);

void reply_add_header(struct request *request, const char *name, const char *value);

/* Adds the headers that any response has, and hands it to the library. */
enum MHD_Result reply_send(struct request *request);
