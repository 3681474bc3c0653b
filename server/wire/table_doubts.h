/* Refuses a table that was read, if it has a second plausible reading. The refusal says what settles each. */
#pragma once

#include "wire/table_layout.h"

#define LAST_ROWS 8 /* How far from the end a row of totals is looked for. */

/* What reading the rows has shown. */
struct table_findings {
    size_t count;
    const double *spheres;
    const char *last_rows[LAST_ROWS]; /* The line of row i is at i % LAST_ROWS. */
};

bool table_refuse_doubts(const struct table_layout *layout, const struct table_options *options,
                         const struct table_findings *findings, struct error *err);
