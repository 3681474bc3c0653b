/* Reads a PUT or PATCH of a set. */
#include "wire/request.h"
#include "wire/tensors/read.h"
#include "wire/text_table/table.h"

#include <string.h>

/* The standard columns are keys too, with the numbers that they have in their table. */
/* clang-format off */
enum write_key {
    KEY_DELETE = NUM_STANDARD_COLUMNS, KEY_CHANNELS, KEY_DROP_CHANNELS,
    KEY_GENERATE, KEY_PERIOD, KEY_CELL, KEY_NEIGHBOURS, KEY_DURABLE, KEY_SET, KEY_VERSION,
    KEY_COLUMNS, KEY_RADIUS, KEY_RADIUS_FACTOR,
    NUM_KEYS
};

static const char *const other_keys[NUM_KEYS] = {
    [KEY_DELETE] = "delete", "channels", "drop_channels",
    "generate", "period", "cell", "neighbours", "durable", "set", "version",
    "columns", "radius", "radius_factor",
};
/* clang-format on */

#define COLUMN_KEYS FIRST_BITS(NUM_STANDARD_COLUMNS)
#define CELL_KEYS (BIT(KEY_PERIOD) | BIT(KEY_CELL))
#define PUT_OPTIONS (CELL_KEYS | BIT(KEY_NEIGHBOURS) | BIT(KEY_DURABLE))
/* A read-back says where it came from. A PUT passes over that, so that it can take one as it is. */
#define ORIGIN_KEYS (BIT(KEY_SET) | BIT(KEY_VERSION))
#define TABLE_OPTIONS (BIT(KEY_COLUMNS) | BIT(KEY_CHANNELS) | BIT(KEY_RADIUS) | BIT(KEY_RADIUS_FACTOR))

/* The arrays of a write, by key. */
struct arrays {
    const char *keys[NUM_KEYS];
    const struct row_type *types[NUM_KEYS];
    struct column columns[NUM_KEYS];
    struct channel_columns channels;
};

static const struct row_type *row_type_of(const struct column_type *type)
{
    if (type == &standard_columns[SPHERES_COLUMN]) return &sphere_row;
    return type->element == ELEMENT_INT64 ? &id_row : type->element == ELEMENT_UINT32 ? &mask_row : &weight_row;
}

static void arrays_init(struct arrays *arrays)
{
    *arrays = (struct arrays){.types[KEY_DELETE] = &id_row};
    memcpy(arrays->keys, other_keys, sizeof other_keys);
    for (size_t key = 0; key < NUM_STANDARD_COLUMNS; key++) {
        arrays->keys[key] = standard_columns[key].name;
        arrays->types[key] = row_type_of(&standard_columns[key]);
    }
}

enum recipe_key { RECIPE_COUNT, RECIPE_RADIUS, RECIPE_SEED, RECIPE_BOUNDS };
static const char *const recipe_keys[] = {"count", "radius", "seed", "bounds"};

static void read_bounds(struct reader *reader, struct recipe *recipe)
{
    size_t corners = 0;
    for (reader_enter_list(reader); reader_next_item(reader); corners++)
        reader_row(reader, &point_row, corners ? recipe->high : recipe->low);
    if (corners != 2) reader_fail(reader, "must have 2 corners, the low one and the high one, not %zu", corners);
    for (size_t axis = 0; axis < 3; axis++)
        if (recipe->low[axis] > recipe->high[axis])
            reader_fail(reader, "must have its low corner first, but its %c goes down", "xyz"[axis]);
}

static void read_radius_range(struct reader *reader, double radius[2])
{
    reader_row(reader, &radius_range_row, radius);
    if (radius[0] > radius[1]) reader_fail(reader, "must have its low end first");
}

/* Returns whether it has a radius. */
static bool read_recipe(struct reader *reader, struct recipe *recipe)
{
    *recipe = (struct recipe){.high = {1, 1, 1}};
    unsigned missing = BIT(RECIPE_COUNT) | BIT(RECIPE_RADIUS);
    reader_enter_object(reader);
    for (int key; (key = reader_next_key(reader, ALL_NAMES(recipe_keys))) >= 0; missing &= ~BIT(key)) {
        if (key == RECIPE_COUNT) recipe->count = reader_unsigned(reader, &any_unsigned);
        if (key == RECIPE_RADIUS) read_radius_range(reader, recipe->radius);
        if (key == RECIPE_SEED) recipe->seed = reader_unsigned(reader, &any_unsigned);
        if (key == RECIPE_BOUNDS) read_bounds(reader, recipe);
    }
    if (missing & BIT(RECIPE_COUNT))
        reader_fail(reader, "has no %s", names_list((struct names){recipe_keys, missing}).text);
    return !missing;
}

