/* Small JSON documents in cJSON, with numbers that read back exactly. Each maker returns NULL for lack of memory. */
#pragma once

#include "base/common.h"

#include <cjson/cJSON.h>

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
