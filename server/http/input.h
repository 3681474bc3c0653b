/* What a request says in its URL and its headers. */
#pragma once

#include "http/request.h"

#define SAFETENSORS_TYPE "application/x-safetensors"

/* A part of a longer text. */
struct token {
    const char *text;
    size_t size;
};

/* Takes the next entry of a list that commas separate, without the blanks around it. False at the end of the list, and
 * for NULL. */
bool input_next_entry(const char **list, struct token *entry);

/* Ignores letter case. */
bool input_token_is(struct token token, const char *word);

/* The library's callback that decodes a path, or the name or value of a parameter, in place. */
size_t input_decode_url(void *context, struct MHD_Connection *link, char *text);

/* Fills in request->parameters, and refuses those that the route does not take. */
bool input_read_parameters(struct request *request, struct error *err);

/* NULL if it was not given. */
const char *input_parameter(const struct request *request, const char *name);

/* Whether the text is decimal digits whose value is at most INT64_MAX. */
bool input_parse_integer(struct token token, uint64_t *value);

/* Leaves `value` alone if the parameter was not given. */
bool input_read_integer(const struct request *request, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                        struct error *err);

bool input_read_set_name(struct token token, char name[SET_NAME_SIZE], struct error *err);

/* Fills in the job's set and its If-Match condition. */
bool input_read_target(struct request *request, struct error *err);

/* Fills in request->format from Content-Type. */
bool input_read_format(struct request *request, struct error *err);

/* Whether Accept prefers safetensors to JSON. */
bool input_wants_binary(const struct request *request);