static void read_channels(struct reader *reader, struct channel_columns *channels, struct arena *arena)
{
    char name[JSON_NAME_SIZE];
    for (reader_enter_object(reader); reader_next_name(reader, name);) {
        struct column *column = channel_columns_add(channels, reader, name);
        if (column) *column = reader_column(reader, &weight_row, arena);
    }
}

/* Does nothing for a key that is no array's. */
static void read_array(struct reader *reader, int key, struct arrays *arrays, struct arena *arena)
{
    if (arrays->types[key]) arrays->columns[key] = reader_column(reader, arrays->types[key], arena);
    if (key == KEY_CHANNELS && !reader->bare) read_channels(reader, &arrays->channels, arena);
}

static bool read_tensors(const struct wire_request *request, unsigned keys, struct arena *arena, struct arrays *arrays,
                         struct stated_cell *cell, struct error *err)
{
    return request->format != FORMAT_SAFETENSORS ||
           safetensors_read_set(request, (struct names){arrays->keys, keys}, arrays->types, arena, arrays->columns,
                                &arrays->channels, cell, err);
}

/* The first column sets the length. */
static bool add_to_list(struct sphere_list *list, struct set_column column, struct column array, struct arena *arena,
                        struct error *err)
{
    if (!array.data) return true;
    if (!list->column_count) list->count = array.count;
    return (!list->column_count || request_check_length(array, column.name, list->count, list->columns[0].name, err)) &&
           sphere_list_add(list, column, array.data, arena, err);
}

static bool list_arrays(const struct arrays *arrays, struct arena *arena, struct sphere_list *list, struct error *err)
{
    for (size_t key = 0; key < NUM_STANDARD_COLUMNS; key++)
        if (!add_to_list(list, column_named(arrays->keys[key]), arrays->columns[key], arena, err)) return false;
    const struct channel_columns *channels = &arrays->channels;
    for (size_t i = 0; i < channels->names.count; i++)
        if (!add_to_list(list, column_of_channel(channels->names.names[i]), channels->columns[i], arena, err))
            return false;
    return true;
}

static void read_table_option(struct reader *reader, int key, struct table_options *table)
{
    if (BIT(key) & TABLE_OPTIONS) table->given = other_keys[key];
    if (key == KEY_COLUMNS) table->columns = reader_rest(reader);
    if (key == KEY_CHANNELS) table->channels = reader_rest(reader);
    if (key == KEY_RADIUS) table->radius = reader_number(reader, &any_radius);
    if (key == KEY_RADIUS_FACTOR) table->radius_factor = reader_number(reader, &any_length);
    table->has_radius |= key == KEY_RADIUS;
    table->has_radius_factor |= key == KEY_RADIUS_FACTOR;
    table->has_cell |= (BIT(key) & CELL_KEYS) != 0;
}

/* Whether the JSON list that comes next starts with a row of three, and `neighbours` may be there to allow it. */
static bool holds_centres(const struct reader *reader, const struct set_write *write)
{
    size_t left = (size_t)(reader->end - reader->at), commas = 0;
    const char *row_end = memchr(reader->at, ']', left), key[] = "\"neighbours\"";
    for (const char *c = reader->at; row_end && c < row_end; c++) commas += *c == ',';
    return commas == 2 && (write->neighbours || memmem(reader->at, left, key, strlen(key)));
}

/* What a PUT says, before it is put together. */
struct put {
    unsigned given;
    struct arrays arrays;
    struct table_options table;
    struct stated_cell cell;
    bool recipe_has_radius;
};

