/* The two ways to find candidates in one part of a set: down its tree, or through all its spheres. */

/* Only a ray with a limit gains by going to the nearest child first, and by dropping those that the bound has passed.
 */
#ifndef NEAR_FIRST
#define NEAR_FIRST (RAYS && COLLECTOR == COLLECT_FIRST)
#endif

INLINE void search_leaf(struct walker *walker, struct rough_probe *rough, __global const float4 *spheres, uint leaf)
{
    uint first = leaf_first(leaf), candidates = cull_spheres(rough, spheres + first, leaf_count(leaf));
    while (candidates && !walker->stopped) {
        uint bit = candidates & -candidates;
        candidates ^= bit;
        collect(walker, first + 31 - clz(bit));
        walker->steps++;
        if (NEAR_FIRST) end_at(rough, smaller(walker->bound, DBL_MAX));
    }
    take_step(walker);
}

INLINE void search_all(struct walker *walker, struct rough_probe *rough, __global const float4 *spheres, uint first,
                       uint end)
{
    for (; first < end && !walker->stopped; first += WIDTH)
        search_leaf(walker, rough, spheres, leaf_of(first, min(end - first, (uint)WIDTH)));
}

/* Children that wait their turn. A node leaves at most WIDTH - 1, and the build bounds the depth. */
#define STACK_SIZE ((WIDTH - 1) * MAX_DEPTH + 1)

struct stack {
    uint *children;
    float *entries;
    uint size;
};

INLINE void push_if(struct stack *stack, bool wanted, uint child, float entry)
{
    if (ON_CPU || wanted) { /* A CPU would rather store in vain than branch. */
        stack->children[stack->size] = child;
        if (NEAR_FIRST) stack->entries[stack->size] = entry;
    }
    stack->size += wanted;
}

INLINE uint pop(struct stack *stack, float length)
{
    while (stack->size) {
        stack->size--;
        if (!NEAR_FIRST || stack->entries[stack->size] <= length) return stack->children[stack->size];
    }
    return NO_CHILD;
}

INLINE int least(int8 values)
{
    int4 four = min(values.lo, values.hi);
    int2 two = min(four.lo, four.hi);
    return min(two.x, two.y);
}

/* Returns the child to go to next, and stacks the others that the probe may touch. */
INLINE uint open_node(const struct rough_probe *rough, __global const struct node *node, struct stack *stack)
{
    int8 children = *(__global const int8 *)node->children, slots = (int8)(0, 1, 2, 3, 4, 5, 6, 7);
    float8 entry;
    int8 touched = cull_children(rough, node, &entry);
    /* Floats that are not negative order as their bits do. The slot makes each rank different. */
    int8 ranks = touched ? (NEAR_FIRST ? (as_int8(entry) & 0x7ffffff8) | slots : slots) : INT_MAX;
    int best = least(ranks);
    if (best == INT_MAX) return pop(stack, rough->length);

    int8 waiting = touched & (ranks != best);
#define PUSH(slot) push_if(stack, waiting.slot, children.slot, entry.slot)
    PUSH(s7), PUSH(s6), PUSH(s5), PUSH(s4), PUSH(s3), PUSH(s2), PUSH(s1), PUSH(s0);
#undef PUSH
    return node->children[best % WIDTH];
}

INLINE void search_tree(struct walker *walker, struct rough_probe *rough, __global const float4 *spheres,
                        __global const struct node *nodes, uint root)
{
    uint children[STACK_SIZE];
    float entries[STACK_SIZE];
    struct stack stack = {children, entries, 0};
    /* A turn takes a node and then a leaf, so that a GPU's lanes, which run both anyway, are of use in both. */
    for (uint next = root; next != NO_CHILD && !walker->stopped;) {
        if (!is_leaf(next)) {
            next = open_node(rough, &nodes[next], &stack);
            take_step(walker);
        }
        if (is_leaf(next)) {
            search_leaf(walker, rough, spheres, next);
            next = pop(&stack, rough->length);
        }
    }
}
