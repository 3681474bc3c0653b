/* Sets on disk, in the SQLite file. One thread at a time may call. A write is atomic, and synced before it returns.
 * Failures are ERROR_DISK_FULL, ERROR_HOST_MEMORY, ERROR_STORE or those of store_check_writable, and leave the stored
 * sets as they were. */
#pragma once

#include "base/block.h"
#include "base/error.h"
#include "base/notice.h"
#include "base/spheres.h"

/* How long another program's lock is worth waiting for. */
#define LOCK_PATIENCE_MS 5000

struct store;

/* Creates or migrates the file. A newer or foreign one, or one that another daemon holds, is refused untouched.
 * Without a path, it has only versions and a log, in memory, and takes no sets. */
struct store *store_open(const char *path, const struct notice_sink *notices, struct error *err);
void store_close(struct store *store);

bool store_has_file(const struct store *store);

/* False with ERROR_UNAVAILABLE while the path no longer leads to the file that was opened, so that a restart would not
 * find what is written. Any thread may call. */
bool store_check_file(struct store *store, struct error *err);

/* As store_check_file, and false with ERROR_BUSY if another program has the file locked for more than a moment. */
bool store_check_writable(struct store *store, struct error *err);

/* A version above every one that this file has handed out. Reserved in blocks, so most calls leave the disk alone. */
bool store_next_version(struct store *store, uint64_t *version, struct error *err);

struct stored_set {
    struct set_info info; /* With its name, version, count, cell and channels. */
    bool stranded;        /* The device had no room for it at the last start. */
};

/* In memory of `arena`. They are in the order that their trees were built in, and the stranded ones last. */
bool store_list_sets(struct store *store, struct arena *arena, struct stored_set **sets, size_t *count,
                     struct error *err);

/* For a set that has become stranded, or has ceased to be. */
bool store_note_stranded(struct store *store, const struct stored_set *set, struct error *err);

/* A set with its patches applied, in its order and in memory of `arena`. The list has the columns that the set had on
 * the device, but the values of only those of `part`. */
bool store_read_set(struct store *store, const char *name, enum set_part part, struct arena *arena,
                    struct sphere_list *list, struct error *err);

/* Gives rows [first, first + count) of a set, in its order and in memory of `arena`. */
typedef bool store_row_source(void *context, size_t first, size_t count, struct arena *arena, struct sphere_list *rows,
                              struct error *err);

/* One version of a set. */
struct set_contents {
    const struct set_info *info;      /* Its name, version, count and cell. */
    const struct sphere_list *layout; /* The columns that `source` gives. */
    store_row_source *source;
    void *context;
    bool has_new_tree;
};

/* In place of any set of that name. */
bool store_write_set(struct store *store, const struct set_contents *set, struct error *err);

/* Stores a patch that the device has accepted, and whose result is `set`. It writes in proportion to the patch; once
 * patches outweigh the set, it writes the set afresh. */
bool store_patch_set(struct store *store, const struct set_contents *set, const struct set_write *patch,
                     struct error *err);

/* Does nothing if there is no such set. */
bool store_delete_set(struct store *store, const char *name, struct error *err);
