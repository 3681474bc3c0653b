/* What a request says in its URL and its headers. */
#pragma once

#include "api/call.h"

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

/* Refuses the parameters that the route does not take. */
bool input_check_parameters(const struct call *call, struct error *err);

/* NULL if it was not given. */
const char *input_parameter(const struct call *call, const char *name);

/* Whether the text is decimal digits whose value is at most INT64_MAX. */
bool input_parse_integer(struct token token, uint64_t *value);

/* Leaves `value` alone if the parameter was not given. */
bool input_read_integer(const struct call *call, const char *name, uint64_t least, uint64_t most, uint64_t *value,
                        struct error *err);

bool input_read_set_name(struct token token, char name[SET_NAME_SIZE], struct error *err);

/* Fills in the job's set and its conditions. */
bool input_read_target(struct call *call, struct error *err);

/* Fills in call->input.format from Content-Type. */
bool input_read_format(struct call *call, struct error *err);

/* Fills in `name` from X-Client-Name or else User-Agent, as UTF-8, and returns it. NULL if there is neither. */
const char *input_client_name(const struct call *call, char name[CLIENT_NAME_SIZE]);

/* Whether Accept prefers safetensors to JSON. */
bool input_wants_binary(const struct call *call);
