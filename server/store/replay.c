/* Sorts the stored sources by id, and lets kernels/shared/patch.h decide among them. */
#include "store/replay.h"

#include "store/internal.h"

#include "kernels/shared/layout.h"
#include "kernels/shared/patch.h"

#include <stdlib.h>

/* Write i has step 2i for its rows, and step 2i+1 for its deletions. */
enum half { ROWS, DELETED, NUM_HALVES };

struct stored_write {
    int64_t version;
    uint64_t counts[NUM_HALVES];
    bool is_whole, has_spheres;
    bool appends;     /* False: it left the set in id order. */
    bool covers_base; /* Its values belong to the sources of the base, and its own steps are empty. */
    uint64_t rows_read;
};

struct replay {
    sqlite3 *reader;
    const char *set;
    struct stored_write *writes;
    struct patch_step *steps;
    size_t write_count, source_count, row_count;

    /* For a set with patches: */
    u64 *ids; /* These two are sorted by id. */
    u32 *sources;
    u32 *lasts; /* For each row of the set, its last place in those. */
};

static size_t step_start(const struct replay *replay, size_t step)
{
    return step ? replay->steps[step - 1].end : 0;
}

static u32 decide(const struct replay *replay, size_t last)
{
    return deciding_source(replay->ids, replay->sources, (u32)last, replay->steps,
                           (u32)(NUM_HALVES * replay->write_count));
}

static bool read_write(sqlite3_stmt *row, void *item, struct arena *arena, struct error *err)
{
    (void)arena, (void)err;
    *(struct stored_write *)item = (struct stored_write){
        .version = sqlite3_column_int64(row, 0),
        .counts = {sqlite3_column_int64(row, 1), sqlite3_column_int64(row, 2)},
        .has_spheres = sqlite3_column_int(row, 3),
        .covers_base = sqlite3_column_int(row, 4),
        .is_whole = sqlite3_column_int(row, 5),
        .appends = sqlite3_column_int(row, 6),
    };
    return true;
}

static bool number_sources(struct replay *replay, struct arena *scratch, struct error *err)
{
    const char *sql = "SELECT version, sphere_count, deleted_count, kind = 'spheres', kind = 'columns',"
                      " piece_count = (SELECT count(*) FROM pieces WHERE version = writes.version), appends"
                      " FROM writes WHERE set_name = ? ORDER BY version";
    struct sql_items writes = {.read = read_write, .item_size = sizeof *replay->writes, .arena = scratch};
    if (!sql_read_items(replay->reader, sql, SQL_VALUES(sql_text(replay->set)), &writes, err)) return false;
    replay->writes = writes.items;
    replay->write_count = writes.count;
    if (!writes.count || !replay->writes[0].has_spheres) return set_is_damaged(replay->set, err);
    replay->steps = arena_alloc(scratch, NUM_HALVES * writes.count * sizeof *replay->steps, err);
    if (!replay->steps) return false;

    for (size_t step = 0; step < NUM_HALVES * writes.count; step++) {
        const struct stored_write *write = &replay->writes[step / NUM_HALVES];
        uint64_t count = write->covers_base ? 0 : write->counts[step % NUM_HALVES];
        bool fits_base = !write->covers_base || !write->counts[ROWS] || write->counts[ROWS] == replay->steps[0].end;
        if (!write->is_whole || !fits_base || count >= NO_SOURCE - replay->source_count)
            return set_is_damaged(replay->set, err);
        replay->source_count += count;
        replay->steps[step] = (struct patch_step){(u32)replay->source_count, STEP_DELETES};
    }
    return true;
}

/* The pieces of one name, on their way into an array that has a row for each source. */
struct gathering {
    struct replay *replay;
    const char *name;
    int64_t since;
    enum half half;
    size_t row_size;
    char *values;
};

static int by_version(const void *version, const void *write)
{
    int64_t a = *(const int64_t *)version, b = ((const struct stored_write *)write)->version;
    return (a > b) - (a < b);
}

