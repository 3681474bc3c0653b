/* The table `queries`: a row for every query request, written in batches by a thread of its own. Any thread may
 * call. */
#pragma once

#include "base/block.h"
#include "base/error.h"
#include "base/query.h"
#include "base/spheres.h"

#define MAX_LOGGED_REQUEST 4096

struct query_log;
struct store;

struct log_row {
    uint64_t id;
    int64_t time_us; /* Since 1970, UTC. */
    char set[SET_NAME_SIZE];
    uint64_t version; /* 0: none. */
    enum query_kind kind;
    int mode, method; /* Of enum query_mode and query_method; -1 if the request failed before it had one. */
    uint64_t query_count, hit_count;
    unsigned status;
    struct query_timing timing;
    const char *request; /* Valid JSON of at most MAX_LOGGED_REQUEST bytes, or NULL. */
    size_t request_size;
    /* Each is UTF-8 that ends in a NUL, or NULL. */
    const char *peer, *client;
    const char *options; /* A JSON object. */
    const char *code;    /* Of a failure: its error_name. */
};

/* Keeps the newest `max_rows` rows. The store outlives the log. */
struct query_log *query_log_open(struct store *store, uint64_t max_rows, struct error *err);

/* Writes every row that was appended, unless another program's lock outlasts LOCK_PATIENCE_MS. */
void query_log_close(struct query_log *log);

/* Copies the row and returns the id that it gave it. Does not wait for the disk: a row that it cannot keep up with is
 * dropped. The id is 0 once the disk has refused to reserve more for so long that none is left. */
uint64_t query_log_append(struct query_log *log, const struct log_row *row);

struct log_filter {
    uint64_t id;     /* 0: any. */
    const char *set; /* NULL: any. */
    uint64_t before; /* 0: no bound. */
    uint64_t limit;
    const int64_t *since_us, *until_us; /* Inclusive. NULL: no bound. */
    unsigned status;                    /* 0: any. */
    double min_ms;                      /* Of timing.total. */
    const char *client, *not_client;    /* NULL: any. Rows without a client pass `not_client`. */
    bool (*abandoned)(void *context);   /* Optional. A long search asks now and then, and ends if it is true. */
    void *context;
};

/* Rows newest first, in memory of `arena`. Waits until every row appended before the call is written or dropped, and
 * fails with ERROR_BUSY if another program's lock holds them up for long. A long search takes turns with others, and
 * slows down while queries come. */
bool query_log_read(struct query_log *log, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err);

struct log_stats {
    uint64_t written, dropped, pending;
};

void query_log_read_stats(struct query_log *log, struct log_stats *stats);
