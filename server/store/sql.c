/* Running statements, and SQLite's failures in the daemon's terms. */
#include "store/sql.h"

#include <errno.h>
#include <stdio.h>

/* SQLite calls only ENOSPC from a write "full". The same from a sync, a quota and a size limit come as I/O errors. */
static bool disk_is_full(sqlite3 *connection)
{
    int code = sqlite3_errcode(connection);
    return code == SQLITE_FULL || (code == SQLITE_IOERR && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG));
}

bool sql_fail(sqlite3 *connection, struct error *err)
{
    if (disk_is_full(connection)) return fail(err, ERROR_DISK_FULL, "the disk that holds the database is full");
    if (sqlite3_errcode(connection) == SQLITE_BUSY)
        return fail(err, ERROR_BUSY, "another program has locked the database; end its transaction, and try again");
    return fail(err, sqlite3_errcode(connection) == SQLITE_NOMEM ? ERROR_HOST_MEMORY : ERROR_STORE, "SQLite: %s",
                sqlite3_errmsg(connection));
}

bool sql_script(sqlite3 *connection, const char *sql, struct error *err)
{
    return sqlite3_exec(connection, sql, NULL, NULL, NULL) == SQLITE_OK || sql_fail(connection, err);
}

static int bind_value(sqlite3_stmt *statement, int index, const struct sql_value *value)
{
    switch (value->type) {
    case SQLITE_INTEGER:
        return sqlite3_bind_int64(statement, index, value->integer);
    case SQLITE_FLOAT:
        return sqlite3_bind_double(statement, index, value->real);
    case SQLITE_TEXT:
        return sqlite3_bind_text(statement, index, value->bytes, value->size, SQLITE_STATIC);
    case SQLITE_BLOB:
        return sqlite3_bind_blob(statement, index, value->bytes, value->size, SQLITE_STATIC);
    default:
        return sqlite3_bind_null(statement, index);
    }
}

static bool bind_values(sqlite3_stmt *statement, const struct sql_value *values)
{
    int count = values ? sqlite3_bind_parameter_count(statement) : 0;
    for (int i = 0; i < count; i++)
        if (bind_value(statement, i + 1, &values[i]) != SQLITE_OK) return false;
    return true;
}

sqlite3_stmt *sql_prepare(sqlite3 *connection, const char *sql, struct error *err)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(connection, sql, -1, &statement, NULL) != SQLITE_OK) sql_fail(connection, err);
    return statement;
}

bool sql_rerun(sqlite3_stmt *statement, const struct sql_value *values, struct error *err)
{
    bool ok = bind_values(statement, values) && sqlite3_step(statement) == SQLITE_DONE;
    if (!ok) sql_fail(sqlite3_db_handle(statement), err);
    sqlite3_reset(statement);
    return ok;
}

bool sql_run(sqlite3 *connection, const char *sql, const struct sql_value *values, struct error *err)
{
    sqlite3_stmt *statement = sql_prepare(connection, sql, err);
    bool ok = statement && sql_rerun(statement, values, err);
    sqlite3_finalize(statement);
    return ok;
}

bool sql_each_row(sqlite3 *connection, const char *sql, const struct sql_value *values, sql_row_visitor *visit,
                  void *context, struct error *err)
{
    sqlite3_stmt *statement = sql_prepare(connection, sql, err);
    if (!statement) return false;

    int status = bind_values(statement, values) ? sqlite3_step(statement) : SQLITE_ERROR;
    while (status == SQLITE_ROW && visit(context, statement, err)) status = sqlite3_step(statement);
    if (status != SQLITE_ROW && status != SQLITE_DONE) sql_fail(connection, err);
    sqlite3_finalize(statement);
    return status == SQLITE_DONE;
}

/* Outgrown arrays stay in the arena: together they are smaller than the last. */
static bool grow(struct sql_items *list, struct error *err)
{
    list->capacity = MAX(2 * list->capacity, 16);
    char *items = arena_alloc(list->arena, list->capacity * list->item_size, err);
    if (items && list->count) memcpy(items, list->items, list->count * list->item_size);
    list->items = items;
    return items != NULL;
}

static bool take_item(void *context, sqlite3_stmt *row, struct error *err)
{
    struct sql_items *list = context;
    if (list->count == list->capacity && !grow(list, err)) return false;
    void *item = memset((char *)list->items + list->count++ * list->item_size, 0, list->item_size);
    return list->read(row, item, list->arena, err);
}

bool sql_read_items(sqlite3 *connection, const char *sql, const struct sql_value *values, struct sql_items *list,
                    struct error *err)
{
    return sql_each_row(connection, sql, values, take_item, list, err);
}

static bool take_integer(void *integer, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(int64_t *)integer = sqlite3_column_int64(row, 0);
    return true;
}

bool sql_read_integer(sqlite3 *connection, const char *sql, const struct sql_value *values, int64_t *integer,
                      struct error *err)
{
    return sql_each_row(connection, sql, values, take_integer, integer, err);
}

void sql_copy_text(sqlite3_stmt *row, int column, char *text, size_t capacity)
{
    const char *stored = (const char *)sqlite3_column_text(row, column);
    snprintf(text, capacity, "%s", stored ? stored : "");
}
