/* Makes tables from uploads, recipes and patches, and reads them back. */
#include "device/table.h"

#include "device/primitives.h"

#include <inttypes.h>

#define SPHERE_SIZE sizeof(cl_double4)

typedef cl_mem allocator(struct stream *stream, size_t size);

static cl_mem upload_column(struct stream *stream, allocator *allocate, const void *data, size_t size)
{
    if (!data || !size) return NULL;
    cl_mem buffer = allocate(stream, size);
    stream_write(stream, buffer, 0, size, data);
    return buffer;
}

static struct table upload_rows(struct stream *stream, allocator *allocate, const struct sphere_list *list)
{
    struct table table = {.count = list->count};
    table.spheres = upload_column(stream, allocate, list->spheres, list->count * SPHERE_SIZE);
    table.ids = upload_column(stream, allocate, list->ids, list->count * sizeof *list->ids);
    table.layers = upload_column(stream, allocate, list->layers, list->count * sizeof *list->layers);
    table.weights = upload_column(stream, allocate, list->weights, list->count * sizeof *list->weights);
    return table;
}

static bool ids_ascend(const struct sphere_list *list)
{
    for (size_t i = 1; list->ids && i < list->count; i++)
        if (list->ids[i - 1] >= list->ids[i]) return false;
    return true;
}

void table_upload(struct stream *stream, const struct sphere_list *list, struct table *table)
{
    if (ids_ascend(list))
        *table = upload_rows(stream, stream_keep, list);
    else
        table_patch(stream, &(struct table){0}, &(struct set_write){.list = *list}, table);
}

void table_generate(struct stream *stream, const struct recipe *recipe, struct table *table)
{
    struct generator generator = {
        .low = {recipe->low[0], recipe->low[1], recipe->low[2], recipe->radius[0]},
        .high = {recipe->high[0], recipe->high[1], recipe->high[2], recipe->radius[1]},
        .seed = recipe->seed,
    };
    *table = (struct table){.count = recipe->count, .spheres = stream_keep(stream, recipe->count * SPHERE_SIZE)};
    LAUNCH(stream, KERNEL_GENERATE_SPHERES, table->count, RECORD(generator), UINT(table->count),
           BUFFER(table->spheres));
}

/* `place` is where the sorted sources name one id twice. */
static void refuse_conflict(struct stream *stream, const struct sortable *sorted, size_t place, size_t first_new,
                            const struct set_write *patch)
{
    u32 sources[2];
    stream_read(stream, sorted->values, place * sizeof(u32), sizeof sources, sources);
    if (!stream_wait(stream)) return;
    size_t row = sources[0] - first_new, other = sources[1] - first_new;
    int64_t id = patch->list.ids[row];
    if (other < patch->list.count)
        error_set(&stream->error, ERROR_BAD_INPUT, "ids[%zu] and ids[%zu] are both %" PRId64 "; ids must be unique",
                  row, other, id);
    else
        error_set(&stream->error, ERROR_BAD_INPUT,
                  "ids[%zu] and delete[%zu] are both %" PRId64 "; write an id or delete it, not both", row,
                  other - patch->list.count, id);
}

void table_patch(struct stream *stream, const struct table *old, const struct set_write *patch, struct table *table)
{
    *table = (struct table){0};
    size_t first_new = old->count, first_deletion = first_new + patch->list.count;
    size_t count = first_deletion + patch->deleted_count;
    if (!count) return;
    struct table new = upload_rows(stream, stream_scratch, &patch->list);
    cl_mem deleted =
        upload_column(stream, stream_scratch, patch->deleted, patch->deleted_count * sizeof *patch->deleted);
    static const u32 no_conflict = UINT32_MAX;
    cl_mem conflicts = upload_column(stream, stream_scratch, &no_conflict, sizeof no_conflict);
    cl_mem places = stream_scratch(stream, (count + 1) * sizeof(u32));
    struct sortable sorted = sortable_new(stream, stream_scratch(stream, count * sizeof(u32)), count);

    cl_mem ids[] = {old->ids, new.ids, deleted};
    size_t firsts[] = {0, first_new, first_deletion, count};
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        LAUNCH(stream, KERNEL_LIST_IDS, firsts[i + 1] - firsts[i], BUFFER(ids[i]), UINT(firsts[i + 1] - firsts[i]),
               UINT(firsts[i]), BUFFER(sorted.keys), BUFFER(sorted.values));
    radix_sort(stream, &sorted, 0, count);
    LAUNCH(stream, KERNEL_MARK_SURVIVORS, count, BUFFER(sorted.keys), BUFFER(sorted.values), UINT(count),
           UINT(first_new), UINT(first_deletion), BUFFER(places), BUFFER(conflicts));
    scan(stream, places, count);

    u32 survivors = 0, conflict = no_conflict;
    stream_read(stream, places, count * sizeof(u32), sizeof survivors, &survivors);
    stream_read(stream, conflicts, 0, sizeof conflict, &conflict);
    if (stream_wait(stream) && conflict != no_conflict) refuse_conflict(stream, &sorted, conflict, first_new, patch);

    table->count = survivors;
    table->spheres = stream_keep(stream, survivors * SPHERE_SIZE);
    table->ids = stream_keep(stream, survivors * sizeof(int64_t));
    if (old->layers || new.layers) table->layers = stream_keep(stream, survivors * sizeof(uint32_t));
    if (old->weights || new.weights) table->weights = stream_keep(stream, survivors * sizeof(double));
    LAUNCH(stream, KERNEL_GATHER_SURVIVORS, count, BUFFER(sorted.keys), BUFFER(sorted.values), BUFFER(places),
           UINT(count), UINT(first_new), BUFFER(old->spheres), BUFFER(old->layers), BUFFER(old->weights),
           BUFFER(new.spheres), BUFFER(new.layers), BUFFER(new.weights), BUFFER(table->spheres), BUFFER(table->ids),
           BUFFER(table->layers), BUFFER(table->weights));
}

uint64_t table_offset(const struct table *table, const char *column)
{
    (void)table, (void)column;
    return NO_COLUMN;
}

void table_release(struct device *device, struct table *table)
{
    cl_mem buffers[] = {table->spheres, table->ids, table->layers, table->weights};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) memory_give(&device->memory, buffers[i], LONG_LIVED);
    *table = (struct table){0};
}

size_t table_bytes(const struct table *table)
{
    return buffer_size(table->spheres) + buffer_size(table->ids) + buffer_size(table->layers) +
           buffer_size(table->weights);
}

static void *read_column(struct stream *stream, cl_mem buffer, size_t row_size, size_t first, size_t count,
                         struct arena *arena)
{
    if (!buffer || stream_failed(stream)) return NULL;
    void *column = arena_alloc(arena, count * row_size, &stream->error);
    stream_read(stream, buffer, first * row_size, count * row_size, column);
    return column;
}

bool table_download(struct stream *stream, const struct table *table, size_t first, size_t count, struct arena *arena,
                    struct sphere_list *list, struct error *err)
{
    list->count = count;
    list->spheres = read_column(stream, table->spheres, SPHERE_SIZE, first, count, arena);
    list->ids = read_column(stream, table->ids, sizeof *list->ids, first, count, arena);
    list->layers = read_column(stream, table->layers, sizeof *list->layers, first, count, arena);
    list->weights = read_column(stream, table->weights, sizeof *list->weights, first, count, arena);
    return stream_finish(stream, NULL, err);
}
