/* Reading stored sets. Sizes are checked against each other, so that a damaged file gives an error. */
#include "store/fold.h"
#include "store/internal.h"

/* As read_rows selects them. */
enum column { SPHERES, IDS, LAYERS, WEIGHTS, DELETED, VERSION };

static const size_t element_sizes[] = {
    [SPHERES] = SPHERE_BYTES,   [IDS] = sizeof(int64_t),     [LAYERS] = sizeof(uint32_t),
    [WEIGHTS] = sizeof(double), [DELETED] = sizeof(int64_t),
};

struct chunk {
    int64_t version;
    size_t sphere_count, deleted_count;
    const char *columns[DELETED + 1]; /* Not aligned. */
};

struct reading {
    const char *name;
    int64_t base_version; /* 0: there is no such set. */
    size_t set_count, base_count, edit_count;

    struct arena *base_memory;
    char *base[WEIGHTS + 1];
    struct edit *edits;
    size_t rows_read, edits_read;
};

static bool damaged(const struct reading *reading, struct error *err)
{
    return fail(err, ERROR_STORE, "the stored set %s is damaged", reading->name);
}

static bool take_sizes(void *context, sqlite3_stmt *row, struct error *err)
{
    struct reading *reading = context;
    uint64_t sphere_count = sqlite3_column_int64(row, 1), deleted_count = sqlite3_column_int64(row, 2);
    if (sphere_count > UINT32_MAX || deleted_count > UINT32_MAX) return damaged(reading, err);
    if (reading->base_version) {
        reading->edit_count += sphere_count + deleted_count;
    } else {
        reading->base_version = sqlite3_column_int64(row, 0);
        reading->base_count = sphere_count;
        reading->set_count = sqlite3_column_int64(row, 3);
    }
    return true;
}

/* False if the columns' sizes disagree. */
static bool view_chunk(sqlite3_stmt *row, struct chunk *chunk)
{
    chunk->version = sqlite3_column_int64(row, VERSION);
    chunk->sphere_count = sqlite3_column_bytes(row, SPHERES) / element_sizes[SPHERES];
    chunk->deleted_count = sqlite3_column_bytes(row, DELETED) / element_sizes[DELETED];
    for (int column = SPHERES; column <= DELETED; column++) {
        size_t count = column == DELETED ? chunk->deleted_count : chunk->sphere_count;
        size_t size = sqlite3_column_bytes(row, column);
        chunk->columns[column] = sqlite3_column_blob(row, column);
        if (size && (size != count * element_sizes[column] || !chunk->columns[column])) return false;
    }
    return true;
}

static bool add_to_base(struct reading *reading, const struct chunk *chunk, struct error *err)
{
    if (chunk->sphere_count > reading->base_count - reading->rows_read) return damaged(reading, err);
    for (int column = SPHERES; column <= WEIGHTS; column++) {
        size_t size = element_sizes[column];
        const char *source = chunk->columns[column];
        char **target = &reading->base[column];
        if (source && reading->rows_read == 0) {
            *target = arena_alloc(reading->base_memory, reading->base_count * size, err);
            if (!*target) return false;
        }
        if (!source != !*target) return damaged(reading, err);
        if (source) memcpy(*target + reading->rows_read * size, source, chunk->sphere_count * size);
    }
    reading->rows_read += chunk->sphere_count;
    return true;
}

/* False if the chunk has no such column. */
static bool copy_element(const struct chunk *chunk, enum column column, size_t index, void *element)
{
    if (!chunk->columns[column]) return false;
    memcpy(element, chunk->columns[column] + index * element_sizes[column], element_sizes[column]);
    return true;
}

static struct edit *next_edit(struct reading *reading, const struct chunk *chunk)
{
    struct edit *edit = &reading->edits[reading->edits_read++];
    *edit = (struct edit){.version = chunk->version};
    return edit;
}

