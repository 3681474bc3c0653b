/* Feeds the store from a table, a chunk of rows at a time. */
#include "engine/store_version.h"

struct table_source {
    struct stream *stream;
    const struct table *table;
};

static bool read_rows(void *context, size_t first, size_t count, struct arena *arena, struct sphere_list *rows,
                      struct error *err)
{
    const struct table_source *source = context;
    return table_download(source->stream, source->table, first, count, arena, rows, err);
}

bool store_version(struct store *store, struct stream *stream, const struct set_write *write, const struct set *old,
                   struct set *set, struct error *err)
{
    struct table_source source = {stream, &set->table};
    struct set_contents contents = {&set->info, &set->table.layout, read_rows, &source, write_changes_geometry(write)};
    if (!store_next_version(store, &set->info.version, err)) return false;
    if (!set->info.durable) return !old || !old->info.durable || store_delete_set(store, set->info.name, err);
    if (write->kind == WRITE_PATCH) return store_patch_set(store, &contents, write, err);
    return store_write_set(store, &contents, err);
}
