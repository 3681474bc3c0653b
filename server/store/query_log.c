/* The log's way to the disk: requests copy their rows into one buffer while a thread writes out the other. */
#include "store/query_log.h"

#include "store/internal.h"
#include "store/log_table.h"

#include <stdalign.h>
#include <stdlib.h>

#define BUFFER_BYTES                                                                                \
    (32 * MIB) /* Half a second at 200,000 small rows a second. Only a stalled disk touches it all. \
                */
#define WAKING_BYTES MIB
#define FLUSH_INTERVAL_MS 200
#define TRANSACTION_ROWS 4096
#define ID_BLOCK 1000000000 /* Half of one lasts 40 minutes at that rate, should the disk refuse the next. */

/* Rows, each followed by its request. */
struct buffer {
    char *bytes;
    size_t size;
};

struct query_log {
    pthread_mutex_t lock;
    pthread_cond_t wake, settled;
    struct buffer filling;
    struct counter ids;
    uint64_t accepted, written, failed; /* Rows that entered a buffer, and what became of them. */
    uint64_t refused;                   /* Rows that did not. */
    bool urgent, closing;

    /* The thread's own. */
    pthread_t thread;
    struct buffer draining;
    struct log_table table;

    pthread_mutex_t reader_lock;
    sqlite3 *reader;
};

static size_t buffered_size(const struct log_row *row)
{
    return roundup(sizeof *row + row->request_size, alignof(struct log_row));
}

/* The caller holds the lock. */
static void wake_writer(struct query_log *log)
{
    if (!log->urgent) pthread_cond_signal(&log->wake);
    log->urgent = true;
}

static void buffer_add(struct buffer *buffer, const struct log_row *row, uint64_t id)
{
    struct log_row *copy = (struct log_row *)(buffer->bytes + buffer->size);
    *copy = *row;
    copy->id = id;
    if (row->request) copy->request = memcpy(copy + 1, row->request, row->request_size);
    buffer->size += buffered_size(row);
}

uint64_t query_log_append(struct query_log *log, const struct log_row *row)
{
    pthread_mutex_lock(&log->lock);
    uint64_t id = counter_take(&log->ids);
    if (id && log->filling.size + buffered_size(row) <= BUFFER_BYTES) {
        buffer_add(&log->filling, row, id);
        log->accepted++;
        if (log->filling.size >= WAKING_BYTES) wake_writer(log);
    } else {
        log->refused++;
    }
    pthread_mutex_unlock(&log->lock);
    return id;
}

/* Waits until rows are due and takes them. False if they are the last. */
static bool swap_buffers(struct query_log *log)
{
    struct timespec deadline = deadline_after(FLUSH_INTERVAL_MS);
    pthread_mutex_lock(&log->lock);
    if (!log->urgent) pthread_cond_clockwait(&log->wake, &log->lock, CLOCK_MONOTONIC, &deadline);
    struct buffer empty = {.bytes = log->draining.bytes};
    log->draining = log->filling;
    log->filling = empty;
    log->urgent = false;
    bool more = !log->closing;
    pthread_mutex_unlock(&log->lock);
    return more;
}

/* Writes or drops one transaction's worth of rows from `offset` on, and returns the offset after them. */
static size_t drain_some(struct query_log *log, size_t offset)
{
    const struct log_row *rows[TRANSACTION_ROWS];
    size_t count = 0;
    for (; count < COUNT_OF(rows) && offset < log->draining.size; offset += buffered_size(rows[count++]))
        rows[count] = (const struct log_row *)(log->draining.bytes + offset);

    struct error ignored;
    bool ok = log_table_write(&log->table, rows, count, &ignored);
    pthread_mutex_lock(&log->lock);
    *(ok ? &log->written : &log->failed) += count;
    pthread_cond_broadcast(&log->settled);
    pthread_mutex_unlock(&log->lock);
    return offset;
}

static void *run_writer(void *context)
{
    struct query_log *log = context;
    struct error ignored; /* The next round tries again. */
    for (bool more = true; more;) {
        more = swap_buffers(log);
        for (size_t offset = 0; offset < log->draining.size;) offset = drain_some(log, offset);
        if (log->table.overfull) log_table_write(&log->table, NULL, 0, &ignored);
        counter_refill(&log->ids, &ignored);
    }
    return NULL;
}

static bool start(struct query_log *log, struct error *err)
{
    /* Not blocks: those would be pinned, and all of their pages resident. */
    log->filling.bytes = malloc(BUFFER_BYTES);
    log->draining.bytes = malloc(BUFFER_BYTES);
    if (!log->filling.bytes || !log->draining.bytes)
        return fail(err, ERROR_HOST_MEMORY, "the host has no room for the query log's buffers");

    log->reader = database_open_reader(log->table.database, err);
    if (!log->reader || !counter_open(&log->ids, err) || !log_table_write(&log->table, NULL, 0, err)) return false;
    int status = pthread_create(&log->thread, NULL, run_writer, log);
    return status == 0 || fail(err, ERROR_HOST_MEMORY, "cannot start a thread: %s", strerror(status));
}

static void release(struct query_log *log)
{
    counter_close(&log->ids);
    sqlite3_close(log->reader);
    free(log->filling.bytes);
    free(log->draining.bytes);
    block_free(log);
}

struct query_log *query_log_open(struct store *store, uint64_t max_rows, struct error *err)
{
    struct query_log *log = block_new(sizeof *log, err);
    if (!log) return NULL;
    *log = (struct query_log){
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
        .settled = PTHREAD_COND_INITIALIZER,
        .ids = {.database = store->database, .name = "query_id", .block = ID_BLOCK},
        .table = {.database = store->database, .max_rows = max_rows},
        .reader_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    if (start(log, err)) return log;
    release(log);
    return NULL;
}

void query_log_close(struct query_log *log)
{
    if (!log) return;
    pthread_mutex_lock(&log->lock);
    log->closing = true;
    wake_writer(log);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->thread, NULL);
    release(log);
}

static void flush(struct query_log *log)
{
    pthread_mutex_lock(&log->lock);
    uint64_t accepted = log->accepted;
    if (log->filling.size) wake_writer(log);
    while (log->written + log->failed < accepted) pthread_cond_wait(&log->settled, &log->lock);
    pthread_mutex_unlock(&log->lock);
}

bool query_log_read(struct query_log *log, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err)
{
    flush(log);
    pthread_mutex_lock(&log->reader_lock);
    bool ok = log_table_read(log->reader, filter, arena, rows, count, err);
    pthread_mutex_unlock(&log->reader_lock);
    return ok;
}

void query_log_read_stats(struct query_log *log, struct log_stats *stats)
{
    pthread_mutex_lock(&log->lock);
    *stats = (struct log_stats){
        .written = log->written,
        .dropped = log->refused + log->failed,
        .pending = log->accepted - log->written - log->failed,
    };
    pthread_mutex_unlock(&log->lock);
}
