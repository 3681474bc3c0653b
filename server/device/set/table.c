/* Lays tables out, fills them from lists and recipes, and reads them back. */
#include "device/set/table.h"

#include "kernels/shared/patch.h"

#include <string.h>

#define COLUMN_ALIGNMENT 512 /* So that neighbouring work-items read whole lines of a GPU's cache. */
#define RELAY_SIZE (4 * MIB)
#define MOST_MEASURERS ((size_t)1 << 15)
#define CPU_MEASURING_RUN 1024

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

static struct set_column column_for(const char *channel)
{
    return strcmp(channel, WEIGHT_CHANNEL) == 0 ? column_named("weights") : column_of_channel(channel);
}

uint64_t table_channel_offset(const struct table *table, const char *channel)
{
    return table_offset(table, column_for(channel).name);
}

struct value_range table_channel_range(const struct table *table, const char *channel)
{
    const struct set_column *column = sphere_list_find(&table->layout, column_for(channel).name);
    return column ? table->ranges[column - table->layout.columns] : (struct value_range){0, 1};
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

/* Where a column starts. */
struct column_place {
    cl_mem buffer;
    uint64_t offset;
    cl_mem rows; /* Those to visit. NULL: one after another. */
};

static struct column_place locate(const struct table *table, const struct set_column *column, cl_mem rows)
{
    return (struct column_place){table_buffer(table, column), table_offset(table, column->name), rows};
}

static void move_rows(struct stream *stream, struct column_place from, struct column_place to, size_t row_size,
                      size_t first, size_t count)
{
    struct row_move move = {from.offset / sizeof(u32), to.offset / sizeof(u32), (u32)first, (u32)count,
                            .row_words = (u32)(row_size / sizeof(u32))};
    LAUNCH(stream, KERNEL_MOVE_ROWS, count, RECORD(move), BUFFER(from.buffer), BUFFER(from.rows), BUFFER(to.buffer),
           BUFFER(to.rows));
}

/* What `count` rows of any column pass through to be permuted. Its buffer is NULL if they need not be. */
static struct column_place new_relay(struct stream *stream, const struct table *table, size_t count)
{
    size_t size = table->order.rows ? MIN(count * sizeof(cl_double4), RELAY_SIZE) : 0;
    return (struct column_place){.buffer = size ? stream_scratch(stream, size) : NULL};
}

void table_write(struct stream *stream, const struct sphere_list *list, enum set_part part, const struct table *table)
{
    struct column_place relay = new_relay(stream, table, list->count);
    for (size_t i = 0; i < list->column_count; i++) {
        const struct set_column *column = &list->columns[i];
        if (!(column_part(column) & part)) continue;
        struct column_place target = locate(table, column, table->order.rows);
        size_t size = column_size(column->type), step = RELAY_SIZE / size;
        if (!relay.buffer) stream_write(stream, target.buffer, target.offset, list->count * size, column->values);
        for (size_t done = 0; relay.buffer && done < list->count; done += step) {
            size_t count = MIN(step, list->count - done);
            stream_write(stream, relay.buffer, 0, count * size, (const char *)column->values + done * size);
            move_rows(stream, relay, target, size, done, count);
            stream_wait(stream); /* A stream holds only so many commands. */
        }
    }
}

void table_copy_column(struct stream *stream, const struct table *from, const struct set_column *column,
                       const struct table *table)
{
    move_rows(stream, locate(from, column, NULL), locate(table, column, NULL), column_size(column->type), 0,
              table->count);
}

static double from_upper_half(u32 half)
{
    union {
        uint64_t bits;
        double real;
    } value = {(uint64_t)half << 32};
    return value.real;
}

void table_measure(struct stream *stream, struct table *table)
{
    size_t columns = table->layout.column_count, size = 2 * columns * sizeof(u32);
    if (stream_failed(stream)) return;
    table->ranges = arena_alloc(&table->memory, columns * sizeof *table->ranges, &stream->error);
    if (!table->ranges) return;
    memset(table->ranges, 0, columns * sizeof *table->ranges);
    if (!table->attributes) return;

    size_t run = stream->device->tuning.on_cpu ? CPU_MEASURING_RUN : 1;
    cl_mem reaches = stream_scratch(stream, size);
    stream_zero(stream, reaches, size);
    for (size_t i = 0; i < columns; i++) {
        const struct set_column *column = &table->layout.columns[i];
        if (column_part(column) != ATTRIBUTES || column->type->element != ELEMENT_DOUBLE) continue;
        cl_ulong offset = table_offset(table, column->name);
        LAUNCH(stream, KERNEL_MEASURE_COLUMN, MIN(howmany(table->count, run), MOST_MEASURERS),
               BUFFER(table->attributes), RECORD(offset), UINT(table->count), UINT(run), UINT(i), BUFFER(reaches));
    }
    const u32 *halves = stream->staging;
    stream_read(stream, reaches, 0, size, stream->staging);
    if (!stream_wait(stream)) return;
    for (size_t i = 0; i < columns; i++)
        table->ranges[i] = (struct value_range){-from_upper_half(halves[2 * i]), from_upper_half(halves[2 * i + 1])};
}

void table_upload(struct stream *stream, table_allocator *allocate, const struct sphere_list *list, enum set_part part,
                  struct table *table)
{
    *table = (struct table){.count = list->count};
    for (size_t i = 0; i < list->column_count; i++) table_add_column(stream, table, list->columns[i]);
    table_allocate(stream, allocate, part, table);
    table_write(stream, list, part, table);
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

void table_lend_geometry(const struct table *from, struct table *table)
{
    table->spheres = from->spheres;
    table->ids = from->ids;
    table->order = from->order;
}

void table_release_order(struct device *device, struct table *table)
{
    memory_give(&device->memory, table->order.rows, LONG_LIVED);
    memory_give(&device->memory, table->order.places, LONG_LIVED);
    table->order = (struct set_order){0};
}

void table_release(struct device *device, struct table *table)
{
    table_release_order(device, table);
    cl_mem buffers[] = {table->spheres, table->ids, table->attributes, table->child_layers};
    for (size_t i = 0; i < COUNT_OF(buffers); i++) memory_give(&device->memory, buffers[i], LONG_LIVED);
    arena_release(&table->memory);
    *table = (struct table){0};
}

size_t table_bytes(const struct table *table)
{
    return buffer_size(table->spheres) + buffer_size(table->ids) + buffer_size(table->attributes) +
           buffer_size(table->child_layers) + buffer_size(table->order.rows) + buffer_size(table->order.places);
}

bool table_download(struct stream *stream, const struct table *table, size_t first, size_t count, struct arena *arena,
                    struct sphere_list *list, struct error *err)
{
    *list = (struct sphere_list){.count = count};
    struct column_place relay = new_relay(stream, table, count);
    for (size_t i = 0; i < table->layout.column_count && !stream_failed(stream); i++) {
        const struct set_column *column = &table->layout.columns[i];
        struct column_place source = locate(table, column, table->order.rows);
        size_t size = column_size(column->type), step = RELAY_SIZE / size;
        char *values = stream_host_memory(stream, arena, count * size);
        if (!values) break;
        if (!relay.buffer) stream_read(stream, source.buffer, source.offset + first * size, count * size, values);
        for (size_t done = 0; relay.buffer && done < count; done += step) {
            size_t rows = MIN(step, count - done);
            move_rows(stream, source, relay, size, first + done, rows);
            stream_read(stream, relay.buffer, 0, rows * size, values + done * size);
            stream_wait(stream);
        }
        sphere_list_add(list, *column, values, arena, &stream->error);
    }
    return stream_finish(stream, NULL, err);
}
