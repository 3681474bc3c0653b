/* Writing sets and patches. Each chunk has a transaction of its own, so that the query log gets its turns. They belong
 * to no set until the last transaction, the only one that is synced, gives them to one. */
#include "store/internal.h"

#define CHUNK_ROWS ((size_t)1 << 16)
#define PATCH_OVERHEAD_ROWS 4 /* What a patch's own records weigh. */

struct write {
    struct store *store;
    const struct set_info *info;
    uint64_t patch_load; /* Of the set once this write is part of it. 0: the write is the whole set. */

    size_t sphere_count;
    store_row_source *source;
    void *context;
    const int64_t *deleted;
    size_t deleted_count;

    /* The chunk at hand. */
    size_t first_row;
    struct sphere_list rows;
};

/* How many of `total` rows fall in the chunk at hand. */
static size_t rows_in_chunk(const struct write *write, size_t total)
{
    return write->first_row < total ? MIN(total - write->first_row, CHUNK_ROWS) : 0;
}

static bool is_last_chunk(const struct write *write)
{
    return write->first_row + CHUNK_ROWS >= MAX(write->sphere_count, write->deleted_count);
}

static uint64_t total_size(const struct write *write)
{
    const struct sphere_list *rows = &write->rows;
    size_t row_size = SPHERE_BYTES + (rows->ids ? sizeof *rows->ids : 0) + (rows->layers ? sizeof *rows->layers : 0) +
                      (rows->weights ? sizeof *rows->weights : 0);
    return write->sphere_count * row_size + write->deleted_count * sizeof *write->deleted;
}

static bool insert_write(sqlite3 *writer, const struct write *write, struct error *err)
{
    return database_check_room(write->store->database, total_size(write), err) &&
           sql_run(writer, "INSERT INTO writes VALUES (?, NULL, ?, ?)",
                   SQL_VALUES(sql_integer(write->info->version), sql_integer(write->sphere_count),
                              sql_integer(write->deleted_count)),
                   err);
}

static bool insert_chunk(sqlite3 *writer, const struct write *write, struct error *err)
{
    const struct sphere_list *rows = &write->rows;
    size_t deleted_count = rows_in_chunk(write, write->deleted_count);
    const struct sql_value values[] = {
        sql_integer(write->info->version),
        sql_integer(write->first_row),
        sql_blob(rows->spheres, rows->count * SPHERE_BYTES),
        sql_blob(rows->ids, rows->count * sizeof *rows->ids),
        sql_blob(rows->layers, rows->count * sizeof *rows->layers),
        sql_blob(rows->weights, rows->count * sizeof *rows->weights),
        sql_blob(deleted_count ? write->deleted + write->first_row : NULL, deleted_count * sizeof *write->deleted),
    };
    return sql_run(writer, "INSERT INTO chunks VALUES (?, ?, ?, ?, ?, ?, ?)", values, err);
}

/* Leaves the set's writes for store_sweep. */
static bool remove_set(sqlite3 *writer, void *name, struct error *err)
{
    const struct sql_value *values = SQL_VALUES(sql_text(name));
    return sql_run(writer, "UPDATE writes SET set_name = NULL WHERE set_name = ?", values, err) &&
           sql_run(writer, "DELETE FROM sets WHERE name = ?", values, err);
}

static bool publish(sqlite3 *writer, const struct write *write, struct error *err)
{
    const struct set_info *info = write->info;
    const struct sql_value values[] = {
        sql_text(info->name),           sql_integer(info->version), sql_integer(info->count),
        sql_real(info->period[0]),      sql_real(info->period[1]),  sql_real(info->period[2]),
        sql_integer(write->patch_load),
    };
    return (write->patch_load || remove_set(writer, (void *)info->name, err)) &&
           sql_run(writer, "UPDATE writes SET set_name = ? WHERE version = ?", values, err) &&
           sql_run(writer, "REPLACE INTO sets VALUES (?, ?, ?, ?, ?, ?, ?)", values, err);
}

