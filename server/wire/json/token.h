/* The grammar of JSON's tokens, by RFC 8259. Each function takes the text at which a token should start, and returns
 * the token's end or NULL. */
#pragma once

#include "base/common.h"

#define JSON_NAME_SIZE 64
#define NOT_IN_A_NAME '?'

/* `name` gets the decoded string if it is short and ASCII, and else something that matches no name of the API. */
const char *json_string_end(const char *text, const char *end, char name[JSON_NAME_SIZE]);

/* Any value, with what it contains and the blanks before it. */
const char *json_value_end(const char *text, const char *end);

/* Whether a number starts as JSON wants, unlike "01", ".5", "1." and "nan". number_parse agrees with JSON on the rest.
 */
bool json_starts_number(const char *text, const char *end);

static inline const char *json_skip_blanks(const char *text, const char *end)
{
    while (text < end && (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t')) text++;
    return text;
}
