/* What marks a file as raysphere's, and the migrations that bring it to this release's format. */
#pragma once

#include "base/notice.h"
#include "store/sql.h"

/* Accepts an empty file, or one of ours that is not newer. It reads the header's bytes, because SQLite may recover,
 * checkpoint or put files beside any database that it opens. */
bool format_check_header(int descriptor, struct error *err);

/* A number that SQLite never lowers: the header's count of changes, and then its count of pages. -1 unless the file is
 * ours and in WAL mode. */
int64_t format_read_age(int descriptor);

/* Runs the migrations that the file lacks, all or none. A newer file is refused, and stays untouched on closing. */
bool format_migrate(sqlite3 *connection, const struct notice_sink *notices, struct error *err);
