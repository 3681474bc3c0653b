/* The SQLite file that the sets and the query log share: its one writing connection, which threads take turns on, and
 * its write-ahead log (WAL). Any thread may call. */
#pragma once

#include "store/sql.h"

/* Writers of bulk data checkpoint when the WAL passes this. */
#define WAL_LIMIT (64 * MIB)

struct database;

/* Locks the file against other daemons, and creates or migrates it. Errors do not name the path. */
struct database *database_open(const char *path, struct error *err);

/* Close every reader first. */
void database_close(struct database *database);

/* See store_check_file. */
bool database_check_file(struct database *database, struct error *err);

/* A connection to read with, which never waits for the writer. The caller closes it. */
sqlite3 *database_open_reader(struct database *database, struct error *err);

enum commit {
    COMMIT_LAZY,  /* Survives the process at once, and the machine after the next checkpoint or synced commit. */
    COMMIT_SYNCED /* Survives the machine, and so does every commit before it. */
};

typedef bool database_change(sqlite3 *writer, void *context, struct error *err);

/* Runs `change` as one transaction, after those that asked earlier. Others wait for it, so keep it short. */
bool database_write(struct database *database, enum commit commit, database_change *change, void *context,
                    struct error *err);

/* Inside a change: fails with ERROR_DISK_FULL unless `size` more bytes fit and leave some room to spare. A disk that
 * was filled to the brim could take neither the checkpoint nor the deletion that would make room again. */
bool database_check_room(struct database *database, uint64_t size, struct error *err);

/* If the WAL holds more than `threshold` bytes, syncs it and moves them into the file, mostly while others go on
 * writing. What a reader or a failure holds back stays in the WAL for the next call. */
void database_checkpoint(struct database *database, size_t threshold);
