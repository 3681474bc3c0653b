/* Connections, the turns that threads take on them, and checkpoints. */
#include "store/database.h"

#include "store/database_file.h"
#include "store/format.h"
#include "store/store.h"
#include "store/vfs.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PAGE_BYTES (16 * KIB) /* Of a new file. Larger pages speed up bulk writes and weigh on small ones. */
#define SPARE_BYTES ((int64_t)MIB)
#define MOMENT_MS 20 /* What a write waits for another program's lock. Its caller decides whether to try again. */

/* A connection with a ticket lock: with a plain mutex, a thread in a loop can keep the others out. */
struct shared_connection {
    pthread_mutex_t lock;
    pthread_cond_t turn_ended;
    uint64_t next_ticket, serving;
    sqlite3 *handle;
};

struct database {
    struct database_file file;
    bool in_memory; /* Then it has no file, and no connection but the writer. */
    int64_t page_size;
    struct shared_connection writer, reader;
    sqlite3 *checkpointer;   /* Used in the writer's turn. */
    atomic_size_t wal_bytes; /* 0 once all of it is in the file. Changes only in the writer's turn. */
};

static sqlite3 *take_turn(struct shared_connection *connection)
{
    pthread_mutex_lock(&connection->lock);
    uint64_t ticket = connection->next_ticket++;
    while (connection->serving != ticket) pthread_cond_wait(&connection->turn_ended, &connection->lock);
    pthread_mutex_unlock(&connection->lock);
    return connection->handle;
}

static void end_turn(struct shared_connection *connection)
{
    pthread_mutex_lock(&connection->lock);
    connection->serving++;
    pthread_cond_broadcast(&connection->turn_ended);
    pthread_mutex_unlock(&connection->lock);
}

/* The caller closes the connection, even after a failure. */
static bool connect_to(const char *path, sqlite3 **connection, struct error *err)
{
    if (sqlite3_open_v2(path, connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, vfs_name()) != SQLITE_OK)
        return sql_fail(*connection, err);
    sqlite3_busy_timeout(*connection, LOCK_PATIENCE_MS);
    return true;
}

/* Takes the place of SQLite's own hook, which would checkpoint inside a commit. */
static int note_wal_size(void *context, sqlite3 *connection, const char *schema, int pages)
{
    (void)connection, (void)schema;
    struct database *database = context;
    database->wal_bytes = (size_t)(pages * database->page_size);
    return SQLITE_OK;
}

/* A new file gets its marks before it turns to WAL mode, which puts them where format_check_header looks. */
static bool open_writer(struct database *database, const struct notice_sink *notices, struct error *err)
{
    char before[64], after[160];
    snprintf(before, sizeof before, "PRAGMA page_size = %zu", PAGE_BYTES);
    snprintf(after, sizeof after,
             "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = %zu;"
             "PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192",
             WAL_LIMIT);

    if (!connect_to(database->file.paths[MAIN_FILE], &database->writer.handle, err)) return false;
    sqlite3 *writer = database->writer.handle;
    if (!sql_script(writer, before, err) || !format_migrate(writer, notices, err) || !sql_script(writer, after, err))
        return false;
    sqlite3_wal_hook(writer, note_wal_size, database);
    sqlite3_busy_timeout(writer, MOMENT_MS);
    return sql_read_integer(writer, "PRAGMA page_size", NULL, &database->page_size, err);
}

/* A connection opens the WAL at its first read. Later the path might lead to another. */
static bool open_beside_writer(struct database *database, sqlite3 **connection, struct error *err)
{
    return connect_to(database->file.paths[MAIN_FILE], connection, err) &&
           sql_script(*connection, "SELECT count(*) FROM counters", err);
}

static bool open_file(struct database *database, const char *path, const struct notice_sink *notices, struct error *err)
{
    return database_file_lock(&database->file, path, err) && open_writer(database, notices, err) &&
           open_beside_writer(database, &database->reader.handle, err) &&
           open_beside_writer(database, &database->checkpointer, err) && database_file_watch(&database->file, err);
}

static bool open_memory(struct database *database, struct error *err)
{
    return connect_to(":memory:", &database->writer.handle, err) &&
           format_migrate(database->writer.handle, &(struct notice_sink){0}, err);
}

struct database *database_open(const char *path, const struct notice_sink *notices, struct error *err)
{
    struct database *database = block_new(sizeof *database, err);
    if (!database) return NULL;
    *database = (struct database){
        .file = {.descriptor = -1, .wal_descriptor = -1},
        .in_memory = !path,
        .writer = {.lock = PTHREAD_MUTEX_INITIALIZER, .turn_ended = PTHREAD_COND_INITIALIZER},
        .reader = {.lock = PTHREAD_MUTEX_INITIALIZER, .turn_ended = PTHREAD_COND_INITIALIZER},
    };
    if (path ? open_file(database, path, notices, err) : open_memory(database, err)) return database;
    database_close(database);
    return NULL;
}

