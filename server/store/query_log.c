/* The log's way to the disk: requests copy their rows into one buffer while a thread writes out the other. */
#include "store/query_log.h"

#include "store/internal.h"
#include "store/log_search.h"
#include "store/log_table.h"

#include <stdalign.h>
#include <stdlib.h>
#include <unistd.h>

/* Half a second at 200,000 small rows a second. Only a stalled disk touches it all. */
#define BUFFER_BYTES (32 * MIB)
#define WAKING_BYTES MIB
#define FLUSH_INTERVAL_MS 200
#define TRANSACTION_ROWS 4096
#define ID_BLOCK 1000000000 /* Half of one lasts 40 minutes at that rate, should the disk refuse the next. */

/* A search that has run this long rests that many times as long as it works, while queries come. */
#define QUICK_SEARCH_MS 50
#define SEARCH_REST 9

/* Rows, each followed by its texts. */
struct row_buffer {
    char *bytes;
    size_t size;
};

struct query_log {
    pthread_mutex_t lock;
    pthread_cond_t wake, settled;
    struct row_buffer filling;
    struct counter ids;
    uint64_t accepted, written, failed; /* Rows that entered a buffer, and what became of them. */
    uint64_t refused;                   /* Rows that did not. */
    bool urgent;
    double locked_since_ms; /* By another program. 0: it is not. */
    uint64_t lockouts;      /* Attempts to write that met such a lock. */
    double closing_ms;      /* 0: the log is not closing. */

    /* The thread's own. */
    pthread_t thread;
    struct row_buffer draining;
    struct log_table table;
};

static size_t buffered_size(const struct log_row *row)
{
    return roundup(sizeof *row + log_row_text_size(row), alignof(struct log_row));
}

/* The caller holds the lock. */
static void wake_writer(struct query_log *log)
{
    if (!log->urgent) pthread_cond_signal(&log->wake);
    log->urgent = true;
}

static void buffer_add(struct row_buffer *buffer, const struct log_row *row, uint64_t id)
{
    struct log_row *copy = (struct log_row *)(buffer->bytes + buffer->size);
    *copy = *row;
    copy->id = id;
    log_row_move_texts(copy, (char *)(copy + 1));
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
    if (!log->urgent) pthread_cond_timedwait(&log->wake, &log->lock, &deadline);
    struct row_buffer empty = {.bytes = log->draining.bytes};
    log->draining = log->filling;
    log->filling = empty;
    log->urgent = false;
    bool more = !log->closing_ms;
    pthread_mutex_unlock(&log->lock);
    return more;
}

/* Counts the rows as written or dropped, unless they are to wait for another program's lock. */
static bool settle(struct query_log *log, size_t count, enum error_code outcome)
{
    pthread_mutex_lock(&log->lock);
    bool waits = outcome == ERROR_BUSY && !(log->closing_ms && now_ms() > log->closing_ms + LOCK_PATIENCE_MS);
    if (!waits) *(outcome == ERROR_NONE ? &log->written : &log->failed) += count;
    if (!waits || !log->locked_since_ms) log->locked_since_ms = waits ? now_ms() : 0;
    log->lockouts += waits;
    pthread_cond_broadcast(&log->settled);
    pthread_mutex_unlock(&log->lock);
    return !waits;
}

/* Writes or drops one transaction's worth of rows from `offset` on, and returns the offset after them. */
static size_t drain_some(struct query_log *log, size_t offset)
{
    const struct log_row *rows[TRANSACTION_ROWS];
    size_t count = 0;
    for (; count < COUNT_OF(rows) && offset < log->draining.size; offset += buffered_size(rows[count++]))
        rows[count] = (const struct log_row *)(log->draining.bytes + offset);

    struct error err;
    while (!settle(log, count, log_table_write(&log->table, rows, count, &err) ? ERROR_NONE : err.code)) continue;
    return offset;
}

static void *run_log_writer(void *context)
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

    if (!counter_open(&log->ids, err) || !log_table_write(&log->table, NULL, 0, err)) return false;
    int status = pthread_create(&log->thread, NULL, run_log_writer, log);
    return status == 0 || fail(err, ERROR_HOST_MEMORY, "cannot start a thread: %s", strerror(status));
}

static void release(struct query_log *log)
{
    counter_close(&log->ids);
    free(log->filling.bytes);
    free(log->draining.bytes);
    block_free(log);
}

struct query_log *query_log_open(struct store *store, uint64_t max_rows, struct error *err)
{
    struct query_log *log = block_new(sizeof *log, err);
    if (!log) return NULL;
    *log = (struct query_log){
        .lock = BRIEF_LOCK,
        .settled = PTHREAD_COND_INITIALIZER,
        .ids = {.database = store->database, .name = "query_id", .block = ID_BLOCK},
        .table = {.database = store->database, .max_rows = max_rows},
    };
    monotonic_cond_init(&log->wake);
    if (start(log, err)) return log;
    release(log);
    return NULL;
}

void query_log_close(struct query_log *log)
{
    if (!log) return;
    pthread_mutex_lock(&log->lock);
    log->closing_ms = now_ms();
    wake_writer(log);
    pthread_mutex_unlock(&log->lock);
    pthread_join(log->thread, NULL);
    release(log);
}

/* With the log's lock held. The first attempt to fail after `lockouts` may be older than the caller, and stale. */
static bool is_locked_for_long(const struct query_log *log, uint64_t lockouts)
{
    return log->lockouts > lockouts + 1 && log->locked_since_ms && now_ms() > log->locked_since_ms + LOCK_PATIENCE_MS;
}

static bool flush(struct query_log *log, struct error *err)
{
    pthread_mutex_lock(&log->lock);
    uint64_t accepted = log->accepted, lockouts = log->lockouts;
    if (log->filling.size) wake_writer(log);
    while (log->written + log->failed < accepted && !is_locked_for_long(log, lockouts))
        pthread_cond_wait(&log->settled, &log->lock);
    uint64_t waiting = accepted - MIN(accepted, log->written + log->failed);
    pthread_mutex_unlock(&log->lock);
    return !waiting ||
           fail(err, ERROR_BUSY,
                "another program has locked the database, and %ju rows of the log wait for it; end its transaction, "
                "and try again",
                (uintmax_t)waiting);
}

bool query_log_read(struct query_log *log, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err)
{
    struct log_search search = log_search_begin(filter, arena);
    if (!flush(log, err)) return false;
    for (double began_ms = now_ms();;) {
        uint64_t last_id = log->ids.last;
        double step_ms = now_ms();
        if (!database_read(log->table.database, log_search_step, &search, err)) return false;
        if (log_search_is_over(&search)) break;
        if (filter->abandoned && filter->abandoned(filter->context))
            return fail(err, ERROR_ABANDONED, "the search of the log was given up");
        if (log->ids.last != last_id && step_ms > began_ms + QUICK_SEARCH_MS)
            usleep((useconds_t)(search.step_cpu_ms * SEARCH_REST * 1e3));
    }
    *rows = search.rows.items;
    *count = search.rows.count;
    return true;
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
