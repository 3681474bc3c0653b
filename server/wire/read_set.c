/* Reads a PUT or PATCH of a set. */
#include "wire/request.h"
#include "wire/safetensors.h"
#include "wire/table.h"

/* clang-format off */
enum key {
    KEY_SPHERES, KEY_IDS, KEY_LAYERS, KEY_WEIGHTS, KEY_DELETE, /* Columns. */
    KEY_GENERATE, KEY_PERIOD, KEY_DURABLE,
    KEY_COLUMNS, KEY_CHANNELS, KEY_RADIUS, KEY_RADIUS_FACTOR,
    NUM_KEYS
};

static const char *const key_names[NUM_KEYS] = {
    "spheres", "ids", "layers", "weights", "delete",
    "generate", "period", "durable",
    "columns", "channels", "radius", "radius_factor",
};
/* clang-format on */

static const struct row_type *const key_types[NUM_KEYS] = {&sphere_row, &id_row, &mask_row, &weight_row, &id_row};

#define LIST_KEYS (BIT(KEY_SPHERES) | BIT(KEY_IDS) | BIT(KEY_LAYERS) | BIT(KEY_WEIGHTS))
#define PATCH_KEYS (LIST_KEYS | BIT(KEY_DELETE))
#define PUT_OPTIONS (BIT(KEY_PERIOD) | BIT(KEY_DURABLE))
#define TABLE_OPTIONS (BIT(KEY_COLUMNS) | BIT(KEY_CHANNELS) | BIT(KEY_RADIUS) | BIT(KEY_RADIUS_FACTOR))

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

static void read_recipe(struct reader *reader, struct recipe *recipe)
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
    if (missing) reader_fail(reader, "has no %s", names_list((struct names){recipe_keys, missing}).text);
}

static bool read_tensors(const struct wire_request *request, unsigned keys, struct arena *arena, struct column *columns,
                         struct error *err)
{
    return request->format != FORMAT_SAFETENSORS ||
           safetensors_read(request, (struct names){key_names, keys}, key_types, arena, columns, err);
}

static bool list_from_columns(const struct column *columns, struct sphere_list *list, struct error *err)
{
    *list = (struct sphere_list){.count = columns[KEY_SPHERES].count,
                                 .spheres = columns[KEY_SPHERES].data,
                                 .ids = columns[KEY_IDS].data,
                                 .layers = columns[KEY_LAYERS].data,
                                 .weights = columns[KEY_WEIGHTS].data};
    for (size_t key = KEY_IDS; key <= KEY_WEIGHTS; key++) {
        if (columns[key].data && !list->spheres)
            return fail(err, ERROR_BAD_INPUT, "%s needs spheres beside it", key_names[key]);
        if (!request_check_length(columns[key], key_names[key], list->count, "spheres", err)) return false;
    }
    return true;
}

static void read_table_option(struct reader *reader, int key, struct table_options *table)
{
    if (BIT(key) & TABLE_OPTIONS) table->given = key_names[key];
    if (key == KEY_COLUMNS) table->columns = reader_rest(reader);
    if (key == KEY_CHANNELS) table->channels = reader_rest(reader);
    if (key == KEY_RADIUS) table->radius = reader_number(reader, &any_radius);
    if (key == KEY_RADIUS_FACTOR) table->radius_factor = reader_number(reader, &any_length);
    table->has_radius |= key == KEY_RADIUS;
    table->has_radius_factor |= key == KEY_RADIUS_FACTOR;
    table->has_period |= key == KEY_PERIOD;
}

bool wire_read_put(const struct wire_request *request, struct arena *arena, struct set_write *write,
                   size_t *skipped_lines, struct error *err)
{
    *write = (struct set_write){.kind = WRITE_PUT, .durable = true};
    *skipped_lines = 0;
    struct table_options table = {0};
    struct column columns[NUM_KEYS] = {0};
    struct request_walk walk = {.request = request,
                                .names = key_names,
                                .in_url = PUT_OPTIONS | TABLE_OPTIONS,
                                .in_json = LIST_KEYS | BIT(KEY_GENERATE) | PUT_OPTIONS};
    for (int key; (key = request_next(&walk, err)) >= 0;) {
        if (key_types[key]) columns[key] = reader_column(&walk.reader, key_types[key], arena);
        if (key == KEY_GENERATE) read_recipe(&walk.reader, &write->recipe);
        if (key == KEY_PERIOD) reader_row(&walk.reader, &period_row, write->period);
        if (key == KEY_DURABLE) write->durable = reader_boolean(&walk.reader);
        if (walk.reader.bare) read_table_option(&walk.reader, key, &table);
    }
    if (walk.reader.failed) return false;
    if (request->format == FORMAT_TABLE) {
        bool read = table_read(request, &table, arena, write, err);
        *skipped_lines = write->notes.skipped_lines;
        return read;
    }
    if (table.given)
        return fail(err, ERROR_BAD_INPUT, "%s in the URL applies to a table, sent with Content-Type: text/csv",
                    table.given);
    if (!read_tensors(request, LIST_KEYS, arena, columns, err)) return false;

    if (walk.given & BIT(KEY_GENERATE)) write->kind = WRITE_GENERATE;
    if (write->kind == WRITE_GENERATE && columns[KEY_SPHERES].data)
        return fail(err, ERROR_BAD_INPUT, "the body has both spheres and generate; give one");
    if (write->kind == WRITE_PUT && !columns[KEY_SPHERES].data)
        return fail(err, ERROR_BAD_INPUT, "the body needs spheres or, in JSON, generate");
    return list_from_columns(columns, &write->list, err);
}

bool wire_read_patch(const struct wire_request *request, struct arena *arena, struct set_write *write,
                     struct error *err)
{
    *write = (struct set_write){.kind = WRITE_PATCH};
    if (!request_refuse_table(request, err)) return false;
    struct column columns[NUM_KEYS] = {0};
    struct request_walk walk = {.request = request, .names = key_names, .in_json = PATCH_KEYS};
    for (int key; (key = request_next(&walk, err)) >= 0;)
        columns[key] = reader_column(&walk.reader, key_types[key], arena);
    if (walk.reader.failed || !read_tensors(request, PATCH_KEYS, arena, columns, err)) return false;
    if (!list_from_columns(columns, &write->list, err)) return false;

    write->deleted = columns[KEY_DELETE].data;
    write->deleted_count = columns[KEY_DELETE].count;
    if (!write->list.spheres && !write->deleted)
        return fail(err, ERROR_BAD_INPUT, "a patch needs spheres with their ids, or delete");
    if (write->list.count && !write->list.ids)
        return fail(err, ERROR_BAD_INPUT, "ids is missing: a patch needs an id for each of its spheres");
    return true;
}