static bool read_put_keys(const struct wire_request *request, struct arena *arena, struct put *put,
                          struct set_write *write, struct error *err)
{
    struct request_walk walk = {.request = request,
                                .names = put->arrays.keys,
                                .in_url = PUT_OPTIONS | TABLE_OPTIONS,
                                .in_json =
                                    COLUMN_KEYS | BIT(KEY_CHANNELS) | BIT(KEY_GENERATE) | PUT_OPTIONS | ORIGIN_KEYS};
    struct reader *reader = &walk.reader;
    for (int key; (key = request_next(&walk, err)) >= 0;) {
        bool centres = key == SPHERES_COLUMN && holds_centres(reader, write);
        if (centres) put->arrays.types[key] = &point_row;
        read_array(reader, key, &put->arrays, arena);
        if (centres) put->arrays.columns[key].short_rows = true;
        if (key == KEY_GENERATE) put->recipe_has_radius = read_recipe(reader, &write->recipe);
        if (key == KEY_PERIOD) reader_period(reader, &put->cell);
        if (key == KEY_CELL) reader_cell(reader, &put->cell);
        if (key == KEY_NEIGHBOURS) write->neighbours = (unsigned)reader_number(reader, &any_neighbours);
        if (key == KEY_SET) reader_name(reader, (char[JSON_NAME_SIZE]){0});
        if (key == KEY_VERSION) reader_unsigned(reader, &any_unsigned);
        if (key == KEY_DURABLE) write->durable = reader_boolean(reader);
        if (reader->bare) read_table_option(reader, key, &put->table);
    }
    put->given = walk.given;
    return !reader->failed && settle_cell(&put->cell, put->given & ORIGIN_KEYS, &write->cell, err);
}

/* With radii of 0, in place of any that were sent. */
static bool keep_only_centres(struct column *spheres, struct arena *arena, struct error *err)
{
    const double *sent = spheres->data;
    double *rows = arena_alloc(arena, spheres->count * row_size(&sphere_row), err);
    size_t width = spheres->short_rows ? 3 : 4;
    for (size_t i = 0; rows && i < spheres->count; i++) {
        memcpy(rows + 4 * i, sent + width * i, row_size(&point_row));
        rows[4 * i + 3] = 0;
    }
    *spheres = (struct column){.data = rows, .count = spheres->count};
    return rows != NULL;
}

static bool read_put_table(const struct wire_request *request, struct arena *arena, struct table_options *table,
                           struct set_write *write, struct error *err)
{
    if (write->neighbours && (table->has_radius || table->has_radius_factor))
        return fail(err, ERROR_BAD_INPUT, "neighbours gives the radii, so it does not go with %s",
                    table->has_radius ? "radius" : "radius_factor");
    table->has_radius |= write->neighbours > 0;
    return table_read(request, table, arena, write, err);
}

static bool read_put_arrays(const struct wire_request *request, struct arena *arena, struct put *put,
                            struct set_write *write, struct error *err)
{
    if (put->table.given)
        return fail(err, ERROR_BAD_INPUT, "%s in the URL applies to a table, sent with Content-Type: text/csv",
                    put->table.given);
    struct column *spheres = &put->arrays.columns[SPHERES_COLUMN];
    struct stated_cell metadata = {0};
    if (write->neighbours) put->arrays.types[SPHERES_COLUMN] = &centre_or_sphere_row;
    if (!read_tensors(request, COLUMN_KEYS, arena, &put->arrays, put->given & CELL_KEYS ? NULL : &metadata, err) ||
        ((metadata.has_period || metadata.has_cell) && !settle_cell(&metadata, true, &write->cell, err)))
        return false;
    if (spheres->short_rows && !write->neighbours)
        return fail_at(err, 0, ERROR_BAD_INPUT, "spheres[0] must have 4 numbers (x,y,z,r), not 3");
    return (!write->neighbours || !spheres->data || keep_only_centres(spheres, arena, err)) &&
           list_arrays(&put->arrays, arena, &write->list, err);
}

static bool check_source(const struct put *put, struct set_write *write, struct error *err)
{
    bool has_spheres = put->arrays.columns[SPHERES_COLUMN].data;
    if (!(put->given & BIT(KEY_GENERATE)))
        return has_spheres || fail(err, ERROR_BAD_INPUT, "the body needs spheres or, in JSON, generate");
    write->kind = WRITE_GENERATE;
    if (write->neighbours) write->recipe.radius[0] = write->recipe.radius[1] = 0;
    if (!write->neighbours && !put->recipe_has_radius) return fail(err, ERROR_BAD_INPUT, "generate has no radius");
    if (has_spheres) return fail(err, ERROR_BAD_INPUT, "the body has both spheres and generate; give one");
    return !write->list.column_count ||
           fail(err, ERROR_BAD_INPUT, "%s needs spheres beside it; a generated set gets its attributes by PATCH",
                write->list.columns[0].name);
}

