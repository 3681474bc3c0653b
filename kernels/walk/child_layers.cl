/* Gives each slot of each node the union of the layers below it, so that a walk can pass over what its filter refuses.
 * Slot i of node n has the index n * WIDTH + i. Both buffers start zeroed. */
#include "kernels/geometry/tree.cl"

/* A work-item takes a slot, and tells the node below it: `holders` gets the slot's index plus 1. A root keeps its 0. */
KERNEL(GROUP)
find_holders(__global const struct node *nodes, __global const struct part *parts, uint node_count,
             __global uint *holders)
{
    uint slot = get_global_id(0);
    if (slot / WIDTH >= node_count) return;
    uint child = nodes[slot / WIDTH].children[slot % WIDTH];
    if (!is_leaf(child)) holders[is_node(child) ? child : parts[child - PART_BIT].root] = slot + 1;
}

/* A work-item takes a slot, and carries a leaf's layers towards the root. It leaves behind those that another has
 * brought to a slot before it, since that one carries them on. */
KERNEL(GROUP)
spread_layers(__global const struct node *nodes, uint node_count, __global const uint *holders,
              __global const uint *rows, uint sphere_count, __global const uint *attributes, ulong column,
              __global uint *child_layers)
{
    uint slot = get_global_id(0), layers = 0;
    if (slot / WIDTH >= node_count) return;
    uint child = nodes[slot / WIDTH].children[slot % WIDTH];
    if (!is_leaf(child) || leaf_first(child) == sphere_count) return;
    for (uint i = 0; i < leaf_count(child); i++) layers |= attributes[column / 4 + rows[leaf_first(child) + i]];
    for (uint holder = slot + 1; holder && layers; holder = holders[(holder - 1) / WIDTH])
        layers &= ~atomic_or(&child_layers[holder - 1], layers);
}
