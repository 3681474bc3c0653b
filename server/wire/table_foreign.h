/* Names what a body is that was sent as a table and is none. */
#pragma once

#include "wire/wire.h"

/* Refuses a body with a zero byte, which no text in UTF-8 has, and one that is JSON. */
bool table_refuse_other_data(const char *text, const char *end, struct error *err);

/* Refuses titles, which end at `end`, that are the head of another format. */
bool table_refuse_other_format(const char *text, const char *end, struct error *err);

/* If the text is in a known format, its name takes the place of a refusal's advice. If it is only `unlike_a_table`, the
 * advice gains a pointer to the reader of other formats. */
void table_advise_on_format(const char *text, const char *end, bool unlike_a_table, struct error *err);
