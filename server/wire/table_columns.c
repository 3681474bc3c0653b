/* Which columns of a text table mean what. */
#include "wire/table_columns.h"

#include <string.h>
#include <strings.h>

static const struct column_name column_names[] = {
    {"x", ROLE_X, false},      {"y", ROLE_Y, false},           {"z", ROLE_Z, false},
    {"r", ROLE_RADIUS, false}, {"radius", ROLE_RADIUS, false}, {"diameter", ROLE_RADIUS, true},
    {"id", ROLE_ID, false},    {"layers", ROLE_LAYERS, false}, {"weight", ROLE_WEIGHT, false},
};

static bool spells(struct cell cell, const char *name)
{
    size_t length = (size_t)(cell.end - cell.text);
    return length == strlen(name) && strncasecmp(cell.text, name, length) == 0;
}

static void add_column(struct table_columns *columns, struct cell cell)
{
    size_t index = columns->most++;
    if (cell.text < cell.end) columns->least = columns->most;
    for (const struct column_name *name = column_names; name < column_names + COUNT_OF(column_names); name++) {
        if (!spells(cell, name->text)) continue;
        if (columns->roles & BIT(name->role))
            columns->repeated = cell;
        else
            columns->picks[columns->pick_count++] = (struct pick){index, name};
        columns->roles |= BIT(name->role);
        return;
    }
    if (!columns->unknown.text && !spells(cell, "_")) columns->unknown = cell;
}

void table_columns_read(struct cell_walk *walk, struct table_columns *columns)
{
    *columns = (struct table_columns){0};
    for (struct cell cell; cell_next(walk, &cell);) add_column(columns, cell);
}

struct phrase table_columns_missing(const struct table_columns *columns)
{
    static const char *const required[] = {"x", "y", "z", "radius"};
    return names_list((struct names){required, REQUIRED_ROLES & ~columns->roles});
}

bool table_columns_from_parameter(const char *value, struct table_columns *columns, struct error *err)
{
    table_columns_read(&(struct cell_walk){.at = value, .separator = ','}, columns);
    if (columns->unknown.text)
        return fail(err, ERROR_BAD_INPUT,
                    "columns has the unknown name %s; it takes x, y, z, r, radius, diameter, id, layers, weight, and _ "
                    "to skip a column",
                    text_quote(columns->unknown.text, columns->unknown.end).text);
    if (columns->repeated.text)
        return fail(err, ERROR_BAD_INPUT, "columns has %s, which repeats an earlier column; skip one of them with _",
                    text_quote(columns->repeated.text, columns->repeated.end).text);
    if (!table_columns_suffice(columns))
        return fail(err, ERROR_BAD_INPUT, "columns has no %s", table_columns_missing(columns).text);
    return true;
}

bool table_row_split(const struct table_columns *columns, const char *line, char separator, struct table_row *row)
{
    struct cell_walk walk = {.at = line, .separator = separator};
    size_t picked = 0;
    row->count = row->filled = 0;
    for (struct cell cell; cell_next(&walk, &cell); row->count++) {
        if (picked < columns->pick_count && columns->picks[picked].index == row->count) row->cells[picked++] = cell;
        if (cell.text < cell.end) row->filled = row->count + 1;
    }
    while (picked < columns->pick_count) row->cells[picked++] = (struct cell){walk.at, walk.at};
    row->end = walk.at;
    return row->count >= columns->least && row->filled <= columns->most;
}
