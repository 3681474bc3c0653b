/* The table of standard columns, and lists of columns. */
#include "base/spheres.h"

#include <stdio.h>
#include <string.h>

const struct column_type standard_columns[NUM_STANDARD_COLUMNS] = {
    [SPHERES_COLUMN] = {"spheres", ELEMENT_DOUBLE, 4, 0},
    [IDS_COLUMN] = {"ids", ELEMENT_INT64, 1, 0},
    [LAYERS_COLUMN] = {"layers", ELEMENT_UINT32, 1, 1},
    [WEIGHTS_COLUMN] = {"weights", ELEMENT_DOUBLE, 1, 1},
};

const struct column_type channel_column = {"channels", ELEMENT_DOUBLE, 1, 0};

struct set_column column_named(const char *name)
{
    struct set_column column = {.type = &channel_column};
    snprintf(column.name, sizeof column.name, "%s", name);
    for (size_t i = 0; i < NUM_STANDARD_COLUMNS; i++)
        if (strcmp(name, standard_columns[i].name) == 0) column.type = &standard_columns[i];
    return column;
}

struct set_column column_of_channel(const char *channel)
{
    struct set_column column = {.type = &channel_column};
    snprintf(column.name, sizeof column.name, CHANNEL_PREFIX "%s", channel);
    return column;
}

const char *column_channel(const struct set_column *column)
{
    return column->type == &channel_column ? column->name + strlen(CHANNEL_PREFIX) : NULL;
}

enum set_part column_part(const struct set_column *column)
{
    const struct column_type *type = column->type;
    return type == &standard_columns[SPHERES_COLUMN] || type == &standard_columns[IDS_COLUMN] ? GEOMETRY : ATTRIBUTES;
}

void column_fallback(const struct column_type *type, size_t row, void *element)
{
    int64_t id = type == &standard_columns[IDS_COLUMN] ? (int64_t)row : (int64_t)type->fallback;
    uint32_t mask = (uint32_t)type->fallback;
    if (type->element == ELEMENT_DOUBLE) memcpy(element, &type->fallback, sizeof type->fallback);
    if (type->element == ELEMENT_INT64) memcpy(element, &id, sizeof id);
    if (type->element == ELEMENT_UINT32) memcpy(element, &mask, sizeof mask);
}

static bool comes_before(const struct set_column *a, const struct set_column *b)
{
    if (column_channel(a)) return column_channel(b) && strcmp(a->name, b->name) < 0;
    return column_channel(b) || a->type < b->type;
}

bool sphere_list_add(struct sphere_list *list, struct set_column column, const void *values, struct arena *arena,
                     struct error *err)
{
    if (!list->columns) list->columns = arena_alloc(arena, MAX_COLUMNS * sizeof *list->columns, err);
    if (!list->columns) return false;
    struct set_column *place = list->columns, *end = place + list->column_count;
    while (place < end && comes_before(place, &column)) place++;
    if (place == end || comes_before(&column, place)) {
        if (column_channel(&column) && list->column_count >= MAX_CHANNELS && column_channel(end - MAX_CHANNELS))
            return fail(err, ERROR_BAD_INPUT, "with the channel %s the set would have more than %d; drop some",
                        column_channel(&column), MAX_CHANNELS);
        memmove(place + 1, place, (size_t)(end - place) * sizeof *place);
        list->column_count++;
    }
    *place = column;
    place->values = values;
    return true;
}

const struct set_column *sphere_list_find(const struct sphere_list *list, const char *name)
{
    for (size_t i = 0; i < list->column_count; i++)
        if (strcmp(list->columns[i].name, name) == 0) return &list->columns[i];
    return NULL;
}

const void *sphere_list_values(const struct sphere_list *list, const char *name)
{
    const struct set_column *column = sphere_list_find(list, name);
    return column ? column->values : NULL;
}

size_t sphere_list_row_size(const struct sphere_list *list)
{
    size_t size = 0;
    for (size_t i = 0; i < list->column_count; i++) size += column_size(list->columns[i].type);
    return size;
}

bool channel_names_have(const struct channel_names *channels, const char *name)
{
    for (size_t i = 0; i < channels->count; i++)
        if (strcmp(channels->names[i], name) == 0) return true;
    return false;
}

void sphere_list_channels(const struct sphere_list *list, struct channel_names *channels)
{
    channels->count = 0;
    for (size_t i = 0; i < list->column_count; i++)
        if (column_channel(&list->columns[i]))
            memcpy(channels->names[channels->count++], column_channel(&list->columns[i]), CHANNEL_NAME_SIZE);
}

bool write_changes_geometry(const struct set_write *write)
{
    return write->kind != WRITE_PATCH || write->deleted || sphere_list_find(&write->list, "spheres");
}

bool write_covers_set(const struct set_write *write)
{
    return !write_changes_geometry(write) && !sphere_list_find(&write->list, "ids");
}

bool write_drops(const struct set_write *write, const struct set_column *column)
{
    return write->dropped && column_channel(column) && channel_names_have(write->dropped, column_channel(column));
}
