/* Puts the database that RAYSPHERE_DB names on a disk that a test can fill, stall, watch and crash on. */
#include "preload.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

/* As DiskControls in __init__.py. */
static struct {
    _Atomic int64_t capacity; /* Bytes for the file and its WAL together. 0: no limit. */
    _Atomic int64_t surprise; /* If set, the errno of a write past the capacity, of which statvfs gives no warning. */
    _Atomic int64_t stalled;  /* Writes wait while this is set. */
    _Atomic int64_t kill_countdown; /* n: SIGKILL comes in place of the n-th write from now. */
    _Atomic int64_t bytes_written, syncs;
    _Atomic int64_t guarded_copies, unguarded_copies; /* Writes to the file itself, with and without the WAL's lock. */
} * controls;

static char database[PATH_MAX], wal[PATH_MAX], wal_index[PATH_MAX];

__attribute__((constructor)) static void start(void)
{
    controls = map_controls(sizeof *controls);
    snprintf(database, sizeof database, "%s", getenv("RAYSPHERE_DB"));
    snprintf(wal, sizeof wal, "%s-wal", getenv("RAYSPHERE_DB"));
    snprintf(wal_index, sizeof wal_index, "%s-shm", getenv("RAYSPHERE_DB"));
}

static struct stat status_of(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status : (struct stat){0};
}

static bool is_open_on(int descriptor, const char *path)
{
    struct stat opened, named = status_of(path);
    return fstat(descriptor, &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static int64_t free_bytes(void)
{
    int64_t left = controls->capacity - status_of(database).st_size - status_of(wal).st_size;
    return left > 0 ? left : 0;
}

/* SQLite's lock for writing is byte 120 of the index. Closing the descriptor would release it. */
static bool commits_are_held_back(void)
{
    static _Atomic int descriptor = -1;
    if (descriptor < 0) descriptor = open(wal_index, O_RDONLY | O_CLOEXEC);
    struct flock lock = {.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 120, .l_len = 1};
    return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type == F_WRLCK;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's names are reserved.
ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    struct stat file;
    if ((is_open_on(descriptor, database) || is_open_on(descriptor, wal)) && fstat(descriptor, &file) == 0) {
        if (runs_out(&controls->kill_countdown)) raise(SIGKILL);
        while (controls->stalled) usleep(1000);
        if (controls->capacity && offset + (int64_t)size - file.st_size > free_bytes()) {
            errno = controls->surprise ? (int)controls->surprise : ENOSPC;
            return -1;
        }
        controls->bytes_written += (int64_t)size;
        if (is_open_on(descriptor, database))
            ++*(commits_are_held_back() ? &controls->guarded_copies : &controls->unguarded_copies);
    }
    return REAL(pwrite64)(descriptor, bytes, size, offset);
}

int fdatasync(int descriptor)
{
    controls->syncs += is_open_on(descriptor, wal);
    return REAL(fdatasync)(descriptor);
}

/* Some builds of SQLite call this instead. */
int fsync(int descriptor)
{
    controls->syncs += is_open_on(descriptor, wal);
    return REAL(fsync)(descriptor);
}

int fstatvfs(int descriptor, struct statvfs *disk)
{
    int result = REAL(fstatvfs)(descriptor, disk);
    if (result == 0 && controls->capacity && !controls->surprise && is_open_on(descriptor, database))
        disk->f_bavail = (uint64_t)free_bytes() / disk->f_frsize;
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
