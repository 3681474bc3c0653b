/* Launches the kernels of merge_rows.cl. */
#include "device/set/patch.h"

#include "device/runtime/primitives.h"
#include "kernels/shared/patch.h"

#include <inttypes.h>

struct row_merge {
    struct stream *stream;
    const struct set_write *patch;
    const struct table *old;
    struct table new; /* The patch's rows, in scratch. */
    size_t count;     /* Of sources. */
    struct sortable sorted;
    cl_mem rows; /* The scan of the survivors: each one's row in the next table. */
};

/* `table` is what the column goes into. */
static struct column_patch plan_column(const struct row_merge *merge, const struct set_column *column,
                                       const struct table *table)
{
    uint64_t old_offset = table_offset(merge->old, column->name), new_offset = table_offset(&merge->new, column->name);
    struct column_patch plan = {
        .old_start = old_offset / sizeof(u32),
        .new_start = new_offset / sizeof(u32),
        .start = table_offset(table, column->name) / sizeof(u32),
        .row_words = (u32)(column_size(column->type) / sizeof(u32)),
        .steps[OLD_ROWS] = {(u32)merge->old->count, old_offset == NO_COLUMN ? STEP_KEEPS : STEP_SETS},
        .steps[NEW_ROWS] = {(u32)(merge->old->count + merge->new.count),
                            new_offset == NO_COLUMN ? STEP_KEEPS : STEP_SETS},
        .steps[DELETIONS] = {(u32)merge->count, STEP_DELETES},
    };
    column_fallback(column->type, 0, plan.fallback);
    return plan;
}

static void gather_column(const struct row_merge *merge, const struct set_column *column, const struct table *table)
{
    struct column_patch plan = plan_column(merge, column, table);
    LAUNCH(merge->stream, KERNEL_GATHER_COLUMN, merge->count, BUFFER(merge->sorted.keys), BUFFER(merge->sorted.values),
           BUFFER(merge->rows), UINT(merge->count), RECORD(plan), BUFFER(table_buffer(merge->old, column)),
           BUFFER(table_buffer(&merge->new, column)), BUFFER(table_buffer(table, column)));
}

/* `place` is where the sorted sources name one id twice. */
static void refuse_conflict(const struct row_merge *merge, size_t place)
{
    struct error *err = &merge->stream->error;
    u32 sources[2];
    stream_read(merge->stream, merge->sorted.values, place * sizeof(u32), sizeof sources, sources);
    if (!stream_wait(merge->stream)) return;
    size_t row = sources[0] - merge->old->count, other = sources[1] - merge->old->count, rows = merge->new.count;
    const size_t *lines = merge->patch->notes.lines;
    int64_t id = sphere_list_ids(&merge->patch->list)[row];
    if (lines)
        error_set(err, ERROR_BAD_INPUT,
                  "line %zu repeats the id %" PRId64 " of line %zu; ids must be unique; ?columns=id:_ numbers the "
                  "rows instead",
                  lines[other], id, lines[row]);
    else if (other < rows)
        error_set(err, ERROR_BAD_INPUT, "ids[%zu] and ids[%zu] are both %" PRId64 "; ids must be unique", row, other,
                  id);
    else
        error_set(err, ERROR_BAD_INPUT,
                  "ids[%zu] and delete[%zu] are both %" PRId64 "; write an id or delete it, not both", row,
                  other - rows, id);
    error_set_index(err, other < rows ? other : row);
}

static u64 largest_id(const struct row_merge *merge)
{
    const struct set_write *patch = merge->patch;
    const int64_t *ids = sphere_list_ids(&patch->list);
    u64 largest = merge->old->count;
    if (merge->old->ids) {
        stream_read(merge->stream, merge->old->ids, (merge->old->count - 1) * sizeof largest, sizeof largest, &largest);
        stream_wait(merge->stream);
    }
    for (size_t i = 0; i < patch->list.count; i++) largest = MAX(largest, ids ? (u64)ids[i] : i);
    for (size_t i = 0; i < patch->deleted_count; i++) largest = MAX(largest, (u64)patch->deleted[i]);
    return largest;
}

