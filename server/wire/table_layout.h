/* Finds the table in a text: its header, its separator and its first row. */
#pragma once

#include "wire/table_columns.h"

struct table_layout {
    struct table_columns columns;
    bool named_in_url;
    const char *header;    /* Its line, or NULL. */
    const char *first_row; /* Its line, or the end of the text. It may be a bad row. */
    char separator;        /* Of the rows. A header may have another. */
    size_t title_lines;
};

/* `names` is the parameter `columns`, or NULL. */
bool table_layout_find(const char *text, const char *names, struct table_layout *layout, struct error *err);

#define COLUMNS_HINT "name every column in the URL, as in ?columns=id,x,y,z,r (_ skips one)"
#define ONE_LINE_HINT ". The body is a single line: curl -d drops line ends, and --data-binary keeps them"
