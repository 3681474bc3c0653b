/* The SQL of the query log. */
#include "store/log_table.h"

#include <stdio.h>

#define MOST_EXPIRED 16384   /* In one transaction. */
#define STORED_ROW_BYTES 256 /* At most, with its index entry and without its request. */

#define WHOLE_SECONDS_LENGTH (sizeof "1970-01-01T00:00:00" - 1)

/* RFC 3339 text. It keeps the date from row to row, since strftime costs as much as the rest of an insert. */
struct clock_text {
    time_t second;
    char text[sizeof "1970-01-01T00:00:00.000000Z"];
};

static const char *format_time(struct clock_text *clock, int64_t time_us)
{
    time_t second = time_us / 1000000;
    if (second != clock->second) {
        struct tm parts;
        strftime(clock->text, sizeof clock->text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&second, &parts));
        clock->second = second;
    }
    snprintf(clock->text + WHOLE_SECONDS_LENGTH, sizeof clock->text - WHOLE_SECONDS_LENGTH, ".%06uZ",
             (unsigned)((uint64_t)time_us % 1000000));
    return clock->text;
}

static bool insert_row(sqlite3_stmt *insert, const struct log_row *row, struct clock_text *clock, struct error *err)
{
    const struct sql_value values[] = {
        sql_integer(row->id),
        sql_text(format_time(clock, row->time_us)),
        sql_text(row->set),
        row->version ? sql_integer(row->version) : sql_text(NULL),
        sql_text(kind_names[row->kind]),
        sql_text(row->mode < 0 ? NULL : mode_names[row->mode]),
        sql_text(row->method < 0 ? NULL : method_names[row->method]),
        sql_integer(row->query_count),
        sql_integer(row->hit_count),
        sql_integer(row->status),
        sql_real(row->timing.queue),
        sql_real(row->timing.upload),
        sql_real(row->timing.compute),
        sql_real(row->timing.download),
        sql_real(row->timing.total),
        sql_sized_text(row->request, row->request_size),
    };
    return sql_rerun(insert, values, err);
}

struct batch {
    struct log_table table; /* As it will be if the batch commits. */
    const struct log_row *const *rows;
    size_t count;
};

static bool insert_rows(sqlite3 *writer, struct batch *batch, struct error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++) size += STORED_ROW_BYTES + batch->rows[i]->request_size;
    if (!database_check_room(batch->table.database, size, err)) return false;

    /* OR FAIL spares SQLite a journal for each statement; a failure rolls back the whole batch anyway. */
    sqlite3_stmt *insert =
        sql_prepare(writer, "INSERT OR FAIL INTO queries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", err);
    struct clock_text clock = {.second = -1};
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < batch->count; i++) ok = insert_row(insert, batch->rows[i], &clock, err);
    sqlite3_finalize(insert);
    batch->table.row_count += batch->count;
    return ok;
}

static bool recount_if_stale(sqlite3 *writer, struct log_table *table, struct error *err)
{
    int64_t data_version = 0, count = 0;
    if (!sql_read_integer(writer, "PRAGMA data_version", NULL, &data_version, err)) return false;
    if (data_version == table->counted_at) return true;
    if (!sql_read_integer(writer, "SELECT count(*) FROM queries", NULL, &count, err)) return false;
    table->row_count = count;
    table->counted_at = data_version;
    return true;
}

static bool expire_rows(sqlite3 *writer, struct log_table *table, struct error *err)
{
    if (table->row_count <= table->max_rows) return true;
    uint64_t count = MIN(table->row_count - table->max_rows, MOST_EXPIRED);
    table->row_count -= count;
    return sql_run(writer, "DELETE FROM queries WHERE id <= (SELECT id FROM queries ORDER BY id LIMIT 1 OFFSET ?)",
                   SQL_VALUES(sql_integer(count - 1)), err);
}

static bool write_batch(sqlite3 *writer, void *context, struct error *err)
{
    struct batch *batch = context;
    return recount_if_stale(writer, &batch->table, err) && (batch->count == 0 || insert_rows(writer, batch, err)) &&
           expire_rows(writer, &batch->table, err);
}

bool log_table_write(struct log_table *table, const struct log_row *const *rows, size_t count, struct error *err)
{
    struct batch batch = {*table, rows, count};
    if (!database_write(table->database, COMMIT_LAZY, write_batch, &batch, err)) return false;
    *table = batch.table;
    return true;
}

/* The index of the column's text among `names`, or -1. */
static int read_name(sqlite3_stmt *row, int column, const char *const *names, int count)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    for (int i = 0; text && i < count; i++)
        if (strcmp(text, names[i]) == 0) return i;
    return -1;
}

static bool read_request(sqlite3_stmt *row, int column, struct log_row *entry, struct arena *arena, struct error *err)
{
    if (sqlite3_column_type(row, column) == SQLITE_NULL) return true;
    entry->request_size = sqlite3_column_bytes(row, column);
    char *request = arena_alloc(arena, entry->request_size + 1, err);
    if (request) sql_copy_text(row, column, request, entry->request_size + 1);
    entry->request = request;
    return request != NULL;
}

static bool read_row(sqlite3_stmt *row, void *item, struct arena *arena, struct error *err)
{
    struct log_row *entry = item;
    int column = 0;
    entry->id = sqlite3_column_int64(row, column++);
    entry->time_us = sqlite3_column_int64(row, column++);
    sql_copy_text(row, column++, entry->set, sizeof entry->set);
    entry->version = sqlite3_column_int64(row, column++);
    entry->kind = read_name(row, column++, kind_names, KIND_COUNT) == KIND_POINTS ? KIND_POINTS : KIND_RAYS;
    entry->mode = read_name(row, column++, mode_names, QUERY_MODE_COUNT);
    entry->method = read_name(row, column++, method_names, METHOD_COUNT);
    entry->query_count = sqlite3_column_int64(row, column++);
    entry->hit_count = sqlite3_column_int64(row, column++);
    entry->status = sqlite3_column_int(row, column++);
    entry->timing.queue = sqlite3_column_double(row, column++);
    entry->timing.upload = sqlite3_column_double(row, column++);
    entry->timing.compute = sqlite3_column_double(row, column++);
    entry->timing.download = sqlite3_column_double(row, column++);
    entry->timing.total = sqlite3_column_double(row, column++);
    return read_request(row, column, entry, arena, err);
}

#define SELECT_ROWS(condition)                                                                                       \
    "SELECT id, strftime('%s', substr(time, 1, 19)) * 1000000 + substr(time, 21, 6), set_name, version, kind, mode," \
    " method, query_count, hit_count, status, queue_ms, upload_ms, compute_ms, download_ms, total_ms, request"       \
    " FROM queries WHERE id BETWEEN ?1 AND ?2 " condition " ORDER BY id DESC LIMIT ?3"

bool log_table_read(sqlite3 *reader, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err)
{
    uint64_t highest = MIN(filter->id ? filter->id : INT64_MAX, filter->before ? filter->before - 1 : INT64_MAX);
    const struct sql_value values[] = {
        sql_integer(MIN(filter->id, INT64_MAX)),
        sql_integer(MIN(highest, INT64_MAX)),
        sql_integer(MIN(filter->limit, INT64_MAX)),
        sql_text(filter->set),
    };
    const char *sql = filter->set ? SELECT_ROWS("AND set_name = ?4") : SELECT_ROWS("");
    *rows = sql_read_items(reader, sql, values, read_row, sizeof **rows, arena, count, err);
    return *rows != NULL;
}
