/* The SQL of the query log. */
#include "store/log_table.h"

#include <stdio.h>

#define MOST_EXPIRED 16384   /* In one transaction. */
#define STORED_ROW_BYTES 256 /* At most, without its request. */

#define BLOCK_IDS 128 /* Of the table query_blocks, and so part of the format. */

#define COLUMNS 17
#define ROW_PARAMETERS "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define ROWS_PER_INSERT 32 /* Starting and ending a statement costs as much as a row does. */

/* RFC 3339 text, such as 2000-01-31T23:59:59.000001Z. */
struct time_text {
    time_t second;
    char text[sizeof "YYYY-MM-DDThh:mm:ss.uuuuuuZ"];
};

/* Leaves the date as it is within one second, since strftime is slow. */
static const char *format_time(struct time_text *time, int64_t time_us)
{
    const size_t fraction = strlen("YYYY-MM-DDThh:mm:ss");
    time_t second = time_us / 1000000;
    if (!time->text[0] || second != time->second) {
        struct tm parts;
        strftime(time->text, sizeof time->text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&second, &parts));
        time->second = second;
    }
    snprintf(time->text + fraction, sizeof time->text - fraction, ".%06uZ", (unsigned)((uint64_t)time_us % 1000000));
    return time->text;
}

static void list_values(const struct log_row *row, int64_t serial, struct time_text *time, struct sql_value *values)
{
    const struct sql_value list[COLUMNS] = {
        sql_integer(row->id),
        sql_text(format_time(time, row->time_us)),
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
        sql_integer(serial),
    };
    memcpy(values, list, sizeof list);
}

/* OR FAIL spares SQLite a journal for each statement; a failure rolls back the whole transaction anyway. */
static sqlite3_stmt *prepare_insert(sqlite3 *writer, size_t row_count, struct error *err)
{
    char sql[64 + ROWS_PER_INSERT * sizeof ROW_PARAMETERS];
    char *end = stpcpy(sql, "INSERT OR FAIL INTO queries VALUES " ROW_PARAMETERS);
    for (size_t i = 1; i < row_count; i++) end = stpcpy(end, "," ROW_PARAMETERS);
    return sql_prepare(writer, sql, err);
}

/* `count` is a multiple of `group`, the number of rows in one statement. */
static bool insert_groups(sqlite3 *writer, const struct log_row *const *rows, size_t count, size_t group,
                          int64_t *serial, struct error *err)
{
    if (count == 0) return true;
    struct sql_value values[ROWS_PER_INSERT * COLUMNS];
    struct time_text times[ROWS_PER_INSERT] = {0};
    sqlite3_stmt *insert = prepare_insert(writer, group, err);
    bool ok = insert != NULL;
    for (size_t first = 0; ok && first < count; first += group) {
        for (size_t i = 0; i < group; i++) list_values(rows[first + i], ++*serial, &times[i], &values[i * COLUMNS]);
        ok = sql_rerun(insert, values, err);
    }
    sqlite3_finalize(insert);
    return ok;
}

static bool in_one_block(const struct log_row *a, const struct log_row *b)
{
    return a->id / BLOCK_IDS == b->id / BLOCK_IDS && strcmp(a->set, b->set) == 0;
}

static bool insert_blocks(sqlite3 *writer, const struct log_row *const *rows, size_t count, struct error *err)
{
    sqlite3_stmt *insert = sql_prepare(writer, "INSERT OR IGNORE INTO query_blocks VALUES (?, ?)", err);
    bool ok = insert != NULL;
    for (size_t i = 0; ok && i < count; i++)
        if (i == 0 || !in_one_block(rows[i - 1], rows[i]))
            ok = sql_rerun(insert, SQL_VALUES(sql_text(rows[i]->set), sql_integer(rows[i]->id / BLOCK_IDS)), err);
    sqlite3_finalize(insert);
    return ok;
}

struct batch {
    struct log_table *table;
    const struct log_row *const *rows;
    size_t count;
    int64_t serial; /* Of the table's newest row. */
};

