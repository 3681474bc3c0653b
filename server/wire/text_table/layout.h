/* Finds the table in a text: its header, its separator and its first row. */
#pragma once

#include "wire/text_table/columns.h"

struct table_layout {
    const char *text;
    struct table_wishes wishes;
    struct table_columns columns;
    const char *header;    /* Its line, or NULL. */
    const char *first_row; /* Its line, or the end of the text. It may be a bad row. */
    char separator;        /* Of the first row. A header may have another. */
    size_t title_lines;
};

bool table_layout_find(const char *text, const struct table_options *options, struct table_layout *layout,
                       struct error *err);

/* Neither a header nor the request names the columns. */
static inline bool table_is_unnamed(const struct table_layout *layout)
{
    return !layout->header && !layout->wishes.positions;
}

/* A line's cells by one separator. Empty ones and those in skipped columns are not counted. */
struct census {
    char separator;
    size_t numbers, others;
    size_t words;  /* Those of the others that start with a letter, and do not stand for a missing value. */
    size_t filled; /* All cells up to the last that is not empty. */
    bool fits;     /* It has as many cells as a row. */
    bool good;     /* It fits, and every column that is read has a number. */
};

struct census census_take(const struct table_columns *columns, const char *line, char separator);

/* By the first separator that makes the line a good row, or else the one that finds most numbers in it. */
struct census census_best(const struct table_columns *columns, const char *line);

#define ONE_LINE_HINT ". The body is a single line: curl -d drops line ends, and --data-binary keeps them"
