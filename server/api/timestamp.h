/* Times as microseconds since 1970 in UTC, and as the text of RFC 3339. */
#pragma once

#include "base/common.h"

#define TIMESTAMP_SIZE 64

int64_t timestamp_now(void);

void timestamp_print(char text[TIMESTAMP_SIZE], int64_t time_us);

/* `round_up` says what becomes of digits past the microsecond. */
bool timestamp_parse(const char *text, bool round_up, int64_t *time_us);