static bool take_piece(void *context, sqlite3_stmt *row, struct error *err)
{
    const struct gathering *column = context;
    const struct replay *replay = column->replay;
    int64_t version = sqlite3_column_int64(row, 0);
    struct stored_write *write = bsearch(&version, replay->writes, replay->write_count, sizeof *write, by_version);
    const void *data = sqlite3_column_blob(row, 2);
    uint64_t first = sqlite3_column_int64(row, 1), size = sqlite3_column_bytes(row, 2), rows = size / column->row_size;
    if (!write || !data || size % column->row_size || first != write->rows_read ||
        rows > write->counts[column->half] - first)
        return set_is_damaged(replay->set, err);
    size_t step = write->covers_base ? 0 : NUM_HALVES * (size_t)(write - replay->writes) + column->half;
    memcpy(column->values + (step_start(replay, step) + first) * column->row_size, data, size);
    write->rows_read += rows;
    return true;
}

/* Leaves in each write's `rows_read` all of its rows, or 0 if it has no such pieces. A write's pieces come in the order
 * of their index; ORDER BY would have SQLite sort their data. */
static bool gather(struct gathering column, struct error *err)
{
    const char *sql =
        "SELECT version, first_row, data FROM set_pieces WHERE set_name = ? AND name = ? AND version >= ?";
    struct replay *replay = column.replay;
    for (size_t i = 0; i < replay->write_count; i++) replay->writes[i].rows_read = 0;
    if (!sql_each_row(replay->reader, sql,
                      SQL_VALUES(sql_text(replay->set), sql_text(column.name), sql_integer(column.since)), take_piece,
                      &column, err))
        return false;

    bool is_spheres = strcmp(column.name, "spheres") == 0, is_ids = strcmp(column.name, "ids") == 0;
    for (size_t i = 0; i < replay->write_count; i++) {
        const struct stored_write *write = &replay->writes[i];
        bool needed =
            column.half == DELETED || (is_spheres && write->has_spheres) || (is_ids && i && !write->covers_base);
        if ((needed || write->rows_read) && write->rows_read != write->counts[column.half])
            return set_is_damaged(replay->set, err);
    }
    return true;
}