static bool add_to_edits(struct reading *reading, const struct chunk *chunk, struct error *err)
{
    if (chunk->sphere_count + chunk->deleted_count > reading->edit_count - reading->edits_read)
        return damaged(reading, err);
    for (size_t i = 0; i < chunk->sphere_count; i++) {
        struct edit *edit = next_edit(reading, chunk);
        if (!copy_element(chunk, IDS, i, &edit->id)) return damaged(reading, err);
        copy_element(chunk, SPHERES, i, edit->sphere);
        edit->has_layers = copy_element(chunk, LAYERS, i, &edit->layers);
        edit->has_weight = copy_element(chunk, WEIGHTS, i, &edit->weight);
    }
    for (size_t i = 0; i < chunk->deleted_count; i++) {
        struct edit *edit = next_edit(reading, chunk);
        edit->deletes = copy_element(chunk, DELETED, i, &edit->id);
    }
    return true;
}

static bool take_chunk(void *context, sqlite3_stmt *row, struct error *err)
{
    struct reading *reading = context;
    struct chunk chunk;
    if (!view_chunk(row, &chunk)) return damaged(reading, err);
    if (chunk.version == reading->base_version) return add_to_base(reading, &chunk, err);
    return add_to_edits(reading, &chunk, err);
}

static bool read_sizes(sqlite3 *reader, struct reading *reading, struct error *err)
{
    const char *sql = "SELECT writes.version, sphere_count, deleted_count, count"
                      " FROM sets JOIN writes ON set_name = name WHERE name = ? ORDER BY writes.version";
    if (!sql_each_row(reader, sql, SQL_VALUES(sql_text(reading->name)), take_sizes, reading, err)) return false;
    return reading->base_version || damaged(reading, err);
}

static bool read_rows(sqlite3 *reader, struct reading *reading, struct error *err)
{
    const char *sql = "SELECT spheres, ids, layers, weights, deleted, version FROM chunks"
                      " WHERE version IN (SELECT version FROM writes WHERE set_name = ?) ORDER BY version, first_row";
    if (!sql_each_row(reader, sql, SQL_VALUES(sql_text(reading->name)), take_chunk, reading, err)) return false;
    bool whole = reading->rows_read == reading->base_count && reading->edits_read == reading->edit_count;
    return whole || damaged(reading, err);
}

bool store_read_set(struct store *store, const char *name, struct arena *arena, struct sphere_list *list,
                    struct error *err)
{
    struct arena scratch = {0};
    struct reading reading = {.name = name};
    bool ok = false;

    if (!read_sizes(store->reader, &reading, err)) goto done;
    reading.base_memory = reading.edit_count ? &scratch : arena;
    reading.edits = arena_alloc(&scratch, reading.edit_count * sizeof *reading.edits, err);
    if (!reading.edits || !read_rows(store->reader, &reading, err)) goto done;

    struct sphere_list base = {
        .count = reading.base_count,
        .spheres = (const double *)reading.base[SPHERES],
        .ids = (const int64_t *)reading.base[IDS],
        .layers = (const uint32_t *)reading.base[LAYERS],
        .weights = (const double *)reading.base[WEIGHTS],
    };
    *list = base;
    if (reading.edit_count && !fold_edits(&base, reading.edits, reading.edit_count, arena, list, err)) goto done;
    ok = list->count == reading.set_count || damaged(&reading, err);
done:
    arena_release(&scratch);
    return ok;
}

static bool read_info(sqlite3_stmt *row, void *item, struct arena *arena, struct error *err)
{
    (void)arena, (void)err;
    struct set_info *info = item;
    sql_copy_text(row, 0, info->name, sizeof info->name);
    info->version = sqlite3_column_int64(row, 1);
    info->count = sqlite3_column_int64(row, 2);
    for (int axis = 0; axis < 3; axis++) info->period[axis] = sqlite3_column_double(row, 3 + axis);
    info->durable = true;
    return true;
}

bool store_list_sets(struct store *store, struct arena *arena, struct set_info **sets, size_t *count, struct error *err)
{
    const char *sql = "SELECT name, version, count, period_x, period_y, period_z FROM sets ORDER BY name";
    *sets = sql_read_items(store->reader, sql, NULL, read_info, sizeof **sets, arena, count, err);
    return *sets != NULL;
}
