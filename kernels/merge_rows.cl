/* Applies a patch to a table of spheres, giving a new table in id order.
 *
 * The old rows, the patch's rows and the deletions are numbered in that order, as sources, and sorted stably by id. The
 * last source of each id then has the say. A column that is NULL holds defaults. A work-item takes a source. */

KERNEL(GROUP) list_ids(__global const ulong *ids, uint count, uint first, __global ulong *keys, __global uint *sources)
{
    uint row = get_global_id(0);
    if (row >= count) return;
    keys[first + row] = ids ? ids[row] : row;
    sources[first + row] = first + row;
}

/* `conflict` gets the first place where a row of the patch is followed by another source of its id. */
KERNEL(GROUP)
mark_survivors(__global const ulong *keys, __global const uint *sources, uint count, uint first_new,
               uint first_deletion, __global uint *survives, __global uint *conflict)
{
    uint i = get_global_id(0);
    if (i >= count) return;
    bool last = i + 1 == count || keys[i + 1] != keys[i], deletion = sources[i] >= first_deletion;
    survives[i] = last && !deletion;
    if (!last && !deletion && sources[i] >= first_new) atomic_min(conflict, i);
}

/* `places` is the scan of the survivors. */
KERNEL(GROUP)
gather_survivors(__global const ulong *keys, __global const uint *sources, __global const uint *places, uint count,
                 uint first_new, __global const double4 *old_spheres, __global const uint *old_layers,
                 __global const double *old_weights, __global const double4 *new_spheres,
                 __global const uint *new_layers, __global const double *new_weights, __global double4 *spheres,
                 __global ulong *ids, __global uint *layers, __global double *weights)
{
    uint i = get_global_id(0);
    if (i >= count || places[i + 1] == places[i]) return;
    uint row = places[i], source = sources[i], new_row = source - first_new;
    bool is_new = source >= first_new, was_there = !is_new || (i > 0 && keys[i - 1] == keys[i]);
    uint old_row = is_new && was_there ? sources[i - 1] : source;

    ids[row] = keys[i];
    spheres[row] = is_new ? new_spheres[new_row] : old_spheres[old_row];
    if (layers)
        layers[row] = is_new && new_layers ? new_layers[new_row] : was_there && old_layers ? old_layers[old_row] : 1;
    if (weights)
        weights[row] = is_new && new_weights      ? new_weights[new_row]
                       : was_there && old_weights ? old_weights[old_row]
                                                  : 1;
}
