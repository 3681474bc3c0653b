/* The store's life: opening, versions, and the thread that does what no request should wait for. */
#include "store/internal.h"

#define VERSION_BLOCK 1000000 /* Writes to memory go on with half of one while the disk is full or locked. */
#define UPKEEP_INTERVAL_MS 500
#define SWEEP_TURN_MS 5

/* Deletes one piece or chunk of a write, or the write once it has none. */
static bool delete_piece(sqlite3 *writer, int64_t version, struct error *err)
{
    static const char *const deletions[] = {
        "DELETE FROM pieces WHERE rowid = (SELECT rowid FROM pieces WHERE version = ?)",
        "DELETE FROM chunks WHERE rowid = (SELECT rowid FROM chunks WHERE version = ?)",
        "DELETE FROM writes WHERE version = ?",
    };
    for (size_t i = 0; i < COUNT_OF(deletions); i++) {
        if (!sql_run(writer, deletions[i], SQL_VALUES(sql_integer(version)), err)) return false;
        if (sqlite3_changes(writer)) break;
    }
    return true;
}

struct sweep {
    struct store *store;
    bool finished;
};

static bool sweep_for_a_turn(sqlite3 *writer, void *context, struct error *err)
{
    struct sweep *sweep = context;
    double deadline_ms = now_ms() + SWEEP_TURN_MS;
    do {
        int64_t version = 0;
        if (!sql_read_integer(writer, "SELECT version FROM writes WHERE set_name IS NULL AND version != ? LIMIT 1",
                              SQL_VALUES(sql_integer(sweep->store->writing)), &version, err))
            return false;
        sweep->finished = version == 0;
        if (!sweep->finished && !delete_piece(writer, version, err)) return false;
    } while (!sweep->finished && now_ms() < deadline_ms);
    return true;
}

void store_sweep(struct store *store)
{
    struct sweep sweep = {.store = store};
    struct error ignored;
    bool ok = true;
    store->has_garbage = false;
    while (ok && !sweep.finished) ok = database_write(store->database, COMMIT_LAZY, sweep_for_a_turn, &sweep, &ignored);
    if (!ok) store->has_garbage = true;
}

/* False once the store is closing. */
static bool rest(struct store *store)
{
    struct timespec deadline = deadline_after(UPKEEP_INTERVAL_MS);
    pthread_mutex_lock(&store->lock);
    if (!store->closing) pthread_cond_timedwait(&store->closed, &store->lock, &deadline);
    bool open = !store->closing;
    pthread_mutex_unlock(&store->lock);
    return open;
}

static void *run_upkeep(void *context)
{
    struct store *store = context;
    while (rest(store)) {
        if (store->has_garbage) store_sweep(store);
        /* A write of a set should have the disk to itself. It ends with a sync, and checkpoints if it is long. */
        if (!store->writing) database_checkpoint(store->database, 0);
    }
    return NULL;
}

static bool start(struct store *store, const char *path, const struct notice_sink *notices, struct error *err)
{
    store->database = database_open(path, notices, err);
    if (!store->database) return false;
    store->versions = (struct counter){.database = store->database, .name = "version", .block = VERSION_BLOCK};
    if (!counter_open(&store->versions, err)) return false;

    int status = pthread_create(&store->upkeep, NULL, run_upkeep, store);
    return status == 0 || fail(err, ERROR_HOST_MEMORY, "cannot start a thread: %s", strerror(status));
}

static void release(struct store *store)
{
    counter_close(&store->versions);
    database_close(store->database);
    pthread_cond_destroy(&store->closed);
    block_free(store);
}

struct store *store_open(const char *path, const struct notice_sink *notices, struct error *err)
{
    struct store *store = block_new(sizeof *store, err);
    if (!store) return NULL;
    *store = (struct store){.has_file = path, .has_garbage = true /* A crash may have left some. */};
    pthread_mutex_init(&store->lock, NULL);
    monotonic_cond_init(&store->closed);

    struct error cause;
    if (start(store, path, notices, &cause)) return store;
    error_set(err, cause.code, "cannot open the database %s: %s", path ? path : "in memory", cause.detail);
    release(store);
    return NULL;
}

void store_close(struct store *store)
{
    if (!store) return;
    pthread_mutex_lock(&store->lock);
    store->closing = true;
    pthread_cond_signal(&store->closed);
    pthread_mutex_unlock(&store->lock);
    pthread_join(store->upkeep, NULL);
    if (store->has_garbage) store_sweep(store);
    release(store);
}

bool store_has_file(const struct store *store)
{
    return store->has_file;
}

bool store_check_writable(struct store *store, struct error *err)
{
    return database_await_lock(store->database, 0, err);
}

bool store_check_file(struct store *store, struct error *err)
{
    return database_check_file(store->database, err);
}

bool store_next_version(struct store *store, uint64_t *version, struct error *err)
{
    struct error cause = {0};
    counter_refill(&store->versions, &cause); /* A failure matters only once the block has run out. */
    *version = counter_take(&store->versions);
    if (*version == 0) *err = cause;
    return *version != 0;
}