/* A stable radix sort, since a base that was given in no order is too long for qsort. */
static void sort_by_id(u32 *sources, u32 *spare, size_t count, const u64 *source_ids)
{
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    u64 used_bits = 0;
    for (size_t i = 0; i < count; i++) used_bits |= source_ids[sources[i]];
    for (unsigned shift = 0; shift < 64 && used_bits >> shift; shift += DIGIT_BITS) {
        u32 starts[DIGITS + 1] = {0};
        for (size_t i = 0; i < count; i++) starts[(source_ids[sources[i]] >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++) spare[starts[(source_ids[sources[i]] >> shift) % DIGITS]++] = sources[i];
        memcpy(sources, spare, count * sizeof *sources);
    }
}

/* As far as the first ids rise, which is often through the base, they need no sort. The rest wait at the end, which the
 * merge does not overtake. */
static void sort_sources(struct replay *replay, const u64 *source_ids)
{
    size_t count = replay->source_count, rising = MIN(count, 1);
    while (rising < count && source_ids[rising - 1] < source_ids[rising]) rising++;
    u32 *sources = replay->sources;
    for (size_t i = rising; i < count; i++) sources[i] = (u32)i;
    sort_by_id(sources + rising, replay->lasts, count - rising, source_ids);
    for (size_t place = 0, next = 0, other = rising; place < count; place++) {
        bool takes_next = next < rising && (other == count || source_ids[next] <= source_ids[sources[other]]);
        sources[place] = takes_next ? (u32)next++ : sources[other++];
        replay->ids[place] = source_ids[sources[place]];
    }
}

/* Lists the survivors in the set's order: by id those that earlier formats brought in, and then the rest by their
 * founding sources. `last_by_founder` has room for every source. */
static void order_rows(struct replay *replay, u32 *last_by_founder)
{
    size_t count = replay->source_count, sorted_writes = 0;
    while (sorted_writes < replay->write_count && !replay->writes[sorted_writes].appends) sorted_writes++;
    size_t first_appended = step_start(replay, NUM_HALVES * sorted_writes);
    for (size_t source = first_appended; source < count; source++) last_by_founder[source] = NO_SOURCE;

    replay->row_count = 0;
    for (u32 i = 0; i < count; i++) {
        if (i + 1 < count && replay->ids[i + 1] == replay->ids[i]) continue;
        u32 founder =
            founding_source(replay->ids, replay->sources, i, replay->steps, (u32)(NUM_HALVES * replay->write_count));
        if (founder < first_appended)
            replay->lasts[replay->row_count++] = i;
        else if (founder != NO_SOURCE)
            last_by_founder[founder] = i;
    }
    for (size_t source = first_appended; source < count; source++)
        if (last_by_founder[source] != NO_SOURCE) replay->lasts[replay->row_count++] = last_by_founder[source];
}

static bool find_rows(struct replay *replay, struct arena *scratch, struct error *err)
{
    size_t count = replay->source_count;
    u64 *source_ids = arena_alloc(scratch, count * sizeof *source_ids, err);
    replay->ids = arena_alloc(scratch, count * sizeof *replay->ids, err);
    replay->sources = arena_alloc(scratch, count * sizeof *replay->sources, err);
    replay->lasts = arena_alloc(scratch, count * sizeof *replay->lasts, err);
    if (!source_ids || !replay->ids || !replay->sources || !replay->lasts) return false;
    for (size_t row = 0; row < replay->steps[0].end; row++) source_ids[row] = row;
    if (!gather((struct gathering){replay, "ids", 0, ROWS, sizeof(u64), (char *)source_ids}, err) ||
        !gather((struct gathering){replay, DELETED_IDS, 0, DELETED, sizeof(u64), (char *)source_ids}, err))
        return false;
    sort_sources(replay, source_ids);

    for (size_t i = 0; i < replay->write_count; i++)
        replay->steps[NUM_HALVES * i].effect = replay->writes[i].has_spheres ? STEP_SETS : STEP_KEEPS;
    u32 *last_by_founder = block_new(count * sizeof *last_by_founder, err);
    if (last_by_founder) order_rows(replay, last_by_founder);
    block_free(last_by_founder);
    return last_by_founder != NULL;
}

struct replay *replay_open(sqlite3 *reader, const char *set, struct arena *scratch, size_t *count, struct error *err)
{
    struct replay *replay = arena_alloc(scratch, sizeof *replay, err);
    if (!replay) return NULL;
    *replay = (struct replay){.reader = reader, .set = set};
    if (!number_sources(replay, scratch, err)) return NULL;
    replay->row_count = replay->source_count;
    if (replay->write_count > 1 && !find_rows(replay, scratch, err)) return NULL;
    *count = replay->row_count;
    return replay;
}

/* From what was last gathered. */
static void choose_values(struct replay *replay, const struct column_type *type, const char *by_source, char *values)
{
    for (size_t i = 0; i < replay->write_count; i++) replay->steps[NUM_HALVES * i].effect = STEP_KEEPS;
    for (size_t i = 0; i < replay->write_count; i++)
        if (replay->writes[i].rows_read)
            replay->steps[replay->writes[i].covers_base ? 0 : NUM_HALVES * i].effect = STEP_SETS;

    size_t size = column_size(type);
    for (size_t row = 0; row < replay->row_count; row++) {
        u32 source = decide(replay, replay->lasts[row]);
        if (source == NO_SOURCE)
            column_fallback(type, row, values + row * size);
        else
            memcpy(values + row * size, by_source + source * size, size);
    }
}

const void *replay_column(struct replay *replay, const struct set_column *column, int64_t since, struct arena *arena,
                          struct error *err)
{
    size_t size = column_size(column->type);
    char *values = arena_alloc(arena, replay->row_count * size, err);
    if (!values) return NULL;
    struct gathering pieces = {replay, column->name, since, ROWS, size, values};
    if (replay->write_count == 1) {
        bool ok = gather(pieces, err) &&
                  (replay->writes[0].rows_read == replay->row_count || set_is_damaged(replay->set, err));
        return ok ? values : NULL;
    }
    if (column->type == &standard_columns[IDS_COLUMN]) {
        for (size_t row = 0; row < replay->row_count; row++) ((u64 *)values)[row] = replay->ids[replay->lasts[row]];
        return values;
    }

    pieces.values = block_new(replay->source_count * size, err);
    bool ok = pieces.values && gather(pieces, err);
    if (ok) choose_values(replay, column->type, pieces.values, values);
    block_free(pieces.values);
    return ok ? values : NULL;
}
