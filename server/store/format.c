/* The file's marks and migrations. Format n is what the first n scripts in schema/ make. */
#include "store/format.h"

#include "base/embedded.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define APPLICATION_ID 0x52537068 /* "RSph" */
#define WAL_WRITE_VERSION 2

/* The start of a database, from "Database File Format", section 1.3, at sqlite.org. Integers are big-endian. */
struct file_header {
    char magic[16];
    uint16_t page_size;
    uint8_t write_version, small_fields[5];
    uint32_t changes, pages, other_fields[7];
    uint32_t user_version, incremental_vacuum, application_id;
};

static bool is_migration(const struct embedded_file *file)
{
    return fnmatch("schema/[0-9][0-9][0-9]_*.sql", file->path, 0) == 0;
}

static int current_format(void)
{
    int format = 0;
    for (const struct embedded_file *file = embedded_files; file->path; file++) format += is_migration(file);
    return format;
}

static bool check_format(int64_t format, struct error *err)
{
    if (format <= current_format()) return true;
    return fail(err, ERROR_STORE, "it has format %" PRId64 ", from a newer raysphere; this release reads up to %d",
                format, current_format());
}

bool format_check_header(int descriptor, struct error *err)
{
    struct file_header header = {0};
    ssize_t size = pread(descriptor, &header, sizeof header, 0);
    if (size < 0) return fail(err, ERROR_STORE, "%s", strerror(errno));
    if (size == 0) return true;
    if (memcmp(header.magic, "SQLite format 3", sizeof header.magic) != 0)
        return fail(err, ERROR_STORE, "it is not a raysphere database, nor any SQLite file");
    if (ntohl(header.application_id) != APPLICATION_ID)
        return fail(err, ERROR_STORE, "it is not a raysphere database, but another program's SQLite file");
    return check_format(ntohl(header.user_version), err);
}

int64_t format_read_age(int descriptor)
{
    struct file_header header = {0};
    bool ours = pread(descriptor, &header, sizeof header, 0) > 0 && ntohl(header.application_id) == APPLICATION_ID;
    if (!ours || header.write_version != WAL_WRITE_VERSION) return -1;
    return (int64_t)ntohl(header.changes) << 31 | (ntohl(header.pages) & INT32_MAX);
}

static bool run_migrations(sqlite3 *connection, int64_t format, struct error *err)
{
    int number = 0;
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (is_migration(file) && ++number > format && !sql_script(connection, file->data, err)) return false;

    char marks[96];
    snprintf(marks, sizeof marks, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID, number);
    return sql_script(connection, marks, err);
}

bool format_migrate(sqlite3 *connection, const struct notice_sink *notices, struct error *err)
{
    /* After a crash, the write-ahead log may hold a later header than the file. */
    int64_t format = 0;
    if (!sql_read_integer(connection, "PRAGMA user_version", NULL, &format, err)) return false;
    if (!check_format(format, err)) {
        sqlite3_db_config(connection, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
        return false;
    }
    if (format == current_format()) return true;
    if (format)
        notify(notices, NOTICE_MIGRATING, "migrating the database %s from format %" PRId64 " to %d",
               sqlite3_db_filename(connection, "main"), format, current_format());
    return sql_script(connection, "BEGIN IMMEDIATE", err) && run_migrations(connection, format, err) &&
           sql_script(connection, "COMMIT", err);
}
