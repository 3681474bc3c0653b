/* Reads the limits on memory from the kernel. */
#include "base/host_memory.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* The number at `index` on the file's first line, or `absent`. */
static uint64_t read_number(const char *path, size_t index, uint64_t absent)
{
    char line[256] = "", *start = line, *end = line;
    FILE *file = fopen(path, "re");
    if (!file) return absent;
    bool has_line = fgets(line, sizeof line, file) != NULL;
    fclose(file);
    uint64_t number = absent;
    for (size_t i = 0; has_line && i <= index; i++) {
        start = end;
        number = strtoull(start, &end, 10);
    }
    return end == start ? absent : number;
}

/* A group's limit binds all those below it. A container sees only the upper folders of its path, or just the root. */
static uint64_t least_along(const char *mount, char *group, const char *name)
{
    uint64_t least = UINT64_MAX;
    for (char *end = strchr(group, '\0'); end; end = strrchr(group, '/')) {
        char path[2 * PATH_MAX];
        *end = '\0';
        snprintf(path, sizeof path, "%s%s/%s", mount, group, name);
        uint64_t limit = read_number(path, 0, UINT64_MAX);
        least = MIN(least, limit);
    }
    return least;
}

static uint64_t control_group_limit(void)
{
    FILE *file = fopen("/proc/self/cgroup", "re");
    if (!file) return UINT64_MAX;
    uint64_t least = UINT64_MAX;
    for (char line[PATH_MAX]; fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        char *version_1 = strstr(line, ":memory:");
        uint64_t limit = UINT64_MAX;
        if (version_1)
            limit = least_along("/sys/fs/cgroup/memory", version_1 + strlen(":memory:"), "memory.limit_in_bytes");
        else if (strncmp(line, "0::", 3) == 0)
            limit = least_along("/sys/fs/cgroup", line + 3, "memory.max");
        least = MIN(least, limit);
    }
    fclose(file);
    return least;
}

/* `column` is the one of /proc/self/statm that counts against the limit. */
static uint64_t left_of(int resource, size_t column)
{
    struct rlimit limit;
    if (getrlimit(resource, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return UINT64_MAX;
    uint64_t used = read_number("/proc/self/statm", column, 0) * (uint64_t)sysconf(_SC_PAGESIZE);
    return limit.rlim_cur - MIN(used, limit.rlim_cur);
}

uint64_t host_memory_bytes(void)
{
    uint64_t least = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
    uint64_t limits[] = {control_group_limit(), left_of(RLIMIT_AS, 0), left_of(RLIMIT_DATA, 5)};
    for (size_t i = 0; i < COUNT_OF(limits); i++) least = MIN(least, limits[i]);
    return least;
}
