/* The methods of the database's file. The WAL and journals carry no locks, and are left to SQLite's own VFS.
 *
 * Other programs share the files, so the bytes that are locked and their meaning are those of "Database File Format",
 * "File Locking And Concurrency" and "WAL-mode File Format" at sqlite.org. */
#include "store/vfs.h"

#include "base/common.h"

#include <errno.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define SECTOR_BYTES 4096

struct byte_range {
    off_t start, size;
};

static const struct byte_range whole_file = {0, 0};
/* Of the database. */
static const struct byte_range pending_byte = {GIB, 1}, reserved_byte = {GIB + 1, 1}, shared_bytes = {GIB + 2, 510};
/* Of the index: the first of the WAL's locks, and the byte that every connection keeps a read lock on. */
#define FIRST_WAL_LOCK 120
static const struct byte_range in_use_byte = {FIRST_WAL_LOCK + SQLITE_SHM_NLOCK, 1};

/* One connection's view of the database. */
struct open_file {
    sqlite3_file base;
    const char *path; /* SQLite's. */
    int descriptor;
    int level; /* From SQLITE_LOCK_NONE to SQLITE_LOCK_EXCLUSIVE. */

    int index_descriptor; /* -1 until the index is first mapped. */
    struct mapping {
        char *start; /* NULL: not mapped. */
        size_t size;
    } * regions;
    int region_count;
};

/* `type` is F_RDLCK, F_WRLCK or F_UNLCK. */
static int set_lock(int descriptor, short type, struct byte_range range)
{
    struct flock lock = {.l_type = type, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.size};
    if (fcntl(descriptor, F_OFD_SETLK, &lock) == 0) return SQLITE_OK;
    return errno == EAGAIN || errno == EACCES ? SQLITE_BUSY : SQLITE_IOERR_LOCK;
}

/* The type of a lock that someone else has there, or F_UNLCK. */
static short others_lock(int descriptor, struct byte_range range)
{
    struct flock lock = {.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = range.start, .l_len = range.size};
    fcntl(descriptor, F_OFD_GETLK, &lock);
    return lock.l_type;
}

void vfs_close_descriptor(int descriptor)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int *waiting;
    static size_t count;

    set_lock(descriptor, F_UNLCK, whole_file); /* Closing would not do that while a forked child has the descriptor. */
    pthread_mutex_lock(&lock);
    int *longer = reallocarray(waiting, count + 1, sizeof *waiting);
    if (longer) (waiting = longer)[count++] = descriptor;
    for (size_t i = count; i-- > 0;) {
        if (others_lock(waiting[i], whole_file) != F_UNLCK) continue;
        close(waiting[i]);
        waiting[i] = waiting[--count];
    }
    pthread_mutex_unlock(&lock);
}

static struct open_file *opened(sqlite3_file *base)
{
    return (struct open_file *)base;
}

static int close_file(sqlite3_file *base)
{
    vfs_close_descriptor(opened(base)->descriptor);
    return SQLITE_OK;
}

static int read_bytes(sqlite3_file *base, void *bytes, int size, sqlite3_int64 offset)
{
    for (ssize_t done = 0, step; done < size; done += step) {
        step = TEMP_FAILURE_RETRY(pread64(opened(base)->descriptor, (char *)bytes + done, size - done, offset + done));
        if (step < 0) return SQLITE_IOERR_READ;
        if (step > 0) continue;
        memset((char *)bytes + done, 0, size - done);
        return SQLITE_IOERR_SHORT_READ;
    }
    return SQLITE_OK;
}

static int write_bytes(sqlite3_file *base, const void *bytes, int size, sqlite3_int64 offset)
{
    int descriptor = opened(base)->descriptor;
    for (ssize_t done = 0, step; done < size; done += step) {
        step = TEMP_FAILURE_RETRY(pwrite64(descriptor, (const char *)bytes + done, size - done, offset + done));
        if (step <= 0) return step == 0 || errno == ENOSPC ? SQLITE_FULL : SQLITE_IOERR_WRITE;
    }
    return SQLITE_OK;
}

static int truncate_file(sqlite3_file *base, sqlite3_int64 size)
{
    return TEMP_FAILURE_RETRY(ftruncate(opened(base)->descriptor, size)) == 0 ? SQLITE_OK : SQLITE_IOERR_TRUNCATE;
}