static bool store_chunk(sqlite3 *writer, void *context, struct error *err)
{
    const struct write *write = context;
    if (write->first_row == 0 && !insert_write(writer, write, err)) return false;
    if (!insert_chunk(writer, write, err)) return false;
    return !is_last_chunk(write) || publish(writer, write, err);
}

static bool commit_chunk(struct write *write, struct error *err)
{
    struct database *database = write->store->database;
    enum commit commit = is_last_chunk(write) ? COMMIT_SYNCED : COMMIT_LAZY;
    struct error first_failure;
    database_checkpoint(database, WAL_LIMIT);
    if (database_write(database, commit, store_chunk, write, &first_failure)) return true;
    if (first_failure.code != ERROR_DISK_FULL) {
        *err = first_failure;
        return false;
    }

    /* The upkeep that is due may make room. */
    store_sweep(write->store);
    database_checkpoint(database, 0);
    return database_write(database, commit, store_chunk, write, err);
}

static bool write_chunk(struct write *write, struct error *err)
{
    struct arena arena = {0};
    size_t count = rows_in_chunk(write, write->sphere_count);
    write->rows = (struct sphere_list){0};
    bool ok = (count == 0 || write->source(write->context, write->first_row, count, &arena, &write->rows, err)) &&
              commit_chunk(write, err);
    arena_release(&arena);
    return ok;
}

static bool write_chunks(struct write *write, struct error *err)
{
    write->store->writing = write->info->version;
    bool ok = write_chunk(write, err);
    while (ok && !is_last_chunk(write)) {
        write->first_row += CHUNK_ROWS;
        ok = write_chunk(write, err);
    }
    write->store->writing = 0;
    if (!ok || !write->patch_load) write->store->has_garbage = true;
    return ok;
}

bool store_write_set(struct store *store, const struct set_info *info, store_row_source *source, void *context,
                     struct error *err)
{
    struct write write = {
        .store = store, .info = info, .sphere_count = info->count, .source = source, .context = context};
    return write_chunks(&write, err);
}

/* A store_row_source over a sphere_list. */
static bool slice_list(void *context, size_t first, size_t count, struct arena *arena, struct sphere_list *rows,
                       struct error *err)
{
    (void)arena, (void)err;
    const struct sphere_list *list = context;
    *rows = (struct sphere_list){
        .count = count,
        .spheres = list->spheres + 4 * first,
        .ids = list->ids + first,
        .layers = list->layers ? list->layers + first : NULL,
        .weights = list->weights ? list->weights + first : NULL,
    };
    return true;
}

/* -1 if there is no such set. */
static bool read_patch_load(struct store *store, const char *name, int64_t *load, struct error *err)
{
    *load = -1;
    return sql_read_integer(store->reader, "SELECT patch_load FROM sets WHERE name = ?", SQL_VALUES(sql_text(name)),
                            load, err);
}

bool store_patch_set(struct store *store, const struct set_info *info, const struct set_write *patch,
                     store_row_source *source, void *context, struct error *err)
{
    int64_t earlier_load;
    if (!read_patch_load(store, info->name, &earlier_load, err)) return false;
    uint64_t load = (uint64_t)earlier_load + patch->list.count + patch->deleted_count + PATCH_OVERHEAD_ROWS;
    if (earlier_load < 0 || load > info->count) return store_write_set(store, info, source, context, err);

    struct write write = {
        .store = store,
        .info = info,
        .patch_load = load,
        .sphere_count = patch->list.count,
        .source = slice_list,
        .context = (void *)&patch->list,
        .deleted = patch->deleted,
        .deleted_count = patch->deleted_count,
    };
    return write_chunks(&write, err);
}

bool store_delete_set(struct store *store, const char *name, struct error *err)
{
    /* Looking first keeps sets that live in memory from waiting for a turn. */
    int64_t load;
    if (!read_patch_load(store, name, &load, err)) return false;
    if (load < 0) return true;
    if (!database_write(store->database, COMMIT_SYNCED, remove_set, (void *)name, err)) return false;
    store->has_garbage = true;
    return true;
}
