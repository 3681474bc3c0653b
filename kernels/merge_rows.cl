/* Applies a patch to a table of spheres, as patch.h defines it, giving a new table in id order. A work-item takes a
 * source. */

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

/* `places` is the scan of the survivors. */
KERNEL(GROUP) gather_ids(__global const ulong *keys, __global const uint *places, uint count, __global ulong *ids)
{
    uint i = get_global_id(0);
    if (i < count && places[i + 1] != places[i]) ids[places[i]] = keys[i];
}

/* Without `keys`, each old row stays where and as it is. */
KERNEL(GROUP)
gather_column(__global const ulong *keys, __global const uint *sources, __global const uint *places, uint count,
              struct column_patch column, __global const uint *old_words, __global const uint *new_words,
              __global uint *words)
{
    uint i = get_global_id(0);
    if (i >= count || (keys && places[i + 1] == places[i])) return;
    uint source = keys ? deciding_source(keys, sources, i, column.steps, NUM_STEPS) : i;
    ulong row = keys ? places[i] : i, size = column.row_words, first_new = column.steps[OLD_ROWS].end;
    for (uint word = 0; word < size; word++)
        words[column.start + row * size + word] =
            source == NO_SOURCE  ? column.fallback[word % 2]
            : source < first_new ? old_words[column.old_start + source * size + word]
                                 : new_words[column.new_start + (source - first_new) * size + word];
}
