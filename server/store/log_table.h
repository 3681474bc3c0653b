/* Log rows to and from the table `queries`. */
#pragma once

#include "store/database.h"
#include "store/query_log.h"

struct log_table {
    struct database *database;
    uint64_t max_rows;
    bool overfull; /* After the last write. */
};

/* Adds all of the rows or none, and expires the oldest of those past `max_rows`. A large excess, from a limit that was
 * lowered, takes several calls. One thread at a time may call. */
bool log_table_write(struct log_table *table, const struct log_row *const *rows, size_t count, struct error *err);

bool log_table_read(sqlite3 *reader, const struct log_filter *filter, struct arena *arena, struct log_row **rows,
                    size_t *count, struct error *err);
