/* What the files behind store.h and query_log.h share. */
#pragma once

#include "store/counter.h"
#include "store/store.h"

#include <pthread.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "columns are stored as they lie in memory");

#define DELETED_IDS "deleted" /* The name under which a patch's deletions are stored, as if they were a column. */

#define CELL_COLUMNS "cell_ax, cell_ay, cell_az, cell_bx, cell_by, cell_bz, cell_cx, cell_cy, cell_cz"

struct store {
    struct database *database;
    bool has_file;
    struct counter versions;

    _Atomic uint64_t writing; /* The version whose pieces are being written, or 0. */
    atomic_bool has_garbage;
    pthread_t upkeep;
    pthread_mutex_t lock; /* For `closing`. */
    pthread_cond_t closed;
    bool closing;
};

/* Deletes the writes that belong to no set, in short transactions. Any thread may call. */
void store_sweep(struct store *store);

/* For a condition of monotonic_cond_init. */
static inline struct timespec deadline_after(long delay_ms)
{
    int64_t deadline_ms = (int64_t)now_ms() + delay_ms;
    return (struct timespec){.tv_sec = deadline_ms / 1000, .tv_nsec = deadline_ms % 1000 * 1000000};
}
