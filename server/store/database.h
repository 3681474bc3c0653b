/* The SQLite file that the sets and the query log share: a connection for writing and one for reading, which threads
 * take turns on, and its write-ahead log (WAL). Any thread may call. */
#pragma once

#include "base/notice.h"
#include "store/sql.h"

/* Writers of bulk data checkpoint when the WAL passes this. */
#define WAL_LIMIT (64 * MIB)

struct database;

/* Locks the file against other daemons, and creates or migrates it. Errors do not name the path. Without a
 * path, the database is in memory. */
struct database *database_open(const char *path, const struct notice_sink *notices, struct error *err);

void database_close(struct database *database);

/* See store_check_file. */
bool database_check_file(struct database *database, struct error *err);

typedef bool database_task(sqlite3 *connection, void *context, struct error *err);

/* Runs `read` after those that asked earlier. Unless the database is in memory, it never waits for a write. */
bool database_read(struct database *database, database_task *read, void *context, struct error *err);

enum commit {
    COMMIT_LAZY,  /* Survives the process at once, and the machine after the next checkpoint or synced commit. */
    COMMIT_SYNCED /* Survives the machine, and so does every commit before it. */
};

/* Runs `change` as one transaction, after those that asked earlier. Others wait for it, so keep it short. Fails
 * as database_check_file does, and with ERROR_BUSY if another program's lock lasts more than a moment. */
bool database_write(struct database *database, enum commit commit, database_task *change, void *context,
                    struct error *err);

/* Whether a write could begin now, or can within `patience_ms`. */
bool database_await_lock(struct database *database, double patience_ms, struct error *err);

/* Inside a change: fails with ERROR_DISK_FULL unless `size` more bytes fit and leave some room to spare. A disk that
 * was filled to the brim could take neither the checkpoint nor the deletion that would make room again. */
bool database_check_room(struct database *database, uint64_t size, struct error *err);

/* If the WAL holds more than `threshold` bytes, syncs it and moves them into the file. What a reader or a failure holds
 * back stays in the WAL for the next call. */
void database_checkpoint(struct database *database, size_t threshold);