static bool insert_rows(sqlite3 *writer, struct batch *batch, struct error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++) size += STORED_ROW_BYTES + batch->rows[i]->request_size;
    size_t rest = batch->count % ROWS_PER_INSERT, grouped = batch->count - rest;
    return database_check_room(batch->table->database, size, err) &&
           insert_groups(writer, batch->rows, grouped, ROWS_PER_INSERT, &batch->serial, err) &&
           insert_groups(writer, batch->rows + grouped, rest, 1, &batch->serial, err) &&
           insert_blocks(writer, batch->rows, batch->count, err);
}

static bool expire_rows(sqlite3 *writer, struct log_table *table, int64_t newest, struct error *err)
{
    int64_t oldest = newest + 1;
    if (!sql_read_integer(writer, "SELECT serial FROM queries ORDER BY id LIMIT 1", NULL, &oldest, err)) return false;
    uint64_t count = newest + 1 - oldest, excess = count - MIN(count, table->max_rows);
    table->overfull = excess > MOST_EXPIRED;
    if (excess == 0) return true;

    /* The serials are checked because a user may have deleted rows. */
    const char *find_last =
        "SELECT max(id) FROM (SELECT id, serial FROM queries ORDER BY id LIMIT ?1) WHERE serial < ?2 + ?1";
    int64_t last = 0;
    return sql_read_integer(writer, find_last, SQL_VALUES(sql_integer(MIN(excess, MOST_EXPIRED)), sql_integer(oldest)),
                            &last, err) &&
           sql_run(writer, "DELETE FROM queries WHERE id <= ?", SQL_VALUES(sql_integer(last)), err) &&
           sql_run(writer, "DELETE FROM query_blocks WHERE block < ?", SQL_VALUES(sql_integer((last + 1) / BLOCK_IDS)),
                   err);
}

static bool write_batch(sqlite3 *writer, void *context, struct error *err)
{
    struct batch *batch = context;
    return sql_read_integer(writer, "SELECT serial FROM queries ORDER BY id DESC LIMIT 1", NULL, &batch->serial, err) &&
           (batch->count == 0 || insert_rows(writer, batch, err)) &&
           expire_rows(writer, batch->table, batch->serial, err);
}

bool log_table_write(struct log_table *table, const struct log_row *const *rows, size_t count, struct error *err)
{
    struct batch batch = {.table = table, .rows = rows, .count = count};
    return database_write(table->database, COMMIT_LAZY, write_batch, &batch, err);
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
    entry->kind = read_name(row, column++, kind_names, NUM_KINDS) == KIND_POINTS ? KIND_POINTS : KIND_RAYS;
    entry->mode = read_name(row, column++, mode_names, NUM_MODES);
    entry->method = read_name(row, column++, method_names, NUM_METHODS);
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

#define SELECT_ROWS                                                                                                  \
    "SELECT id, strftime('%s', substr(time, 1, 19)) * 1000000 + substr(time, 21, 6), set_name, version, kind, mode," \
    " method, query_count, hit_count, status, queue_ms, upload_ms, compute_ms, download_ms, total_ms, request"

/* ?1 and ?2 bound the id, ?3 is the limit, ?4 the set, and ?5 BLOCK_IDS. CROSS JOIN fixes the order of the loops. */
static const char select_any_set[] = SELECT_ROWS " FROM queries WHERE id BETWEEN ?1 AND ?2 ORDER BY id DESC LIMIT ?3";
static const char select_one_set[] =
    SELECT_ROWS " FROM query_blocks CROSS JOIN queries USING (set_name)"
                " WHERE query_blocks.set_name = ?4 AND block BETWEEN ?1 / ?5 AND ?2 / ?5"
                " AND id BETWEEN max(block * ?5, ?1) AND min((block + 1) * ?5 - 1, ?2)"
                " ORDER BY block DESC, id DESC LIMIT ?3";

bool log_table_read(sqlite3 *reader, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err)
{
    uint64_t highest = MIN(filter->id ? filter->id : INT64_MAX, filter->before ? filter->before - 1 : INT64_MAX);
    const struct sql_value values[] = {
        sql_integer(MIN(filter->id, INT64_MAX)),
        sql_integer(MIN(highest, INT64_MAX)),
        sql_integer(MIN(filter->limit, INT64_MAX)),
        sql_text(filter->set),
        sql_integer(BLOCK_IDS),
    };
    const char *sql = filter->set ? select_one_set : select_any_set;
    *rows = sql_read_items(reader, sql, values, read_row, sizeof **rows, arena, count, err);
    return *rows != NULL;
}
