/* The files of a database as the system sees them: the lock that keeps other daemons out, and whether they are still
 * the ones that were opened. Any thread may check. */
#pragma once

#include "base/common.h"
#include "base/error.h"

#include <stdatomic.h>
#include <sys/stat.h>

enum { MAIN_FILE, WAL_FILE, INDEX_FILE, NUM_FILES };

struct database_file {
    int descriptor; /* Holds the lock. */
    int wal_descriptor;
    char *paths[NUM_FILES]; /* Absolute, so that SQLite cannot take one for a URI or for ":memory:". */
    struct stat opened[NUM_FILES];
    _Atomic int64_t age; /* By format_read_age, when it was last noted. */
};

/* Creates the file if there is none. Close it even after a failure. */
bool database_file_lock(struct database_file *file, const char *path, struct error *err);

/* Once SQLite has opened the WAL: notes which files it has. */
bool database_file_watch(struct database_file *file, struct error *err);

/* False with ERROR_UNAVAILABLE while one of the files is removed, replaced or overwritten. */
bool database_file_check(struct database_file *file, struct error *err);

/* After a checkpoint, in its turn. */
void database_file_note_age(struct database_file *file);

/* Whether another database, or none, was copied into the very file that is open, as far as its header tells. */
bool database_file_is_overwritten(struct database_file *file);

/* Before SQLite closes the files: deletes the WAL if it would be left beside another file. */
void database_file_unwatch(struct database_file *file);

void database_file_close(struct database_file *file);
