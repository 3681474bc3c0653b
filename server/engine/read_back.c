/* Brings a stretch of a set back to the host. */
#include "engine/read_back.h"

#include "engine/jobs.h"

/* Adds the standard columns that the table leaves out. `first` is the list's first row in the set. */
static bool add_fallbacks(struct sphere_list *list, size_t first, struct arena *arena, struct error *err)
{
    for (const struct column_type *type = standard_columns; type < standard_columns + NUM_STANDARD_COLUMNS; type++) {
        if (sphere_list_find(list, type->name)) continue;
        char *values = arena_alloc(arena, list->count * column_size(type), err);
        if (!values || !sphere_list_add(list, column_named(type->name), values, arena, err)) return false;
        for (size_t row = 0; row < list->count; row++)
            column_fallback(type, first + row, values + row * column_size(type));
    }
    return true;
}

void read_spheres(struct engine *engine, struct stream *stream, struct job *job)
{
    const struct table *table = &job->target->table;
    size_t first = MIN(job->offset, table->count), count = MIN(job->limit, table->count - first);
    if (table_download(stream, table, first, count, &job->results.memory, &job->spheres, &job->error))
        add_fallbacks(&job->spheres, first, &job->results.memory, &job->error);
    else
        check_device(engine, stream, &job->error);
}
