/* What the files of the service share. Calls go from call.c to routes.c to the handlers to the rest. */
#pragma once

#include "api/call.h"

#include <cjson/cJSON.h>

/* The handlers of the routes. */

/* sets.c */
handler sets_list, sets_describe, sets_prepare_put, sets_prepare_patch, sets_prepare_delete, sets_answer_write,
    sets_prepare_read, sets_answer_read;

/* queries.c */
handler queries_prepare, queries_answer;
/* Appends the row of a query that has ended, and fills in call->head.query_id. */
void queries_log(struct call *call);

/* log.c */
handler log_list, log_describe;

/* service.c */
handler service_health, service_readiness, service_devices;

/* metrics.c */
handler metrics_answer;

/* files.c */
handler files_page, files_web, files_client, files_openapi;

/* document.c: small JSON documents in cJSON, with numbers that read back exactly. Each maker returns NULL for lack of
 * memory. */

cJSON *document_real(double value);
cJSON *document_integer(uint64_t value);
cJSON *document_vector(const double vector[3]);

/* A string with a question mark for each byte that is not UTF-8, or null for NULL. */
cJSON *document_text(const char *text);

/* Gives the value to an object under a key that outlives it, or with a NULL key to an array. False, with the value
 * freed, if either is NULL; so calls chain with &&. */
bool document_add(cJSON *parent, const char *key, cJSON *value);

/* Adds a time in milliseconds, rounded to the microsecond. */
bool document_add_time(cJSON *parent, const char *key, double ms);

/* The document if it is complete. Otherwise frees it and returns NULL. */
cJSON *document_if(cJSON *document, bool complete);

/* Frees the document and returns its text, from malloc. */
char *document_print(cJSON *document, bool complete);

/* timestamp.c: times as microseconds since 1970 in UTC, and as the text of RFC 3339. */

#define TIMESTAMP_SIZE 64

int64_t timestamp_now(void);

void timestamp_print(char text[TIMESTAMP_SIZE], int64_t time_us);

/* `round_up` says what becomes of digits past the microsecond. */
bool timestamp_parse(const char *text, bool round_up, int64_t *time_us);