static void sort_sources(struct row_merge *merge)
{
    struct stream *stream = merge->stream;
    const struct set_write *patch = merge->patch;
    cl_mem deleted = patch->deleted_count ? stream_scratch(stream, patch->deleted_count * sizeof(int64_t)) : NULL;
    stream_write(stream, deleted, 0, patch->deleted_count * sizeof(int64_t), patch->deleted);
    merge->sorted = sortable_new(stream, stream_scratch(stream, merge->count * sizeof(u32)), merge->count);

    cl_mem ids[NUM_STEPS] = {merge->old->ids, merge->new.ids, deleted};
    size_t counts[NUM_STEPS] = {merge->old->count, merge->new.count, patch->deleted_count};
    for (size_t step = 0, first = 0; step < NUM_STEPS; first += counts[step++])
        LAUNCH(stream, KERNEL_LIST_IDS, counts[step], BUFFER(ids[step]), UINT(counts[step]), UINT(first),
               BUFFER(merge->sorted.keys), BUFFER(merge->sorted.values));
    radix_sort(stream, &merge->sorted, 0, merge->count, largest_id(merge));
}

/* Returns their number. */
static size_t place_survivors(struct row_merge *merge)
{
    struct stream *stream = merge->stream;
    struct set_column column = column_named("spheres");
    struct column_patch spheres = plan_column(merge, &column, merge->old);
    static const u32 no_faults[2] = {UINT32_MAX, UINT32_MAX};
    cl_mem fault_buffer = stream_scratch(stream, sizeof no_faults);
    stream_write(stream, fault_buffer, 0, sizeof no_faults, no_faults);
    merge->rows = stream_scratch(stream, (merge->count + 1) * sizeof(u32));
    LAUNCH(stream, KERNEL_MARK_SURVIVORS, merge->count, BUFFER(merge->sorted.keys), BUFFER(merge->sorted.values),
           UINT(merge->count), RECORD(spheres), BUFFER(merge->rows), BUFFER(fault_buffer));
    scan(stream, merge->rows, merge->count);

    u32 survivors = 0, faults[2] = {0};
    stream_read(stream, merge->rows, merge->count * sizeof(u32), sizeof survivors, &survivors);
    stream_read(stream, fault_buffer, 0, sizeof faults, faults);
    if (!stream_wait(stream)) return 0;
    if (faults[0] != UINT32_MAX)
        refuse_conflict(merge, faults[0]);
    else if (faults[1] != UINT32_MAX)
        fail_at(&stream->error, faults[1], ERROR_BAD_INPUT,
                "ids[%" PRIu32 "] is %" PRId64 ", which is not in the set; to add a sphere, send spheres too",
                faults[1], sphere_list_ids(&merge->patch->list)[faults[1]]);
    return survivors;
}

/* Gives the table its order too, unless that turns out to be the order of the ids. */
static void gather_ids(const struct row_merge *merge, struct table *table)
{
    struct stream *stream = merge->stream;
    if (!table->count) return;
    struct set_column column = column_named("spheres");
    struct column_patch spheres = plan_column(merge, &column, merge->old);
    cl_mem held = merge->sorted.spare_keys, flag = stream_scratch(stream, sizeof(u32)); /* The sort is over. */
    stream_zero(stream, held, merge->count * sizeof(u32));
    stream_zero(stream, flag, sizeof(u32));
    LAUNCH(stream, KERNEL_MARK_SENIORITIES, merge->count, BUFFER(merge->sorted.keys), BUFFER(merge->sorted.values),
           BUFFER(merge->rows), UINT(merge->count), RECORD(spheres), BUFFER(merge->old->order.places), BUFFER(held));
    scan(stream, held, merge->count);

    table->order.rows = stream_keep(stream, table->count * sizeof(u32));
    table->order.places = stream_keep(stream, table->count * sizeof(u32));
    LAUNCH(stream, KERNEL_GATHER_IDS, merge->count, BUFFER(merge->sorted.keys), BUFFER(merge->sorted.values),
           BUFFER(merge->rows), UINT(merge->count), RECORD(spheres), BUFFER(merge->old->order.places), BUFFER(held),
           BUFFER(table->ids), BUFFER(table->order.places), BUFFER(table->order.rows), BUFFER(flag));
    u32 differs_from_ids = 0;
    stream_read(stream, flag, 0, sizeof differs_from_ids, &differs_from_ids);
    if (stream_wait(stream) && !differs_from_ids) table_release_order(stream->device, table);
}

