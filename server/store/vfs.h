/* SQLite's access to the database and its WAL index, with locks that hold against the rest of the process.
 *
 * SQLite's own are POSIX locks, which belong to the process. A second copy of SQLite in it, such as Python's, does not
 * see them, and they all vanish when anything in it closes the file, as copying the folder does. The next reader then
 * takes itself for the only one, and rebuilds the index under the writer. So this VFS locks the same bytes, but with
 * locks that belong to one open file (F_OFD_SETLK). They conflict with all others, within the process too. */
#pragma once

/* The name to give to sqlite3_open_v2. */
const char *vfs_name(void);

/* For any descriptor of those files. Releases its locks, and puts off closing it while others have locks on the file:
 * they may be the POSIX locks of a neighbour in this process. */
void vfs_close_descriptor(int descriptor);
