/* References to the children of a node. */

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
