/* Locks and identities of the database's files. */
#include "store/database_file.h"

#include "store/format.h"
#include "store/vfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

static bool fail_with_errno(struct error *err)
{
    return fail(err, ERROR_STORE, "%s", errno == EWOULDBLOCK ? "another raysphere is using it" : strerror(errno));
}

bool database_file_lock(struct database_file *file, const char *path, struct error *err)
{
    static const char *const suffixes[NUM_FILES] = {[WAL_FILE] = "-wal", [INDEX_FILE] = "-shm"};
    *file = (struct database_file){.descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644), .wal_descriptor = -1};
    if (file->descriptor < 0 || flock(file->descriptor, LOCK_EX | LOCK_NB) != 0) return fail_with_errno(err);
    file->paths[MAIN_FILE] = realpath(path, NULL);
    if (!file->paths[MAIN_FILE]) return fail_with_errno(err);
    for (int i = WAL_FILE; i < NUM_FILES; i++) {
        char *beside;
        if (asprintf(&beside, "%s%s", file->paths[MAIN_FILE], suffixes[i]) < 0) return fail_with_errno(err);
        file->paths[i] = beside;
    }
    return format_check_header(file->descriptor, err);
}

bool database_file_watch(struct database_file *file, struct error *err)
{
    for (int i = 0; i < NUM_FILES; i++)
        if (stat(file->paths[i], &file->opened[i]) != 0) return fail_with_errno(err);
    database_file_note_age(file);
    file->wal_descriptor = open(file->paths[WAL_FILE], O_RDONLY | O_CLOEXEC);
    return file->wal_descriptor >= 0 || fail_with_errno(err);
}

static bool is_in_place(const struct database_file *file, int index)
{
    struct stat named;
    return stat(file->paths[index], &named) == 0 && named.st_dev == file->opened[index].st_dev &&
           named.st_ino == file->opened[index].st_ino;
}

void database_file_note_age(struct database_file *file)
{
    int64_t age = format_read_age(file->descriptor);
    if (age > file->age) file->age = age;
}

bool database_file_is_overwritten(struct database_file *file)
{
    int64_t noted = file->age; /* First, since a checkpoint may raise both. */
    return format_read_age(file->descriptor) < noted;
}

bool database_file_check(struct database_file *file, struct error *err)
{
    int lost = 0;
    while (lost < NUM_FILES && is_in_place(file, lost)) lost++;
    if (lost == NUM_FILES && !database_file_is_overwritten(file)) return true;
    return fail(err, ERROR_UNAVAILABLE,
                "the database file %s was removed or replaced, so a write would be lost at the next start; put the "
                "file back, or read out the sets that you need and restart",
                strrchr(file->paths[lost % NUM_FILES], '/') + 1);
}

void database_file_unwatch(struct database_file *file)
{
    if (file->wal_descriptor < 0) return;
    if (is_in_place(file, MAIN_FILE) && !database_file_is_overwritten(file)) return;
    for (int i = WAL_FILE; i < NUM_FILES; i++)
        if (is_in_place(file, i)) unlink(file->paths[i]);
}

void database_file_close(struct database_file *file)
{
    if (file->wal_descriptor >= 0) close(file->wal_descriptor);
    if (file->descriptor >= 0) {
        flock(file->descriptor, LOCK_UN); /* A forked child may keep the descriptor. */
        vfs_close_descriptor(file->descriptor);
    }
    for (int i = 0; i < NUM_FILES; i++) free(file->paths[i]);
}