void database_close(struct database *database)
{
    if (!database) return;
    struct error cause;
    if (database->file.wal_descriptor >= 0 && !database_file_check(&database->file, &cause)) {
        database_checkpoint(database, 0);
        sqlite3_db_config(database->writer.handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    }
    sqlite3_close(database->checkpointer);
    sqlite3_close(database->reader.handle);
    database_file_unwatch(&database->file);
    sqlite3_close(database->writer.handle);
    database_file_close(&database->file);
    block_free(database);
}

bool database_check_file(struct database *database, struct error *err)
{
    return database->in_memory || database_file_check(&database->file, err);
}

bool database_read(struct database *database, database_task *read, void *context, struct error *err)
{
    struct shared_connection *connection = database->in_memory ? &database->writer : &database->reader;
    bool ok = read(take_turn(connection), context, err);
    end_turn(connection);
    return ok;
}

static bool transact(struct database *database, enum commit commit, database_task *change, void *context,
                     struct error *err)
{
    const char *begin = commit == COMMIT_SYNCED ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                                : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";
    sqlite3 *writer = take_turn(&database->writer);
    bool ok = sql_script(writer, begin, err) && (!change || change(writer, context, err)) &&
              sql_script(writer, "COMMIT", err);
    if (!sqlite3_get_autocommit(writer)) sqlite3_exec(writer, "ROLLBACK", NULL, NULL, NULL);
    end_turn(&database->writer);
    return ok;
}

bool database_write(struct database *database, enum commit commit, database_task *change, void *context,
                    struct error *err)
{
    /* A sync takes long enough for the file to go meanwhile. */
    return database_check_file(database, err) && transact(database, commit, change, context, err) &&
           (commit == COMMIT_LAZY || database_check_file(database, err));
}

bool database_await_lock(struct database *database, double patience_ms, struct error *err)
{
    struct error cause;
    double deadline_ms = now_ms() + patience_ms;
    do {
        if (database_write(database, COMMIT_LAZY, NULL, NULL, &cause)) return true;
    } while (cause.code == ERROR_BUSY && now_ms() < deadline_ms);
    *err = cause;
    return false;
}

bool database_check_room(struct database *database, uint64_t size, struct error *err)
{
    if (database->in_memory) return true;
    int64_t pages = 0, free_pages = 0;
    if (!sql_read_integer(database->writer.handle, "PRAGMA page_count", NULL, &pages, err) ||
        !sql_read_integer(database->writer.handle, "PRAGMA freelist_count", NULL, &free_pages, err))
        return false;

    struct statvfs disk;
    struct stat file, wal;
    if (fstatvfs(database->file.descriptor, &disk) != 0 || fstat(database->file.descriptor, &file) != 0 ||
        fstat(database->file.wal_descriptor, &wal) != 0)
        return fail(err, ERROR_STORE, "cannot measure the database: %s", strerror(errno));
    if (disk.f_blocks == 0) return true; /* A file system without a size. */

    int64_t file_size =
        MAX(pages, pages - free_pages + howmany((int64_t)size, database->page_size)) * database->page_size;
    int64_t wal_size = (int64_t)MIN(database->wal_bytes + size, WAL_LIMIT);
    int64_t needed = MAX(file_size - file.st_size, 0) + MAX(wal_size - wal.st_size, 0) + SPARE_BYTES;
    int64_t available = (int64_t)(disk.f_bavail * disk.f_frsize);
    if (needed <= available) return true;
    return fail(err, ERROR_DISK_FULL, "the disk that holds the database has %.1f MB free, and this write needs %.1f MB",
                (double)available / 1e6, (double)needed / 1e6);
}

/* A change that only holds the lock for writing, while the checkpointer works. A file that was moved or has lost its
 * WAL still gets what is due to it, but one that was copied over ours is left alone. */
static bool copy_wal(sqlite3 *writer, void *context, struct error *err)
{
    (void)writer, (void)err;
    struct database *database = context;
    if (database_file_is_overwritten(&database->file)) return true;
    int pages = 0, copied = 0;
    int status = sqlite3_wal_checkpoint_v2(database->checkpointer, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied);
    if (status == SQLITE_OK && copied == pages) database->wal_bytes = 0;
    database_file_note_age(&database->file);
    return true;
}

/* Before 3.51.3, SQLite can lose a commit that starts the WAL over while a checkpoint begins (the "WAL-reset bug"). So
 * no checkpoint runs without the lock for writing, which holds back other programs' commits as well as ours. */
void database_checkpoint(struct database *database, size_t threshold)
{
    struct error ignored;
    if (database->wal_bytes <= threshold) return;
    fdatasync(database->file.wal_descriptor); /* Half of the work, which needs no lock. */
    transact(database, COMMIT_LAZY, copy_wal, database, &ignored);
}
