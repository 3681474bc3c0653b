/* Writing sets and patches. Each chunk of rows has a transaction of its own, so that the query log gets its turns. They
 * belong to no set until the last transaction, the only one that is synced, gives them to one. */
#include "store/internal.h"

#define CHUNK_ROWS ((size_t)1 << 16)
#define CHUNK_BYTES (4 * MIB)
#define PATCH_OVERHEAD_ROWS 4 /* What a patch's own records weigh. */

struct write {
    struct store *store;
    const struct set_contents *set;
    const struct set_write *patch; /* NULL: the write is the whole set. */
    uint64_t patch_load;           /* Of the set once this write is part of it. */
    size_t row_count, row_size, deleted_count;

    /* The chunk at hand. */
    size_t first_row;
    const struct sphere_list *rows;
    size_t skipped; /* Rows of that list before the chunk. */
};

static size_t chunk_rows(const struct write *write)
{
    return MIN(CHUNK_ROWS, CHUNK_BYTES / MAX(write->row_size, 1));
}

/* How many of `total` rows fall in the chunk at hand. */
static size_t rows_in_chunk(const struct write *write, size_t total)
{
    return write->first_row < total ? MIN(total - write->first_row, chunk_rows(write)) : 0;
}

static bool is_last_chunk(const struct write *write)
{
    return write->first_row + chunk_rows(write) >= MAX(write->row_count, write->deleted_count);
}

static bool insert_write(sqlite3 *writer, const struct write *write, struct error *err)
{
    uint64_t size = write->row_count * write->row_size + write->deleted_count * sizeof(int64_t);
    const struct set_write *patch = write->patch;
    const char *kind = !patch || write_changes_geometry(patch) ? "spheres"
                       : write_covers_set(patch)               ? "columns"
                                                               : "attributes";
    return database_check_room(write->store->database, size, err) &&
           sql_run(writer,
                   "INSERT INTO writes (version, sphere_count, deleted_count, kind, appends)"
                   " VALUES (?, ?, ?, ?, 1)",
                   SQL_VALUES(sql_integer(write->set->info->version), sql_integer(write->row_count),
                              sql_integer(write->deleted_count), sql_text(kind)),
                   err);
}

static bool insert_piece(sqlite3 *writer, const struct write *write, const char *name, const void *data, size_t size,
                         struct error *err)
{
    return sql_run(writer, "INSERT INTO pieces VALUES (?, ?, ?, ?)",
                   SQL_VALUES(sql_integer(write->set->info->version), sql_text(name), sql_integer(write->first_row),
                              sql_blob(data, size)),
                   err);
}

static bool insert_pieces(sqlite3 *writer, const struct write *write, struct error *err)
{
    size_t count = rows_in_chunk(write, write->row_count), deleted = rows_in_chunk(write, write->deleted_count);
    for (size_t i = 0; count && i < write->rows->column_count; i++) {
        const struct set_column *column = &write->rows->columns[i];
        size_t size = column_size(column->type);
        const char *values = (const char *)column->values + write->skipped * size;
        if (!insert_piece(writer, write, column->name, values, count * size, err)) return false;
    }
    return !deleted || insert_piece(writer, write, DELETED_IDS, write->patch->deleted + write->first_row,
                                    deleted * sizeof(int64_t), err);
}

/* Leaves the set's writes for store_sweep. */
static bool empty_set(sqlite3 *writer, const char *name, struct error *err)
{
    const struct sql_value *values = SQL_VALUES(sql_text(name));
    return sql_run(writer, "UPDATE writes SET set_name = NULL WHERE set_name = ?", values, err) &&
           sql_run(writer, "DELETE FROM set_columns WHERE set_name = ?", values, err);
}

static bool remove_set(sqlite3 *writer, void *name, struct error *err)
{
    return empty_set(writer, name, err) &&
           sql_run(writer, "DELETE FROM sets WHERE name = ?", SQL_VALUES(sql_text(name)), err);
}

/* Voids what earlier writes hold of a column. */
static bool forget_column(sqlite3 *writer, const struct write *write, const char *name, struct error *err)
{
    return sql_run(writer, "DELETE FROM set_columns WHERE set_name = ? AND name = ?",
                   SQL_VALUES(sql_text(write->set->info->name), sql_text(name)), err);
}

static bool forget_columns(sqlite3 *writer, const struct write *write, struct error *err)
{
    const struct set_write *patch = write->patch;
    bool ok = true;
    for (size_t i = 0; ok && patch->dropped && i < patch->dropped->count; i++)
        ok = forget_column(writer, write, column_of_channel(patch->dropped->names[i]).name, err);
    for (size_t i = 0; ok && write_covers_set(patch) && i < patch->list.column_count; i++)
        ok = forget_column(writer, write, patch->list.columns[i].name, err);
    return ok;
}

static bool note_columns(sqlite3 *writer, const struct set_contents *set, struct error *err)
{
    sqlite3_stmt *insert = sql_prepare(writer, "INSERT OR IGNORE INTO set_columns VALUES (?, ?, ?)", err);
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < set->layout->column_count; i++)
        ok = sql_rerun(insert,
                       SQL_VALUES(sql_text(set->info->name), sql_text(set->layout->columns[i].name),
                                  sql_integer(set->info->version)),
                       err);
    sqlite3_finalize(insert);
    return ok;
}