static bool has_enough_neighbours(const struct set_write *write, struct error *err)
{
    size_t count = write->kind == WRITE_GENERATE ? write->recipe.count : write->list.count;
    return !write->neighbours || count > write->neighbours || cell_repeats(&write->cell) ||
           fail(err, ERROR_BAD_INPUT, "neighbours is %u, but the set has only %zu spheres, and no period or cell",
                write->neighbours, count);
}

bool wire_read_put(const struct wire_request *request, struct arena *arena, struct set_write *write, struct error *err)
{
    *write = (struct set_write){.kind = WRITE_PUT, .durable = true};
    struct put put = {0};
    arrays_init(&put.arrays);
    return read_put_keys(request, arena, &put, write, err) &&
           (request->format == FORMAT_TABLE
                ? read_put_table(request, arena, &put.table, write, err)
                : read_put_arrays(request, arena, &put, write, err) && check_source(&put, write, err)) &&
           has_enough_neighbours(write, err);
}

static const struct channel_names *read_dropped(struct reader *reader, struct arena *arena)
{
    struct channel_names *dropped = reader_alloc(reader, arena, sizeof *dropped);
    if (!dropped) return NULL;
    dropped->count = 0;
    for (reader_enter_list(reader); reader_next_item(reader);) {
        char name[CHANNEL_NAME_SIZE];
        reader_channel(reader, name);
        if (!reader->failed && !channel_names_have(dropped, name))
            reader->failed = !channel_names_add(dropped, name, strchr(name, '\0'), reader->err);
    }
    return dropped;
}

/* `names_channels` is whether the body has the key, which may hold none. */
static bool check_patch(const struct set_write *patch, bool names_channels, struct error *err)
{
    const struct sphere_list *list = &patch->list;
    bool has_attributes = names_channels;
    for (size_t i = 0; i < list->column_count; i++) {
        has_attributes |= column_part(&list->columns[i]) == ATTRIBUTES;
        if (write_drops(patch, &list->columns[i]))
            return fail(err, ERROR_BAD_INPUT, "the channel %s is in drop_channels too; write it or drop it, not both",
                        column_channel(&list->columns[i]));
    }
    if (sphere_list_find(list, "spheres"))
        return !list->count || sphere_list_ids(list) ||
               fail(err, ERROR_BAD_INPUT, "ids is missing: a patch needs an id for each of its spheres");
    if (list->column_count && patch->deleted)
        return fail(err, ERROR_BAD_INPUT, "%s needs spheres beside it in a patch with delete; or send two patches",
                    list->columns[list->column_count - 1].name);
    if (list->column_count && !has_attributes)
        return fail(err, ERROR_BAD_INPUT, "ids needs spheres, channels, weights or layers beside it");
    return has_attributes || patch->deleted || patch->dropped ||
           fail(err, ERROR_BAD_INPUT,
                "a patch needs spheres with their ids, delete, channels, weights, layers or drop_channels");
}

bool wire_read_patch(const struct wire_request *request, struct arena *arena, struct set_write *write,
                     struct error *err)
{
    *write = (struct set_write){.kind = WRITE_PATCH};
    const struct wire_request url_only = {.parameters = request->parameters,
                                          .parameter_count = request->parameter_count};
    if (!request->body_size && request->parameter_count) request = &url_only;
    if (!request_refuse_table(request, err)) return false;

    const unsigned array_keys = COLUMN_KEYS | BIT(KEY_DELETE);
    struct arrays arrays;
    arrays_init(&arrays);
    struct request_walk walk = {.request = request,
                                .names = arrays.keys,
                                .in_url = BIT(KEY_DROP_CHANNELS),
                                .in_json = array_keys | BIT(KEY_CHANNELS) | BIT(KEY_DROP_CHANNELS)};
    for (int key; (key = request_next(&walk, err)) >= 0;) {
        read_array(&walk.reader, key, &arrays, arena);
        if (key == KEY_DROP_CHANNELS) write->dropped = read_dropped(&walk.reader, arena);
    }
    if (walk.reader.failed || !read_tensors(request, array_keys, arena, &arrays, NULL, err)) return false;
    write->deleted = arrays.columns[KEY_DELETE].data;
    write->deleted_count = arrays.columns[KEY_DELETE].count;
    return list_arrays(&arrays, arena, &write->list, err) && check_patch(write, walk.given & BIT(KEY_CHANNELS), err);
}
