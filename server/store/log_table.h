/* Log rows into the table `queries`. */
#pragma once

#include "store/database.h"
#include "store/query_log.h"

#define BLOCK_IDS 128 /* Of the table query_blocks, and so part of the format. */
#define SPAN_IDS 4096 /* Up to this length, the rows of the table query_spans are joined. */

/* The bits that stand for a status and a client in a span. */
uint64_t log_status_bit(unsigned status);
uint64_t log_client_bit(const char *client);

/* RFC 3339 text, such as 2000-01-31T23:59:59.000001Z. Starts zeroed. */
struct time_text {
    time_t second;
    char text[sizeof "YYYY-MM-DDThh:mm:ss.uuuuuuZ"];
};

/* For a time from 1970 to 9999. */
const char *log_format_time(struct time_text *time, int64_t time_us);

/* Of all that the row points to. */
size_t log_row_text_size(const struct log_row *row);

/* Copies that to `room`, and makes the row point there. */
void log_row_move_texts(struct log_row *row, char *room);

struct log_table {
    struct database *database;
    uint64_t max_rows;
    bool overfull; /* After the last write. */
};

/* Adds all of the rows or none, and expires the oldest of those past `max_rows`. A large excess, from a limit that was
 * lowered, takes several calls. One thread at a time may call. */
bool log_table_write(struct log_table *table, const struct log_row *const *rows, size_t count, struct error *err);
