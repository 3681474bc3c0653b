/* Names what a body is that was sent as a table and is none. */
#pragma once

#include "wire/wire.h"

/* Refuses a body with a zero byte, which no text in UTF-8 has, and one that is JSON. */
bool table_refuse_other_data(const char *text, const char *end, struct error *err);

/* If the text is in a format of its own, advice on columns would not help: gives the refusal advice that does. */
void table_name_format(const char *text, const char *end, struct error *err);
