/* Searches the query log from its newest row back, in short steps. Each is a transaction of its own, so that a long
 * search holds up neither other readers nor the WAL. */
#pragma once

#include "store/query_log.h"
#include "store/sql.h"

struct log_search {
    const struct log_filter *filter;
    int64_t lowest, highest; /* The ids that are left to search. */
    struct sql_items rows;
    double step_cpu_ms; /* What the last step took of its thread. */
};

struct log_search log_search_begin(const struct log_filter *filter, struct arena *arena);

/* A database_task. */
bool log_search_step(sqlite3 *reader, void *search, struct error *err);

static inline bool log_search_is_over(const struct log_search *search)
{
    return search->highest < search->lowest || search->rows.count >= search->filter->limit;
}
