/* SQLite statements whose parameters come as a list and whose failures are `struct error`s. */
#pragma once

#include "base/block.h"
#include "base/common.h"
#include "base/error.h"

#include <sqlite3.h>
#include <string.h>

/* Text and blobs are not copied, and are NULL in SQL where their pointer is. Zeroed, the value is NULL. */
struct sql_value {
    int type;
    int size;
    union {
        int64_t integer;
        double real;
        const void *bytes;
    };
};

/* One value for each parameter of a statement. A statement without parameters takes NULL. */
#define SQL_VALUES(...) ((const struct sql_value[]){__VA_ARGS__})

static inline struct sql_value sql_integer(uint64_t integer)
{
    return (struct sql_value){.type = SQLITE_INTEGER, .integer = (int64_t)integer};
}

static inline struct sql_value sql_real(double real)
{
    return (struct sql_value){.type = SQLITE_FLOAT, .real = real};
}

static inline struct sql_value sql_sized_text(const char *text, size_t size)
{
    return (struct sql_value){.type = SQLITE_TEXT, .size = (int)size, .bytes = text};
}

static inline struct sql_value sql_text(const char *text)
{
    return sql_sized_text(text, text ? strlen(text) : 0);
}

static inline struct sql_value sql_blob(const void *bytes, size_t size)
{
    return (struct sql_value){.type = SQLITE_BLOB, .size = (int)size, .bytes = bytes};
}

/* Fills in `err` from the connection's last failure, and returns false. */
bool sql_fail(sqlite3 *connection, struct error *err);

/* Runs statements that have no parameters. */
bool sql_script(sqlite3 *connection, const char *sql, struct error *err);

/* A statement for the caller to finalize. */
sqlite3_stmt *sql_prepare(sqlite3 *connection, const char *sql, struct error *err);

/* Runs a prepared statement that gives no rows, and leaves it ready to run again. */
bool sql_rerun(sqlite3_stmt *statement, const struct sql_value *values, struct error *err);

/* Runs a statement that gives no rows. */
bool sql_run(sqlite3 *connection, const char *sql, const struct sql_value *values, struct error *err);

typedef bool sql_row_visitor(void *context, sqlite3_stmt *row, struct error *err);

/* Visits each row, until a visit fails. */
bool sql_each_row(sqlite3 *connection, const char *sql, const struct sql_value *values, sql_row_visitor *visit,
                  void *context, struct error *err);

/* Fills in one zeroed item from a row. What the item points to belongs in `arena`. */
typedef bool sql_item_reader(sqlite3_stmt *row, void *item, struct arena *arena, struct error *err);

/* An array that grows in `arena`. The caller fills in the first three members and zeroes the rest. */
struct sql_items {
    sql_item_reader *read;
    size_t item_size;
    struct arena *arena;
    void *items;
    size_t count, capacity;
};

/* Appends the rows of a query. */
bool sql_read_items(sqlite3 *connection, const char *sql, const struct sql_value *values, struct sql_items *list,
                    struct error *err);

/* The first column of a query that gives at most one row. Without a row, `integer` is left as it was. */
bool sql_read_integer(sqlite3 *connection, const char *sql, const struct sql_value *values, int64_t *integer,
                      struct error *err);

/* Copies a column's text, cut to fit. */
void sql_copy_text(sqlite3_stmt *row, int column, char *text, size_t capacity);
