/* Makes a call's reply. The functions that return a bool fail only for lack of memory. */
#pragma once

#include "api/call.h"

#include <cjson/cJSON.h>

#define JSON_TYPE "application/json"
#define SAFETENSORS_TYPE "application/x-safetensors"

/* The text lasts as long as the call, and a NUL follows it. */
void reply_bytes(struct call *call, unsigned status, const char *type, const char *text, size_t size);

void reply_no_content(struct call *call);

/* Takes over text from malloc, where NULL stands for a failure to make it. */
bool reply_text(struct call *call, unsigned status, const char *type, char *text, struct error *err);

/* Frees the document. `complete` says whether every part of it could be made. */
bool reply_document(struct call *call, unsigned status, cJSON *document, bool complete, struct error *err);

/* Bulk replies, with status 200. `stream` is NULL if making it failed. */
bool reply_stream(struct call *call, struct wire_stream *stream);
void reply_spans(struct call *call, struct wire_spans body);

/* Prints a reply's stream into its body, or turns the reply into a problem if there is no room for that. */
void reply_print(struct call *call);

/* Reports call->job.error, in place of any other reply. */
void reply_problem(struct call *call);

/* Both texts last as long as the call. */
void reply_add_header(struct call *call, const char *name, const char *value);

/* Adds the headers that the replies of all routes have. */
void reply_describe_success(struct call *call);

/* The name of a failure's status, such as "Bad Request". */
const char *reply_title(unsigned status);
