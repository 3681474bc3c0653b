/* Opening and locking the file, taking turns to write, and checkpoints. */
#include "store/database.h"

#include "store/format.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define PAGE_BYTES (16 * KIB) /* Of a new file. Larger pages speed up bulk writes and weigh on small ones. */
#define SPARE_BYTES ((int64_t)MIB)
#define BUSY_TIMEOUT_MS 5000 /* For other programs' locks. */

struct database {
    /* Holds the flock. Closing any descriptor of the file drops SQLite's POSIX locks, so this one is closed last. */
    int descriptor;
    char *path; /* Absolute, so that SQLite cannot take it for a URI or for ":memory:". */
    int64_t page_size;

    /* A ticket lock: with a plain mutex or SQLite's busy handler, a writer in a loop can keep the others out. */
    pthread_mutex_t turn_lock;
    pthread_cond_t turn_ended;
    uint64_t next_ticket, serving;
    sqlite3 *writer;
    atomic_size_t wal_bytes; /* 0 once all of it is in the file. Changes only in a turn. */

    pthread_mutex_t checkpoint_lock;
    sqlite3 *checkpointer;
};

static void take_turn(struct database *database)
{
    pthread_mutex_lock(&database->turn_lock);
    uint64_t ticket = database->next_ticket++;
    while (database->serving != ticket) pthread_cond_wait(&database->turn_ended, &database->turn_lock);
    pthread_mutex_unlock(&database->turn_lock);
}

static void end_turn(struct database *database)
{
    pthread_mutex_lock(&database->turn_lock);
    database->serving++;
    pthread_cond_broadcast(&database->turn_ended);
    pthread_mutex_unlock(&database->turn_lock);
}

static bool lock_file(struct database *database, const char *path, struct error *err)
{
    database->descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (database->descriptor >= 0 && flock(database->descriptor, LOCK_EX | LOCK_NB) == 0)
        database->path = realpath(path, NULL);
    if (database->path) return true;
    return fail(err, ERROR_STORE, "%s", errno == EWOULDBLOCK ? "another raysphere is using it" : strerror(errno));
}

static sqlite3 *open_connection(struct database *database, struct error *err)
{
    sqlite3 *connection = NULL;
    if (sqlite3_open_v2(database->path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        sql_fail(connection, err);
        sqlite3_close(connection);
        return NULL;
    }
    sqlite3_busy_timeout(connection, BUSY_TIMEOUT_MS);
    return connection;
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
static bool open_writer(struct database *database, struct error *err)
{
    char before[64], after[160];
    snprintf(before, sizeof before, "PRAGMA page_size = %zu", PAGE_BYTES);
    snprintf(after, sizeof after,
             "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = %zu;"
             "PRAGMA secure_delete = OFF; PRAGMA cache_size = -8192",
             WAL_LIMIT);

    sqlite3 *writer = database->writer = open_connection(database, err);
    if (!writer || !sql_script(writer, before, err) || !format_migrate(writer, err) || !sql_script(writer, after, err))
        return false;
    sqlite3_wal_hook(writer, note_wal_size, database);
    return sql_read_integer(writer, "PRAGMA page_size", NULL, &database->page_size, err);
}

/* A connection checkpoints only once it has seen that the file is in WAL mode. */
static bool open_checkpointer(struct database *database, struct error *err)
{
    database->checkpointer = open_connection(database, err);
    return database->checkpointer && sql_script(database->checkpointer, "PRAGMA journal_mode = WAL", err);
}

struct database *database_open(const char *path, struct error *err)
{
    struct database *database = block_new(sizeof *database, err);
    if (!database) return NULL;
    *database = (struct database){
        .turn_lock = PTHREAD_MUTEX_INITIALIZER,
        .turn_ended = PTHREAD_COND_INITIALIZER,
        .checkpoint_lock = PTHREAD_MUTEX_INITIALIZER,
    };
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0); /* The statistics cost a global lock in each allocation. */
    if (lock_file(database, path, err) && format_check_header(database->descriptor, err) &&
        open_writer(database, err) && open_checkpointer(database, err))
        return database;
    database_close(database);
    return NULL;
}

void database_close(struct database *database)
{
    if (!database) return;
    sqlite3_close(database->checkpointer);
    sqlite3_close(database->writer);
    if (database->descriptor >= 0) close(database->descriptor);
    free(database->path);
    block_free(database);
}

bool database_check_file(struct database *database, struct error *err)
{
    struct stat opened, named;
    if (fstat(database->descriptor, &opened) == 0 && stat(database->path, &named) == 0 &&
        opened.st_dev == named.st_dev && opened.st_ino == named.st_ino)
        return true;
    return fail(err, ERROR_UNAVAILABLE, "the database file was removed or replaced");
}

sqlite3 *database_open_reader(struct database *database, struct error *err)
{
    return open_connection(database, err);
}

bool database_write(struct database *database, enum commit commit, database_change *change, void *context,
                    struct error *err)
{
    const char *begin = commit == COMMIT_SYNCED ? "PRAGMA synchronous = FULL; BEGIN IMMEDIATE"
                                                : "PRAGMA synchronous = NORMAL; BEGIN IMMEDIATE";
    sqlite3 *writer = database->writer;
    take_turn(database);
    bool ok = sql_script(writer, begin, err) && change(writer, context, err) && sql_script(writer, "COMMIT", err);
    if (!sqlite3_get_autocommit(writer)) sqlite3_exec(writer, "ROLLBACK", NULL, NULL, NULL);
    end_turn(database);
    return ok;
}

bool database_check_room(struct database *database, uint64_t size, struct error *err)
{
    int64_t pages = 0, free_pages = 0;
    if (!sql_read_integer(database->writer, "PRAGMA page_count", NULL, &pages, err) ||
        !sql_read_integer(database->writer, "PRAGMA freelist_count", NULL, &free_pages, err))
        return false;

    struct statvfs disk;
    struct stat file, wal;
    if (fstatvfs(database->descriptor, &disk) != 0 || fstat(database->descriptor, &file) != 0 ||
        stat(sqlite3_filename_wal(sqlite3_db_filename(database->writer, "main")), &wal) != 0)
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

/* Whether the whole WAL is now in the file. */
static bool copy_wal(struct database *database)
{
    int pages = 0, copied = 0;
    int status = sqlite3_wal_checkpoint_v2(database->checkpointer, NULL, SQLITE_CHECKPOINT_PASSIVE, &pages, &copied);
    return status == SQLITE_OK && copied == pages;
}

void database_checkpoint(struct database *database, size_t threshold)
{
    if (database->wal_bytes <= threshold) return;
    pthread_mutex_lock(&database->checkpoint_lock);
    /* The WAL starts over only if a write finds all of it copied, so the last pass takes a turn. Each pass copies what
     * came during the one before, which leaves little for the last. */
    copy_wal(database);
    copy_wal(database);
    take_turn(database);
    if (copy_wal(database)) database->wal_bytes = 0;
    end_turn(database);
    pthread_mutex_unlock(&database->checkpoint_lock);
}
