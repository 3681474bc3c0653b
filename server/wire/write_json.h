/* The part of the JSON writer that binary replies share. */
#pragma once

#include "base/query.h"

#define TIMING_TEXT_SIZE 256

/* Prints the object `timing_ms`, with no NUL, and returns its end. */
char *json_print_timing(char *out, const struct query_timing *timing);
