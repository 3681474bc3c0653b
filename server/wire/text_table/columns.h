/* Which columns of a text table mean what, by its header and by the request. */
#pragma once

#include "wire/text_table/cells.h"
#include "wire/text_table/table.h"

/* What a column is read for. Channel i has the role FIRST_CHANNEL + i. */
enum { ROLE_X, ROLE_Y, ROLE_Z, ROLE_RADIUS, ROLE_ID, ROLE_LAYERS, ROLE_WEIGHT, FIRST_CHANNEL };
#define MAX_ROLES (FIRST_CHANNEL + MAX_CHANNELS)

/* What the request asks of a header. */
struct table_wishes {
    struct text_cell headings[MAX_ROLES]; /* Without one, a role goes by its usual names. */
    bool diameter;                        /* The heading for the radius is that of diameters. */
    unsigned unwanted;                    /* Roles that no column is to have. */
    struct channel_names channels;
    const char *positions; /* The parameter `columns` if it is a list by position, or NULL. */
};

bool table_wishes_read(const struct table_options *options, struct table_wishes *wishes, struct error *err);

/* How well a heading fits a role. Of several that fit, the best has it. */
enum match { MATCH_NONE, MATCH_HALO, MATCH_LOOSE, MATCH_EXACT };

struct pick {
    enum match match;
    size_t index;
    struct text_cell heading, name, unit; /* Such as "x (mm)", "x" and "mm". */
    struct text_cell rival;               /* A later heading that fits as well, if any. */
    bool diameter;
};

struct table_columns {
    struct pick picks[MAX_ROLES];
    uint8_t order[MAX_ROLES]; /* The roles that have a column, from left to right. */
    size_t pick_count;
    size_t least, most;       /* A row's cells. They differ when a header ends in unnamed columns. */
    size_t names;             /* Headings that are not empty and not like a number. */
    struct text_cell unknown; /* The first heading that means nothing and is not "_", if any. */
    bool green, blue, halo;   /* Whether some heading is a g, a b or AHF's Xc. */
};

/* Reads a row of headings. */
void table_columns_read(struct cell_walk *walk, const struct table_wishes *wishes, struct table_columns *columns);

/* The columns of a table without a header. They may lack what only a header can give. */
bool table_columns_by_position(const struct table_wishes *wishes, struct table_columns *columns, struct error *err);

/* Adds the channels that the header has and the columns lack. */
void table_columns_add_channels(struct table_columns *columns, const struct table_columns *header);

/* The name of the first column that is needed and not there. Its text is NULL if there is none. */
struct text_cell table_columns_missing(const struct table_columns *columns, const struct table_wishes *wishes);

/* The first heading that competes with an earlier one. Likewise. */
struct text_cell table_columns_rival(const struct table_columns *columns);

bool table_columns_read_index(const struct table_columns *columns, size_t index);

/* A row, split. */
struct table_row {
    struct text_cell cells[MAX_ROLES]; /* For each role that has a column; empty if the row is too short. */
    size_t count, filled;              /* All its cells, and those up to the last that is not empty. */
    const char *end;                   /* In its last line. */
};

/* Returns whether the row has as many cells as the columns call for. */
bool table_row_split(const struct table_columns *columns, const char *line, char separator, struct table_row *row);

#define POSITIONS_HINT "name every column in the URL, as in ?columns=id,x,y,z,r (_ skips one)"
