/* Which columns of a text table mean what, by its header or by the parameter `columns`. */
#pragma once

#include "base/error.h"
#include "wire/table_text.h"
#include "wire/text.h"

enum role { ROLE_X, ROLE_Y, ROLE_Z, ROLE_RADIUS, ROLE_ID, ROLE_LAYERS, ROLE_WEIGHT, NUM_ROLES };

#define REQUIRED_ROLES FIRST_BITS(ROLE_ID)

struct column_name {
    const char *text;
    enum role role;
    bool diameter;
};

struct table_columns {
    struct pick {
        size_t index;
        const struct column_name *name;
    } picks[NUM_ROLES]; /* The columns that are read, from left to right. */
    size_t pick_count;
    unsigned roles;
    size_t least, most;   /* A row's cells. They differ when a header ends in unnamed columns. */
    struct cell repeated; /* A name whose role was already taken, if any. */
    struct cell unknown;  /* The first name that is neither known nor "_", if any. */
};

/* Reads a row of names. */
void table_columns_read(struct cell_walk *walk, struct table_columns *columns);

bool table_columns_from_parameter(const char *value, struct table_columns *columns, struct error *err);

/* The required names that the columns lack, such as "z or radius". */
struct phrase table_columns_missing(const struct table_columns *columns);

static inline bool table_columns_suffice(const struct table_columns *columns)
{
    return (columns->roles & REQUIRED_ROLES) == REQUIRED_ROLES;
}

/* A row, split. */
struct table_row {
    struct cell cells[NUM_ROLES]; /* For each pick; empty if the row is too short. */
    size_t count, filled;         /* All its cells, and those up to the last that is not empty. */
    const char *end;              /* In its last line. */
};

/* Returns whether the row has as many cells as the columns call for. */
bool table_row_split(const struct table_columns *columns, const char *line, char separator, struct table_row *row);
