/* Resolves the kernels' includes, since a driver would look for them on disk. */
#include "device/runtime/sources.h"

#include "base/common.h"
#include "base/embedded.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#define MOST_FILES 64
#define INCLUDE "#include \"kernels/"

struct joiner {
    FILE *text;
    const struct embedded_file *taken[MOST_FILES];
    size_t count;
};

/* Markers make the build log name the real files. */
static void add_file(struct joiner *joiner, const char *name) // NOLINT(misc-no-recursion)
{
    char path[96];
    snprintf(path, sizeof path, "kernels/%.*s", (int)strcspn(name, "\""), name);
    const struct embedded_file *file = embedded_find(path);
    assert(file && joiner->count < MOST_FILES);
    for (size_t i = 0; i < joiner->count; i++)
        if (joiner->taken[i] == file) return;
    joiner->taken[joiner->count++] = file;

    fprintf(joiner->text, "#line 1 \"%s\"\n", path);
    unsigned number = 1;
    for (const char *line = file->data, *end; (end = strchr(line, '\n')); line = end + 1, number++) {
        if (strncmp(line, INCLUDE, strlen(INCLUDE)) == 0) {
            add_file(joiner, line + strlen(INCLUDE));
            fprintf(joiner->text, "#line %u \"%s\"\n", number + 1, path);
        } else {
            fwrite(line, 1, (size_t)(end + 1 - line), joiner->text);
        }
    }
}

char *join_sources(const char *const names[MOST_SOURCES])
{
    char *text = NULL;
    size_t size;
    struct joiner joiner = {.text = open_memstream(&text, &size)};
    if (!joiner.text) return NULL;
    for (size_t i = 0; i < MOST_SOURCES && names[i]; i++) add_file(&joiner, names[i]);
    fclose(joiner.text);
    return text;
}