static int sync_file(sqlite3_file *base, int flags)
{
    (void)flags;
    return fdatasync(opened(base)->descriptor) == 0 ? SQLITE_OK : SQLITE_IOERR_FSYNC;
}

static int measure_file(sqlite3_file *base, sqlite3_int64 *size)
{
    *size = lseek(opened(base)->descriptor, 0, SEEK_END);
    return *size >= 0 ? SQLITE_OK : SQLITE_IOERR_FSTAT;
}

/* A writer that waits for the readers to leave holds the pending byte, which keeps new ones out. */
static int raise_lock(sqlite3_file *base, int level)
{
    struct open_file *file = opened(base);
    if (level <= file->level) return SQLITE_OK;
    int status;
    if (level == SQLITE_LOCK_RESERVED) {
        status = set_lock(file->descriptor, F_WRLCK, reserved_byte);
    } else {
        short type = level == SQLITE_LOCK_SHARED ? F_RDLCK : F_WRLCK;
        status = set_lock(file->descriptor, type, pending_byte);
        if (status != SQLITE_OK) return status;
        status = set_lock(file->descriptor, type, shared_bytes);
        if (level == SQLITE_LOCK_SHARED) set_lock(file->descriptor, F_UNLCK, pending_byte);
    }
    if (status == SQLITE_OK) file->level = level;
    return status;
}

static int lower_lock(sqlite3_file *base, int level)
{
    struct open_file *file = opened(base);
    file->level = MIN(file->level, level);
    int status = set_lock(file->descriptor, file->level == SQLITE_LOCK_SHARED ? F_RDLCK : F_UNLCK, shared_bytes);
    set_lock(file->descriptor, F_UNLCK, reserved_byte);
    set_lock(file->descriptor, F_UNLCK, pending_byte);
    return status;
}

static int check_reserved(sqlite3_file *base, int *reserved)
{
    const struct open_file *file = opened(base);
    *reserved = file->level >= SQLITE_LOCK_RESERVED || others_lock(file->descriptor, reserved_byte) != F_UNLCK;
    return SQLITE_OK;
}

static int control_file(sqlite3_file *base, int operation, void *argument)
{
    (void)base, (void)operation, (void)argument;
    return SQLITE_NOTFOUND;
}

static int sector_size(sqlite3_file *base)
{
    (void)base;
    return SECTOR_BYTES;
}

static int characteristics(sqlite3_file *base)
{
    (void)base;
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE; /* As SQLite's own VFS assumes. */
}

static void name_index(const struct open_file *file, char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s-shm", file->path);
}

/* An index that nobody is using may be left from a crash, so the first to come empties it. */
static int join_index(int descriptor)
{
    short others = others_lock(descriptor, in_use_byte);
    if (others == F_WRLCK) return SQLITE_BUSY;
    if (others == F_UNLCK) {
        int status = set_lock(descriptor, F_WRLCK, in_use_byte);
        if (status != SQLITE_OK) return status;
        if (ftruncate(descriptor, 0) != 0) return SQLITE_IOERR_SHMOPEN;
    }
    return set_lock(descriptor, F_RDLCK, in_use_byte);
}

static int open_index(struct open_file *file)
{
    char path[PATH_MAX];
    struct stat database;
    name_index(file, path);
    if (fstat(file->descriptor, &database) != 0) return SQLITE_IOERR_FSTAT;
    int descriptor = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, database.st_mode & ACCESSPERMS);
    if (descriptor < 0) return SQLITE_CANTOPEN;
    /* Whoever may use the database needs the index too. Only its owner, or root, can see to that. */
    (void)!fchown(descriptor, geteuid() == 0 ? database.st_uid : (uid_t)-1, database.st_gid);
    fchmod(descriptor, database.st_mode & ACCESSPERMS);

    int status = join_index(descriptor);
    if (status == SQLITE_OK)
        file->index_descriptor = descriptor;
    else
        vfs_close_descriptor(descriptor);
    return status;
}

static bool list_regions(struct open_file *file, int count)
{
    if (count <= file->region_count) return true;
    struct mapping *regions = reallocarray(file->regions, count, sizeof *regions);
    if (!regions) return false;
    file->regions = regions;
    while (file->region_count < count) regions[file->region_count++] = (struct mapping){0};
    return true;
}

