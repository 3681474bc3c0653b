/* Refuses a body that is no table (foreign.c), and a table that has two readings (doubts.c). */
#pragma once

#include "wire/text_table/layout.h"

#define LAST_ROWS 8 /* How far from the end a row of totals is looked for. */

/* What reading the rows has shown. */
struct table_findings {
    size_t count;
    const double *spheres;
    const char *last_rows[LAST_ROWS]; /* The line of row i is at i % LAST_ROWS. */
};

/* Refuses a table that was read, if it has a second plausible reading. The refusal says what settles each. */
bool table_refuse_doubts(const struct table_layout *layout, const struct table_options *options,
                         const struct table_findings *findings, struct error *err);

/* Refuses a body with a zero byte, which no text in UTF-8 has, and one that is JSON. */
bool table_refuse_other_data(const char *text, const char *end, struct error *err);

/* Refuses titles that are the head of another format, unless the columns are named and no box would be lost. */
bool table_refuse_other_format(const struct table_layout *layout, const struct table_options *options,
                               struct error *err);

/* If the text is in a known format, its name takes the place of a refusal's advice. If it is only `unlike_a_table`, the
 * advice gains a pointer to the reader of other formats. */
void table_advise_on_format(const char *text, const char *end, bool unlike_a_table, struct error *err);
