/* Warns where a table that was read has a second plausible reading. No doubt changes what is read. */
#pragma once

#include "wire/table_layout.h"

#define LAST_ROWS 8 /* How far from the end a row of totals is looked for. */

/* What reading the rows has shown. */
struct table_findings {
    size_t count;
    const double *spheres;
    const char *last_rows[LAST_ROWS];        /* The line of row i is at i % LAST_ROWS. */
    struct text_cell doubtful_mark;          /* A number whose decimal mark may set off thousands, if any. */
    struct text_cell ignored[FIRST_CHANNEL]; /* For each role that was given up, the cell that did not suit it. */
};

bool table_doubts_note(const struct table_layout *layout, const struct table_options *options,
                       const struct table_findings *findings, struct arena *arena, struct table_notes *notes,
                       struct error *err);
