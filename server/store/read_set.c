/* Lists the stored sets, and reads their columns. */
#include "store/internal.h"
#include "store/replay.h"

struct set_reading {
    const char *name;
    enum set_part part; /* Whose values are wanted. */
    struct arena *arena;
    struct sphere_list *list;
    struct replay *replay;
};

static bool take_column(void *context, sqlite3_stmt *row, struct error *err)
{
    struct set_reading *reading = context;
    char name[COLUMN_NAME_SIZE];
    sql_copy_text(row, 0, name, sizeof name);
    struct set_column column = column_named(name);
    if (column_channel(&column) && strncmp(name, CHANNEL_PREFIX, strlen(CHANNEL_PREFIX)) != 0)
        return set_is_damaged(reading->name, err);
    if (column_part(&column) & reading->part) {
        column.values = replay_column(reading->replay, &column, sqlite3_column_int64(row, 1), reading->arena, err);
        if (!column.values) return false;
    }
    return sphere_list_add(reading->list, column, column.values, reading->arena, err);
}

static bool read_columns(sqlite3 *reader, struct set_reading *reading, struct error *err)
{
    return sql_each_row(reader, "SELECT name, since FROM set_columns WHERE set_name = ?",
                        SQL_VALUES(sql_text(reading->name)), take_column, reading, err) &&
           (sphere_list_find(reading->list, "spheres") || set_is_damaged(reading->name, err));
}

static bool read_set(sqlite3 *reader, void *context, struct error *err)
{
    struct set_reading *reading = context;
    struct arena scratch = {0};
    int64_t count = -1;
    reading->replay = replay_open(reader, reading->name, &scratch, &reading->list->count, err);
    bool ok = reading->replay &&
              sql_read_integer(reader, "SELECT count FROM sets WHERE name = ?", SQL_VALUES(sql_text(reading->name)),
                               &count, err) &&
              ((size_t)count == reading->list->count || set_is_damaged(reading->name, err)) &&
              read_columns(reader, reading, err);
    arena_release(&scratch);
    return ok;
}

bool store_read_set(struct store *store, const char *name, enum set_part part, struct arena *arena,
                    struct sphere_list *list, struct error *err)
{
    *list = (struct sphere_list){0};
    return database_read(store->database, read_set, &(struct set_reading){name, part, arena, list, NULL}, err);
}

static bool read_description(sqlite3_stmt *row, void *item, struct arena *arena, struct error *err)
{
    (void)arena;
    struct stored_set *set = item;
    struct set_info *info = &set->info;
    sql_copy_text(row, 0, info->name, sizeof info->name);
    info->version = sqlite3_column_int64(row, 1);
    info->count = sqlite3_column_int64(row, 2);
    for (int i = 0; i < 9; i++) info->cell.rows[i / 3][i % 3] = sqlite3_column_double(row, 4 + i);
    info->durable = true;
    set->stranded = sqlite3_column_int(row, 3);

    struct arena scratch = {0};
    struct sphere_list layout = {0};
    struct set_reading reading = {.name = info->name, .arena = &scratch, .list = &layout};
    bool ok = read_columns(sqlite3_db_handle(row), &reading, err);
    sphere_list_channels(&layout, &info->channels);
    arena_release(&scratch);
    return ok;
}

static bool list_sets(sqlite3 *reader, void *sets, struct error *err)
{
    const char *sql = "SELECT name, version, count, built IS NULL, " CELL_COLUMNS " FROM sets"
                      " ORDER BY built IS NULL, built, version";
    return sql_read_items(reader, sql, NULL, sets, err);
}

bool store_list_sets(struct store *store, struct arena *arena, struct stored_set **sets, size_t *count,
                     struct error *err)
{
    struct sql_items list = {.read = read_description, .item_size = sizeof **sets, .arena = arena};
    if (!database_read(store->database, list_sets, &list, err)) return false;
    *sets = list.items;
    *count = list.count;
    return true;
}
