/* Adds and expires the rows of the query log, and the two tables that speed up its searches. */
#include "store/log_table.h"

#include <stdio.h>

#define MOST_EXPIRED 16384   /* In one transaction. */
#define STORED_ROW_BYTES 256 /* At most, without its texts. */

#define COLUMNS 21
#define ROW_PARAMETERS "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
#define ROWS_PER_INSERT 32 /* Starting and ending a statement costs as much as a row does. */

#define MASK_BITS 61 /* A prime, so that the usual statuses have a bit each. */

uint64_t log_status_bit(unsigned status)
{
    return UINT64_C(1) << status % MASK_BITS;
}

uint64_t log_client_bit(const char *client)
{
    uint32_t hash = 2166136261; /* FNV-1a */
    for (; *client; client++) hash = (hash ^ (unsigned char)*client) * 16777619;
    return UINT64_C(1) << hash % MASK_BITS;
}

#define ROW_TEXTS(row)                                              \
    {                                                               \
        &(row)->peer, &(row)->client, &(row)->options, &(row)->code \
    }

size_t log_row_text_size(const struct log_row *row)
{
    const char *const *texts[] = ROW_TEXTS(row);
    size_t size = row->request_size;
    for (size_t i = 0; i < COUNT_OF(texts); i++) size += *texts[i] ? strlen(*texts[i]) + 1 : 0;
    return size;
}

void log_row_move_texts(struct log_row *row, char *room)
{
    const char **texts[] = ROW_TEXTS(row);
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        const char *text = *texts[i];
        if (!text) continue;
        *texts[i] = room;
        room = stpcpy(room, text) + 1;
    }
    if (row->request) row->request = memcpy(room, row->request, row->request_size);
}

/* Leaves the date as it is within one second, since strftime is slow. */
const char *log_format_time(struct time_text *time, int64_t time_us)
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
        sql_text(log_format_time(time, row->time_us)),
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
        sql_text(row->peer),
        sql_text(row->client),
        sql_text(row->options),
        sql_text(row->code),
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

/* A row of the table query_spans. */
struct log_span {
    uint64_t first_id, last_id;
    int64_t earliest_us, latest_us;
    double slowest_ms;
    uint64_t statuses, clients;
    const char *sole_client;
};

static void widen_span(struct log_span *span, const struct log_row *row)
{
    span->last_id = row->id;
    span->earliest_us = MIN(span->earliest_us, row->time_us);
    span->latest_us = MAX(span->latest_us, row->time_us);
    span->slowest_ms = MAX(span->slowest_ms, row->timing.total);
    span->statuses |= log_status_bit(row->status);
    if (row->client) span->clients |= log_client_bit(row->client);
    if (span->sole_client && (!row->client || strcmp(row->client, span->sole_client) != 0)) span->sole_client = NULL;
}

/* Joins the span to the newest one, if it follows on from that and the two are short. */
static bool insert_span(sqlite3 *writer, const struct log_span *span, struct error *err)
{
    const struct sql_value values[] = {
        sql_integer(span->first_id),  sql_integer(span->last_id),  sql_integer(span->earliest_us),
        sql_integer(span->latest_us), sql_real(span->slowest_ms),  sql_integer(span->statuses),
        sql_integer(span->clients),   sql_text(span->sole_client), sql_integer(SPAN_IDS),
    };
    const char *join = "UPDATE query_spans SET last_id = ?2, earliest_us = min(earliest_us, ?3),"
                       " latest_us = max(latest_us, ?4), slowest_ms = max(slowest_ms, ?5), statuses = statuses | ?6,"
                       " clients = clients | ?7, sole_client = CASE sole_client WHEN ?8 THEN ?8 END"
                       " WHERE first_id > ?2 - ?9 AND last_id = ?1 - 1";
    return sql_run(writer, join, values, err) &&
           (sqlite3_changes(writer) ||
            sql_run(writer, "REPLACE INTO query_spans VALUES (?, ?, ?, ?, ?, ?, ?, ?)", values, err));
}

/* Ids that a batch skips belong to dropped rows, so its span may include them. */
static bool summarise_rows(sqlite3 *writer, const struct log_row *const *rows, size_t count, struct error *err)
{
    struct log_span span = {.first_id = rows[0]->id, .earliest_us = INT64_MAX, .sole_client = rows[0]->client};
    for (size_t i = 0; i < count; i++) widen_span(&span, rows[i]);
    return insert_span(writer, &span, err);
}

struct log_batch {
    struct log_table *table;
    const struct log_row *const *rows;
    size_t count;
    int64_t serial; /* Of the table's newest row. */
};

static bool insert_rows(sqlite3 *writer, struct log_batch *batch, struct error *err)
{
    size_t size = 0;
    for (size_t i = 0; i < batch->count; i++) size += STORED_ROW_BYTES + log_row_text_size(batch->rows[i]);
    size_t rest = batch->count % ROWS_PER_INSERT, grouped = batch->count - rest;
    return database_check_room(batch->table->database, size, err) &&
           insert_groups(writer, batch->rows, grouped, ROWS_PER_INSERT, &batch->serial, err) &&
           insert_groups(writer, batch->rows + grouped, rest, 1, &batch->serial, err) &&
           insert_blocks(writer, batch->rows, batch->count, err) &&
           summarise_rows(writer, batch->rows, batch->count, err);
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
           sql_run(writer, "DELETE FROM query_spans WHERE first_id <= ?1 AND last_id <= ?1",
                   SQL_VALUES(sql_integer(last)), err) &&
           sql_run(writer, "DELETE FROM query_blocks WHERE block < ?", SQL_VALUES(sql_integer((last + 1) / BLOCK_IDS)),
                   err);
}

static bool write_batch(sqlite3 *writer, void *context, struct error *err)
{
    struct log_batch *batch = context;
    return sql_read_integer(writer, "SELECT serial FROM queries ORDER BY id DESC LIMIT 1", NULL, &batch->serial, err) &&
           (batch->count == 0 || insert_rows(writer, batch, err)) &&
           expire_rows(writer, batch->table, batch->serial, err);
}

bool log_table_write(struct log_table *table, const struct log_row *const *rows, size_t count, struct error *err)
{
    struct log_batch batch = {.table = table, .rows = rows, .count = count};
    return database_write(table->database, COMMIT_LAZY, write_batch, &batch, err);
}