static int map_index(sqlite3_file *base, int number, int size, int may_extend, volatile void **address)
{
    struct open_file *file = opened(base);
    *address = NULL;
    int status = file->index_descriptor < 0 ? open_index(file) : SQLITE_OK;
    if (status != SQLITE_OK) return status;
    if (!list_regions(file, number + 1)) return SQLITE_IOERR_NOMEM;

    struct mapping *region = &file->regions[number];
    off_t offset = (off_t)number * size, lead = offset % getpagesize();
    if (!region->start) {
        if (lseek(file->index_descriptor, 0, SEEK_END) < offset + size) {
            if (!may_extend) return SQLITE_OK;
            /* On a full disk, writing to a hole in a mapping would raise SIGBUS. */
            if ((errno = posix_fallocate(file->index_descriptor, offset, size))) return SQLITE_IOERR_SHMSIZE;
        }
        char *start =
            mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, file->index_descriptor, offset - lead);
        if (start == MAP_FAILED) return SQLITE_IOERR_SHMMAP;
        *region = (struct mapping){start, lead + size};
    }
    *address = region->start + lead;
    return SQLITE_OK;
}

static int lock_index(sqlite3_file *base, int first, int count, int flags)
{
    short type = F_UNLCK;
    if (flags & SQLITE_SHM_LOCK) type = flags & SQLITE_SHM_SHARED ? F_RDLCK : F_WRLCK;
    return set_lock(opened(base)->index_descriptor, type, (struct byte_range){FIRST_WAL_LOCK + first, count});
}

static void order_index_accesses(sqlite3_file *base)
{
    (void)base;
    __sync_synchronize();
}

static int unmap_index(sqlite3_file *base, int delete)
{
    struct open_file *file = opened(base);
    if (file->index_descriptor < 0) return SQLITE_OK;
    for (int i = 0; i < file->region_count; i++)
        if (file->regions[i].start) munmap(file->regions[i].start, file->regions[i].size);
    free(file->regions);
    char path[PATH_MAX];
    name_index(file, path);
    if (delete) unlink(path);
    vfs_close_descriptor(file->index_descriptor);
    file->index_descriptor = -1;
    file->regions = NULL;
    file->region_count = 0;
    return SQLITE_OK;
}

static const sqlite3_io_methods methods = {
    .iVersion = 2,
    .xClose = close_file,
    .xRead = read_bytes,
    .xWrite = write_bytes,
    .xTruncate = truncate_file,
    .xSync = sync_file,
    .xFileSize = measure_file,
    .xLock = raise_lock,
    .xUnlock = lower_lock,
    .xCheckReservedLock = check_reserved,
    .xFileControl = control_file,
    .xSectorSize = sector_size,
    .xDeviceCharacteristics = characteristics,
    .xShmMap = map_index,
    .xShmLock = lock_index,
    .xShmBarrier = order_index_accesses,
    .xShmUnmap = unmap_index,
};

static sqlite3_vfs *system_vfs, own_vfs;

/* The database exists already: database_file_lock has made it. */
static int open_any_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *base, int flags, int *granted)
{
    (void)vfs;
    if (!(flags & SQLITE_OPEN_MAIN_DB)) return system_vfs->xOpen(system_vfs, path, base, flags, granted);
    struct open_file *file = opened(base);
    *file = (struct open_file){.path = path, .descriptor = open(path, O_RDWR | O_CLOEXEC), .index_descriptor = -1};
    if (file->descriptor < 0) return SQLITE_CANTOPEN;
    base->pMethods = &methods;
    if (granted) *granted = flags;
    return SQLITE_OK;
}

static void register_vfs(void)
{
    system_vfs = sqlite3_vfs_find("unix");
    own_vfs = *system_vfs;
    own_vfs.zName = "raysphere";
    own_vfs.szOsFile = MAX(system_vfs->szOsFile, (int)sizeof(struct open_file));
    own_vfs.xOpen = open_any_file;
    sqlite3_vfs_register(&own_vfs, false);
}

const char *vfs_name(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_vfs);
    return own_vfs.zName;
}