static bool publish(sqlite3 *writer, const struct write *write, struct error *err)
{
    const struct set_info *info = write->set->info;
    const double(*edges)[3] = info->cell.rows;
    const struct sql_value values[] = {
        sql_text(info->name),           sql_integer(info->version),
        sql_integer(info->count),       sql_real(edges[0][0]),
        sql_real(edges[0][1]),          sql_real(edges[0][2]),
        sql_real(edges[1][0]),          sql_real(edges[1][1]),
        sql_real(edges[1][2]),          sql_real(edges[2][0]),
        sql_real(edges[2][1]),          sql_real(edges[2][2]),
        sql_integer(write->patch_load), sql_integer(write->set->has_new_tree),
    };
    return (write->patch ? forget_columns(writer, write, err) : empty_set(writer, info->name, err)) &&
           note_columns(writer, write->set, err) &&
           sql_run(writer,
                   "UPDATE writes SET set_name = ?1, piece_count = (SELECT count(*) FROM pieces WHERE version = ?2)"
                   " WHERE version = ?2",
                   values, err) &&
           sql_run(writer,
                   "REPLACE INTO sets (name, version, count, " CELL_COLUMNS ", patch_load, built)"
                   " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,"
                   " CASE WHEN ? THEN ?2 ELSE (SELECT built FROM sets WHERE name = ?1) END)",
                   values, err);
}

static bool store_chunk(sqlite3 *writer, void *context, struct error *err)
{
    const struct write *write = context;
    if (write->first_row == 0 && !insert_write(writer, write, err)) return false;
    if (!insert_pieces(writer, write, err)) return false;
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

static bool write_chunk(struct write write, struct error *err)
{
    struct arena arena = {0};
    struct sphere_list fetched = {0};
    size_t count = rows_in_chunk(&write, write.row_count);
    write.rows = write.patch ? &write.patch->list : &fetched;
    write.skipped = write.patch ? write.first_row : 0;
    bool ok = (write.patch || write.set->source(write.set->context, write.first_row, count, &arena, &fetched, err)) &&
              commit_chunk(&write, err);
    arena_release(&arena);
    return ok;
}

static bool write_chunks(struct write write, struct error *err)
{
    struct store *store = write.store;
    store->writing = write.set->info->version;
    bool ok = write_chunk(write, err);
    while (ok && !is_last_chunk(&write)) {
        write.first_row += chunk_rows(&write);
        ok = write_chunk(write, err);
    }
    store->writing = 0;
    if (!ok || !write.patch) store->has_garbage = true;
    return ok;
}

bool store_write_set(struct store *store, const struct set_contents *set, struct error *err)
{
    struct write write = {
        .store = store, .set = set, .row_count = set->info->count, .row_size = sphere_list_row_size(set->layout)};
    return write_chunks(write, err);
}

/* In rows of the set. Whole columns, which leave dead ones behind, weigh by their share of a row. */
static uint64_t patch_weight(const struct set_contents *set, const struct set_write *patch)
{
    bool covers = write_covers_set(patch);
    size_t dropped = patch->dropped ? patch->dropped->count * column_size(&channel_column) : 0;
    size_t share = dropped + (covers ? sphere_list_row_size(&patch->list) : 0);
    return PATCH_OVERHEAD_ROWS + set->info->count * share / sphere_list_row_size(set->layout) +
           (covers ? 0 : patch->list.count + patch->deleted_count);
}

struct patch_history {
    const char *name;
    bool needs_first_rows; /* The next patch does: those of the set's oldest write, no more and no fewer. */
    int64_t load;          /* -1: the set cannot take the patch, or is not there. */
};

static bool read_history(sqlite3 *reader, void *context, struct error *err)
{
    struct patch_history *history = context;
    const char *sql = "SELECT patch_load FROM sets WHERE name = ?1"
                      " AND (NOT ?2 OR (SELECT count(*) FROM writes WHERE set_name = ?1 AND kind = 'spheres') = 1)";
    return sql_read_integer(reader, sql, SQL_VALUES(sql_text(history->name), sql_integer(history->needs_first_rows)),
                            &history->load, err);
}

bool store_patch_set(struct store *store, const struct set_contents *set, const struct set_write *patch,
                     struct error *err)
{
    struct patch_history history = {set->info->name, write_covers_set(patch) && patch->list.count, -1};
    if (!database_read(store->database, read_history, &history, err)) return false;
    uint64_t load = (uint64_t)history.load + patch_weight(set, patch);
    if (history.load < 0 || load > set->info->count) return store_write_set(store, set, err);

    struct write write = {
        .store = store,
        .set = set,
        .patch = patch,
        .patch_load = load,
        .row_count = patch->list.count,
        .row_size = sphere_list_row_size(&patch->list),
        .deleted_count = patch->deleted_count,
    };
    return write_chunks(write, err);
}

bool store_delete_set(struct store *store, const char *name, struct error *err)
{
    if (!database_write(store->database, COMMIT_SYNCED, remove_set, (void *)name, err)) return false;
    store->has_garbage = true;
    return true;
}

/* `values` are when the tree was built, and the name. */
static bool write_built(sqlite3 *writer, void *values, struct error *err)
{
    return sql_run(writer, "UPDATE sets SET built = nullif(?, 0) WHERE name = ?", values, err);
}

bool store_note_stranded(struct store *store, const struct stored_set *set, struct error *err)
{
    uint64_t built = 0;
    if (!set->stranded && !store_next_version(store, &built, err)) return false;
    struct sql_value values[] = {sql_integer(built), sql_text(set->info.name)};
    return database_await_lock(store->database, LOCK_PATIENCE_MS, err) &&
           database_write(store->database, COMMIT_LAZY, write_built, values, err);
}
