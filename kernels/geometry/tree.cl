/* References to the children of a node. */
#include "kernels/shared/layout.h"

INLINE uint leaf_of(uint first, uint count)
{
    return LEAF_BIT | first * WIDTH | (count - 1);
}

INLINE bool is_leaf(uint child)
{
    return child >= LEAF_BIT;
}

INLINE uint leaf_first(uint leaf)
{
    return (leaf - LEAF_BIT) / WIDTH;
}

INLINE uint leaf_count(uint leaf)
{
    return leaf % WIDTH + 1;
}

INLINE bool is_node(uint child)
{
    return child < PART_BIT;
}

/* A node or a leaf: neither a nested part, nor NO_CHILD, nor a marker on a walk's stack. */
INLINE bool is_in_frame(uint child)
{
    return (int)child < (int)PART_BIT;
}
