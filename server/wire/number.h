/* Numbers as text, exact in both directions and independent of the locale. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NUMBER_TEXT_SIZE 32

/* Each writes the fewest digits that read back as the value, at most NUMBER_TEXT_SIZE - 1 bytes and no NUL, and
 * returns its end. */
char *number_print_double(char *out, double value);
char *number_print_float(char *out, float value);
char *number_print_integer(char *out, int64_t value);
char *number_print_unsigned(char *out, uint64_t value);

/* Reads the decimal number that starts the text and returns its end, which is `text` if there is none. It takes ".5",
 * "01", "inf" and "nan", but no plus sign or blank in front. What is too large becomes an infinity and what is too
 * small becomes zero. A NUL must follow, at `end` or later. */
const char *number_parse(const char *text, const char *end, double *value);

/* For text that number_parse read as finite: whether it is exactly a whole number of magnitude below 2^64, as "3.0" and
 * "1e3" are. A double cannot tell, since it has already been rounded. */
bool number_is_whole(const char *text, const char *end, uint64_t *magnitude);

#ifdef __cplusplus
}
#endif
