/* Sets on disk, in the SQLite file. One thread at a time may call. A write is atomic, and synced before it returns.
 * Failures are ERROR_DISK_FULL, ERROR_HOST_MEMORY or ERROR_STORE, and leave the stored sets as they were. */
#pragma once

#include "base/block.h"
#include "base/error.h"
#include "base/spheres.h"

struct store;

/* Creates or migrates the file. A newer or foreign one, or one that another daemon holds, is refused untouched.
 * Without a path, sets and log last only as long as the store. */
struct store *store_open(const char *path, struct error *err);
void store_close(struct store *store);

/* False with ERROR_UNAVAILABLE while the path no longer leads to the file that was opened, so that a restart would not
 * find what is written. Any thread may call. */
bool store_check_file(struct store *store, struct error *err);

/* A version above every one that this file has handed out. Reserved in blocks, so most calls leave the disk alone. */
bool store_next_version(struct store *store, uint64_t *version, struct error *err);

/* Name, version, count and period of every stored set, in memory of `arena`. */
bool store_list_sets(struct store *store, struct arena *arena, struct set_info **sets, size_t *count,
                     struct error *err);

/* A set with its patches applied, in id order, in memory of `arena`. Columns of defaults may be NULL. */
bool store_read_set(struct store *store, const char *name, struct arena *arena, struct sphere_list *list,
                    struct error *err);

/* Gives rows [first, first + count) of a set, in id order and in memory of `arena`. Columns of defaults are NULL in
 * every call or in none; NULL ids are row numbers of the whole set. */
typedef bool store_row_source(void *context, size_t first, size_t count, struct arena *arena, struct sphere_list *rows,
                              struct error *err);

/* Stores the set that `info` describes (name, version, count, period), in place of any of that name. */
bool store_write_set(struct store *store, const struct set_info *info, store_row_source *source, void *context,
                     struct error *err);

/* Stores a patch, where `info` describes its result. It writes in proportion to the patch; once patches outweigh the
 * set, it writes the patched set afresh from `source`. The patch's ids are distinct; `deleted` may repeat. */
bool store_patch_set(struct store *store, const struct set_info *info, const struct set_write *patch,
                     store_row_source *source, void *context, struct error *err);

/* Does nothing if there is no such set. */
bool store_delete_set(struct store *store, const char *name, struct error *err);
