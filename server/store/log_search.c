/* The SQL that reads the query log. */
#include "store/log_search.h"

#include "store/log_table.h"

#define LAST_TIME_US INT64_C(253402300799999999) /* The end of the year 9999. */

/* The index of the column's text among `names`, or -1. */
static int read_name(sqlite3_stmt *row, int column, const char *const *names, int count)
{
    const char *text = (const char *)sqlite3_column_text(row, column);
    for (int i = 0; text && i < count; i++)
        if (strcmp(text, names[i]) == 0) return i;
    return -1;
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
    entry->peer = (const char *)sqlite3_column_text(row, column++);
    entry->client = (const char *)sqlite3_column_text(row, column++);
    entry->options = (const char *)sqlite3_column_text(row, column++);
    entry->code = (const char *)sqlite3_column_text(row, column++);
    entry->request = (const char *)sqlite3_column_text(row, column);
    entry->request_size = sqlite3_column_bytes(row, column);

    char *room = arena_alloc(arena, log_row_text_size(entry), err);
    if (room) log_row_move_texts(entry, room);
    return room != NULL;
}

struct log_search log_search_begin(const struct log_filter *filter, struct arena *arena)
{
    uint64_t highest = MIN(filter->id ? filter->id : INT64_MAX, filter->before ? filter->before - 1 : INT64_MAX);
    bool possible =
        !(filter->until_us && *filter->until_us < 0) && !(filter->since_us && *filter->since_us > LAST_TIME_US);
    return (struct log_search){
        .filter = filter,
        .lowest = (int64_t)MIN(filter->id, INT64_MAX),
        .highest = possible ? (int64_t)MIN(highest, INT64_MAX) : -1,
        .rows = {.read = read_row, .item_size = sizeof(struct log_row), .arena = arena},
    };
}

/* Both statements below take the same parameters:
 *
 *   1, 2  the lowest and highest id     6, 7  since and until, as text      11, 12  since and until, in microseconds
 *   3     the most rows                 8     the status                    13, 14  the bits of status and client
 *   4, 5  the set, and BLOCK_IDS        9, 10 client and not_client         15      min_ms */

/* Durations are compared as replies show them, rounded to the microsecond. */
#define SHOWN(column) "round(" column " * 1e3) / 1e3"

/* The highest id that may match: it skips the gaps between ids, and all spans in a row that cannot match. */
static const char find_top[] =
    "WITH RECURSIVE tops(top) AS ("
    " SELECT max(id) FROM queries WHERE id <= ?2"
    " UNION ALL SELECT (SELECT max(id) FROM queries WHERE id < first_id) FROM tops CROSS JOIN query_spans"
    " WHERE first_id = (SELECT max(first_id) FROM query_spans WHERE first_id <= top) AND last_id >= top AND top >= ?1"
    " AND (latest_us < ?11 OR earliest_us > ?12 OR statuses & ?13 != ?13 OR clients & ?14 != ?14"
    " OR sole_client = ?10 OR " SHOWN("slowest_ms") " < ?15))"
                                                    " SELECT min(coalesce(top, -1)) FROM tops";

/* A stored row's time, in microseconds since 1970. */
#define ROW_TIME_US "strftime('%s', substr(time, 1, 19)) * 1000000 + substr(time, 21, 6)"
#define SELECT_ROWS                                                                                                \
    "SELECT id, " ROW_TIME_US ", set_name, version, kind, mode, method, query_count, hit_count, status, queue_ms," \
    " upload_ms, compute_ms, download_ms, total_ms, peer, client, options, code, request"
#define MATCHES                                               \
    " AND time BETWEEN ?6 AND ?7 AND (?8 = 0 OR status = ?8)" \
    " AND (?15 = 0 OR " SHOWN("total_ms") " >= ?15)"          \
                                          " AND (?9 IS NULL OR client = ?9) AND (?10 IS NULL OR client IS NOT ?10)"

/* CROSS JOIN fixes the order of the loops. */
static const char select_any_set[] =
    SELECT_ROWS " FROM queries WHERE id BETWEEN ?1 AND ?2" MATCHES " ORDER BY id DESC LIMIT ?3";
static const char select_one_set[] =
    SELECT_ROWS " FROM query_blocks CROSS JOIN queries USING (set_name)"
                " WHERE query_blocks.set_name = ?4 AND block BETWEEN ?1 / ?5 AND ?2 / ?5"
                " AND id BETWEEN max(block * ?5, ?1) AND min((block + 1) * ?5 - 1, ?2)" MATCHES
                " ORDER BY block DESC, id DESC LIMIT ?3";

/* Lowers the highest id to the end of the set's newest block. */
static bool skip_other_sets(sqlite3 *reader, struct log_search *search, struct error *err)
{
    const char *sql = "SELECT min((coalesce(max(block), -1) + 1) * ?3 - 1, ?2) FROM query_blocks"
                      " WHERE set_name = ?1 AND block <= ?2 / ?3";
    return !search->filter->set || sql_read_integer(reader, sql,
                                                    SQL_VALUES(sql_text(search->filter->set),
                                                               sql_integer(search->highest), sql_integer(BLOCK_IDS)),
                                                    &search->highest, err);
}

static double thread_cpu_ms(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec * 1e-6;
}

bool log_search_step(sqlite3 *reader, void *context, struct error *err)
{
    struct log_search *search = context;
    const struct log_filter *filter = search->filter;
    double began_ms = thread_cpu_ms();
    if (!skip_other_sets(reader, search, err)) return false;

    struct time_text since_text = {0}, until_text = {0};
    int64_t since = filter->since_us ? MIN(MAX(*filter->since_us, 0), LAST_TIME_US) : 0;
    int64_t until = filter->until_us ? MIN(MAX(*filter->until_us, 0), LAST_TIME_US) : LAST_TIME_US;
    struct sql_value values[] = {
        sql_integer(search->lowest),
        sql_integer(search->highest),
        sql_integer(MIN(filter->limit - search->rows.count, INT64_MAX)),
        sql_text(filter->set),
        sql_integer(BLOCK_IDS),
        sql_text(log_format_time(&since_text, since)),
        sql_text(log_format_time(&until_text, until)),
        sql_integer(filter->status),
        sql_text(filter->client),
        sql_text(filter->not_client),
        sql_integer(since),
        sql_integer(until),
        sql_integer(filter->status ? log_status_bit(filter->status) : 0),
        sql_integer(filter->client ? log_client_bit(filter->client) : 0),
        sql_real(filter->min_ms),
    };
    int64_t top = -1;
    if (!sql_read_integer(reader, find_top, values, &top, err)) return false;
    int64_t bottom = MAX(search->lowest, top - SPAN_IDS + 1);
    values[0] = sql_integer(bottom);
    values[1] = sql_integer(top);
    search->highest = bottom - 1;
    bool ok = sql_read_items(reader, filter->set ? select_one_set : select_any_set, values, &search->rows, err);
    search->step_cpu_ms = thread_cpu_ms() - began_ms;
    return ok;
}