static void merge_by_id(struct stream *stream, const struct table *old, const struct set_write *patch,
                        struct table *table)
{
    struct row_merge merge = {
        .stream = stream, .patch = patch, .old = old, .count = old->count + patch->list.count + patch->deleted_count};
    if (!merge.count) return;
    table_upload(stream, stream_scratch, &patch->list, WHOLE_SET, &merge.new);
    sort_sources(&merge);
    table->count = place_survivors(&merge);

    enum set_part part = write_changes_geometry(patch) ? WHOLE_SET : ATTRIBUTES;
    table_allocate(stream, stream_keep, part, table);
    for (size_t i = 0; i < table->layout.column_count; i++) {
        const struct set_column *column = &table->layout.columns[i];
        if (!(column_part(column) & part)) continue;
        if (column->type != &standard_columns[IDS_COLUMN])
            gather_column(&merge, column, table);
        else
            gather_ids(&merge, table);
    }
    arena_release(&merge.new.memory);
}

static void replace_columns(struct stream *stream, const struct table *old, const struct sphere_list *list,
                            struct table *table)
{
    if (list->column_count && list->count != old->count && !stream_failed(stream))
        error_set(&stream->error, ERROR_BAD_INPUT,
                  "%s has length %zu, but the set has %zu spheres; give a value for each, or say whose with ids",
                  list->columns[0].name, list->count, old->count);
    table->count = old->count;
    table_allocate(stream, stream_keep, ATTRIBUTES, table);
    struct table whole = *table;
    table_lend_geometry(old, &whole);
    table_write(stream, list, ATTRIBUTES, &whole);
    for (size_t i = 0; i < table->layout.column_count; i++) {
        const struct set_column *column = &table->layout.columns[i];
        if (column_part(column) == ATTRIBUTES && !sphere_list_find(list, column->name))
            table_copy_column(stream, old, column, table);
    }
}

void table_patch(struct stream *stream, const struct table *old, const struct set_write *patch, struct table *table)
{
    *table = (struct table){0};
    for (size_t i = 0; i < old->layout.column_count; i++)
        if (!write_drops(patch, &old->layout.columns[i])) table_add_column(stream, table, old->layout.columns[i]);
    for (size_t i = 0; i < patch->list.column_count; i++)
        if (column_part(&patch->list.columns[i]) == ATTRIBUTES) table_add_column(stream, table, patch->list.columns[i]);
    if (write_changes_geometry(patch)) {
        table_add_column(stream, table, column_named("spheres"));
        table_add_column(stream, table, column_named("ids"));
    }

    if (write_covers_set(patch))
        replace_columns(stream, old, &patch->list, table);
    else
        merge_by_id(stream, old, patch, table);
}

static bool ids_ascend(const struct sphere_list *list)
{
    const int64_t *ids = sphere_list_ids(list);
    for (size_t i = 1; ids && i < list->count; i++)
        if (ids[i - 1] >= ids[i]) return false;
    return true;
}

void table_put(struct stream *stream, const struct set_write *put, enum set_part part, struct table *table)
{
    if (ids_ascend(&put->list)) {
        table_upload(stream, stream_keep, &put->list, part, table);
        return;
    }
    struct set_write geometry = *put;
    geometry.list.column_count = IDS_COLUMN + 1;
    table_patch(stream, &(struct table){0}, &geometry, table);
    for (size_t i = IDS_COLUMN + 1; i < put->list.column_count; i++)
        table_add_column(stream, table, put->list.columns[i]);
    table_allocate(stream, stream_keep, part & ATTRIBUTES, table);
    table_write(stream, &put->list, part & ATTRIBUTES, table);
}
