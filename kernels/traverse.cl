/* The two ways to find candidates in one part of a set: down its tree, or leaf by leaf through all its spheres. */

/* Only a ray with a limit gains by going to the nearest child first. */
#define NEAR_FIRST (RAYS && COLLECTOR == COLLECT_FIRST)

/* A node leaves at most WIDTH - 1 children waiting, and the build bounds the depth. */
#define STACK_SIZE ((WIDTH - 1) * MAX_DEPTH + 2)

struct traversal {
    struct rough_probe rough;
    uint next; /* The node or leaf to search, or NO_CHILD at the end. */
    uint *top; /* Of the stack of children that wait their turn, whose bottom is NO_CHILD. */
    uint flat_end;
};

/* A child's distance is not kept. Dropping those that a limit has passed saves less than storing it costs. */
INLINE void push_if(struct traversal *traversal, bool wanted, uint child)
{
    if (ON_CPU) { /* A CPU would rather store in vain than branch. */
        traversal->top[1] = child;
        traversal->top += wanted;
    } else if (wanted) {
        *++traversal->top = child;
    }
}

INLINE uint pop(struct traversal *traversal)
{
    return *traversal->top--;
}

INLINE int least(int8 values)
{
    int4 four = min(values.lo, values.hi);
    int2 two = min(four.lo, four.hi);
    return min(two.x, two.y);
}

/* Stacks the children that the probe may touch, and returns the one to go to next. */
INLINE uint open_node(struct traversal *traversal, __global const struct node *node)
{
    __global const uint4 *halves = (__global const uint4 *)node->children;
    uint8 children = (uint8)(halves[0], halves[1]);
    int8 entry, touched = cull_children(&traversal->rough, node, &entry);
    /* The slot, in the low bits, makes each rank different. */
    int8 ranks = touched ? (entry & -WIDTH) | (int8)(0, 1, 2, 3, 4, 5, 6, 7) : INT_MAX;
    int best = NEAR_FIRST ? least(ranks) : INT_MAX;
    if (NEAR_FIRST) touched &= ranks != best;

#define PUSH(slot) push_if(traversal, touched.slot, children.slot)
    PUSH(s7), PUSH(s6), PUSH(s5), PUSH(s4), PUSH(s3), PUSH(s2), PUSH(s1), PUSH(s0);
#undef PUSH
    return best == INT_MAX ? pop(traversal) : node->children[best & (WIDTH - 1)];
}

/* The leaf of the flat method that begins at `first`. */
INLINE uint flat_leaf(const struct traversal *traversal, uint first)
{
    return first < traversal->flat_end ? leaf_of(first, min(traversal->flat_end - first, (uint)WIDTH)) : NO_CHILD;
}

/* Returns what to go to next. */
INLINE uint search_leaf(const struct scene *scene, struct walker *walker, struct traversal *traversal, uint leaf)
{
    uint first = leaf_first(leaf), candidates = cull_spheres(&traversal->rough, scene->rough + first, leaf_count(leaf));
    while (candidates && walker->state == WALKING) {
        uint last = 31 - clz(candidates);
        candidates ^= 1 << last;
        collect(scene, walker, first + last);
        walker->steps++;
        if (NEAR_FIRST) end_at(&traversal->rough, smaller(walker->bound, DBL_MAX));
    }
    if (walker->state != WALKING) return NO_CHILD;
    return scene->search->flat_span ? flat_leaf(traversal, first + WIDTH) : pop(traversal);
}

/* A node and then a leaf, so that a GPU's lanes, which run through both anyway, are of use in both. A ray with a limit
 * meets fewer leaves for each node, and takes two nodes. */
INLINE void take_turn(const struct scene *scene, struct walker *walker, struct traversal *traversal)
{
    walker->steps++;
#pragma unroll
    for (uint i = 0; i < (NEAR_FIRST ? 2 : 1); i++)
        if (traversal->next < NO_CHILD) traversal->next = open_node(traversal, &scene->nodes[traversal->next]);
    if (is_leaf(traversal->next)) traversal->next = search_leaf(scene, walker, traversal, traversal->next);
}
