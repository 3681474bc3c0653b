/* Numbers as text, exact in both directions and independent of the locale. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NUMBER_TEXT_SIZE 32

/* Each writes the shortest text that reads back as the value, at most NUMBER_TEXT_SIZE - 1 bytes and no NUL, and
 * returns its end. */
char *number_print_double(char *out, double value);
char *number_print_float(char *out, float value);
char *number_print_integer(char *out, int64_t value);

#ifdef __cplusplus
}
#endif
