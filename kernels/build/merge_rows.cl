/* Applies a patch to a table of spheres, as patch.h defines it, giving a new table in id order. A work-item takes a
 * source. */
#include "kernels/shared/layout.h"
#include "kernels/shared/patch.h"

KERNEL(GROUP) list_ids(__global const ulong *ids, uint count, uint first, __global ulong *keys, __global uint *sources)
{
    uint row = get_global_id(0);
    if (row >= count) return;
    keys[first + row] = ids ? ids[row] : row;
    sources[first + row] = first + row;
}

/* `faults[0]` gets the first place where a row of the patch is followed by another source of its id, and `faults[1]`
 * the first row of the patch that is left without a sphere. */
KERNEL(GROUP)
mark_survivors(__global const ulong *keys, __global const uint *sources, uint count, struct column_patch spheres,
               __global uint *survives, __global uint *faults)
{
    uint i = get_global_id(0);
    if (i >= count) return;
    bool last = i + 1 == count || keys[i + 1] != keys[i];
    bool stays = last && deciding_source(keys, sources, i, spheres.steps, NUM_STEPS) != NO_SOURCE;
    survives[i] = stays;
    if (stays || step_of_source(spheres.steps, NUM_STEPS, sources[i]) != NEW_ROWS) return;
    atomic_min(faults + last, last ? sources[i] - spheres.steps[OLD_ROWS].end : i);
}

/* Where the survivor at `last` stands among the old spheres in the set's order, followed by the patch's in its own. */
INLINE uint seniority(__global const ulong *keys, __global const uint *sources, uint last,
                      const struct column_patch *spheres, __global const uint *old_places)
{
    uint founder = founding_source(keys, sources, last, spheres->steps, NUM_STEPS);
    return old_places && founder < spheres->steps[OLD_ROWS].end ? old_places[founder] : founder;
}

/* `rows` is the scan of the survivors. */
KERNEL(GROUP)
mark_seniorities(__global const ulong *keys, __global const uint *sources, __global const uint *rows, uint count,
                 struct column_patch spheres, __global const uint *old_places, __global uint *held)
{
    uint i = get_global_id(0);
    if (i < count && rows[i + 1] != rows[i]) held[seniority(keys, sources, i, &spheres, old_places)] = 1;
}

/* `closed_up` is the scan of the seniorities that are held. */
KERNEL(GROUP)
gather_ids(__global const ulong *keys, __global const uint *sources, __global const uint *rows, uint count,
           struct column_patch spheres, __global const uint *old_places, __global const uint *closed_up,
           __global ulong *ids, __global uint *places, __global uint *ordered_rows, __global uint *differs_from_ids)
{
    uint i = get_global_id(0);
    if (i >= count || rows[i + 1] == rows[i]) return;
    uint row = rows[i], place = closed_up[seniority(keys, sources, i, &spheres, old_places)];
    ids[row] = keys[i];
    places[row] = place;
    ordered_rows[place] = row;
    if (place != row) atomic_or(differs_from_ids, 1);
}

KERNEL(GROUP)
gather_column(__global const ulong *keys, __global const uint *sources, __global const uint *rows, uint count,
              struct column_patch column, __global const uint *old_words, __global const uint *new_words,
              __global uint *words)
{
    uint i = get_global_id(0);
    if (i >= count || rows[i + 1] == rows[i]) return;
    uint source = deciding_source(keys, sources, i, column.steps, NUM_STEPS);
    ulong row = rows[i], size = column.row_words, first_new = column.steps[OLD_ROWS].end;
    for (uint word = 0; word < size; word++)
        words[column.start + row * size + word] =
            source == NO_SOURCE  ? column.fallback[word % 2]
            : source < first_new ? old_words[column.old_start + source * size + word]
                                 : new_words[column.new_start + (source - first_new) * size + word];
}

/* A work-item takes a row. On a side without a list of rows, they follow one another from the start. */
KERNEL(GROUP)
move_rows(struct row_move move, __global const uint *from, __global const uint *from_rows, __global uint *to,
          __global const uint *to_rows)
{
    uint i = get_global_id(0);
    if (i >= move.count) return;
    ulong from_row = from_rows ? from_rows[move.first + i] : i, to_row = to_rows ? to_rows[move.first + i] : i;
    for (uint word = 0; word < move.row_words; word++)
        to[move.to_start + to_row * move.row_words + word] = from[move.from_start + from_row * move.row_words + word];
}
