/* Lays tables out, fills them from lists and recipes, and reads them back. */
#include "device/table.h"

#include <string.h>

#define COLUMN_ALIGNMENT 512 /* So that neighbouring work-items read whole lines of a GPU's cache. */

static uint64_t attribute_bytes(const struct set_column *column, size_t count)
{
    return column_part(column) == ATTRIBUTES ? roundup(count * column_size(column->type), COLUMN_ALIGNMENT) : 0;
}

uint64_t table_offset(const struct table *table, const char *column)
{
    uint64_t offset = 0;
    for (size_t i = 0; i < table->layout.column_count; i++) {
        if (strcmp(table->layout.columns[i].name, column) == 0) return offset;
        offset += attribute_bytes(&table->layout.columns[i], table->count);
    }
    return NO_COLUMN;
}

uint64_t table_attribute_bytes(const struct sphere_list *layout, size_t count)
{
    uint64_t size = 0;
    for (size_t i = 0; i < layout->column_count; i++) size += attribute_bytes(&layout->columns[i], count);
    return size;
}

cl_mem table_buffer(const struct table *table, const struct set_column *column)
{
    if (column_part(column) == ATTRIBUTES) return table->attributes;
    return column->type == &standard_columns[IDS_COLUMN] ? table->ids : table->spheres;
}

void table_add_column(struct stream *stream, struct table *table, struct set_column column)
{
    if (!stream_failed(stream)) sphere_list_add(&table->layout, column, NULL, &table->memory, &stream->error);
}

void table_allocate(struct stream *stream, table_allocator *allocate, enum set_part part, struct table *table)
{
    uint64_t attributes = table_attribute_bytes(&table->layout, table->count);
    if ((part & GEOMETRY) && table->count) {
        table->spheres = allocate(stream, table->count * sizeof(cl_double4));
        if (sphere_list_find(&table->layout, "ids")) table->ids = allocate(stream, table->count * sizeof(int64_t));
    }
    if ((part & ATTRIBUTES) && attributes) table->attributes = allocate(stream, attributes);
}

void table_write(struct stream *stream, const struct sphere_list *list, const struct table *table)
{
    for (size_t i = 0; i < list->column_count; i++) {
        const struct set_column *column = &list->columns[i];
        if (column->values)
            stream_write(stream, table_buffer(table, column), table_offset(table, column->name),
                         list->count * column_size(column->type), column->values);
    }
}

void table_upload(struct stream *stream, table_allocator *allocate, const struct sphere_list *list, enum set_part part,
                  struct table *table)
{
    *table = (struct table){.count = list->count};
    for (size_t i = 0; i < list->column_count; i++) table_add_column(stream, table, list->columns[i]);
    table_allocate(stream, allocate, part, table);
    table_write(stream, list, table);
}

void table_generate(struct stream *stream, const struct recipe *recipe, struct table *table)
{
    struct generator generator = {
        .low = {recipe->low[0], recipe->low[1], recipe->low[2], recipe->radius[0]},
        .high = {recipe->high[0], recipe->high[1], recipe->high[2], recipe->radius[1]},
        .seed = recipe->seed,
    };
    *table = (struct table){.count = recipe->count};
    table_add_column(stream, table, column_named("spheres"));
    table_allocate(stream, stream_keep, GEOMETRY, table);
    LAUNCH(stream, KERNEL_GENERATE_SPHERES, table->count, RECORD(generator), UINT(table->count),
           BUFFER(table->spheres));
}

void table_release(struct device *device, struct table *table)
{
    cl_mem buffers[] = {table->spheres, table->ids, table->attributes};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) memory_give(&device->memory, buffers[i], LONG_LIVED);
    arena_release(&table->memory);
    *table = (struct table){0};
}

size_t table_bytes(const struct table *table)
{
    return buffer_size(table->spheres) + buffer_size(table->ids) + buffer_size(table->attributes);
}

bool table_download(struct stream *stream, const struct table *table, size_t first, size_t count, struct arena *arena,
                    struct sphere_list *list, struct error *err)
{
    *list = (struct sphere_list){.count = count};
    for (size_t i = 0; i < table->layout.column_count && !stream_failed(stream); i++) {
        const struct set_column *column = &table->layout.columns[i];
        size_t size = column_size(column->type);
        void *values = stream_host_memory(stream, arena, count * size);
        stream_read(stream, table_buffer(table, column), table_offset(table, column->name) + first * size, count * size,
                    values);
        if (values) sphere_list_add(list, *column, values, arena, &stream->error);
    }
    return stream_finish(stream, NULL, err);
}
