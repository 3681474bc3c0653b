/* The two ways to find candidates in one part of a set: down its tree, or leaf by leaf through all its spheres. */
#include "kernels/collect/pages.cl"
#include "kernels/geometry/tree.cl"
#include "kernels/walk/ball.cl"
#include "kernels/walk/stack.cl"

/* Between chances to take up new work. */
#define TURNS (ON_CPU || COSTLY_HITS ? 64 : FIRST_ONLY ? 5 : 8)

/* With a part's index: what lies below on the stack is in that part's frame. */
#define MARKER (PART_BIT | PART_BIT >> 1)

struct traversal {
    struct rough_probe rough;
    struct ball ball; /* In its place, in a shrinking search. */
    uint next;        /* The child to search, a marker, or NO_CHILD at the end. */
    struct stack stack;
    uint flat_end;
};

/* Passes over the children that a limit has put out of reach. */
INLINE uint pop(struct traversal *traversal)
{
    int reach = SHRINKING ? traversal->ball.box_reach : as_int(traversal->rough.length) | (WIDTH - 1);
    while (RANKED && top_rank(&traversal->stack) > reach) drop(&traversal->stack);
    return take_top(&traversal->stack);
}

/* Drops the children that wait in the current frame. Returns a marker, or NO_CHILD. */
INLINE uint leave_frame(struct traversal *traversal)
{
    while ((int)top_child(&traversal->stack) < (int)MARKER) drop(&traversal->stack);
    return take_top(&traversal->stack);
}

INLINE int least(int8 values)
{
    int4 four = min(values.lo, values.hi);
    int2 two = min(four.lo, four.hi);
    return min(two.x, two.y);
}

/* The farthest first. That pays where the search goes on into other children before its bound can move. */
INLINE void push_in_order(struct traversal *traversal, __global const struct node *node, int8 ranks, int8 touched)
{
    for (int worst; (worst = ~least(touched ? ~ranks : INT_MAX)) != INT_MIN; touched &= ranks != worst)
        push(&traversal->stack, node->children[worst & (WIDTH - 1)], worst);
}

/* Opens the next node: stacks the children that the probe may touch, and returns the one to go to next. Only a probe
 * with a limit gains by going to the nearest first. */
INLINE uint open_node(const struct scene *scene, struct traversal *traversal, bool in_order)
{
    __global const struct node *node = &scene->nodes[traversal->next];
    __global const uint4 *halves = (__global const uint4 *)node->children;
    uint8 children = (uint8)(halves[0], halves[1]);
    int8 ranks, touched;
    if (SHRINKING) {
        ranks = rank_children(&traversal->ball, node);
        touched = ranks <= traversal->ball.box_reach;
    } else {
        touched = cull_children(&traversal->rough, node, &ranks);
        ranks = with_slots(ranks);
    }
    if (scene->search->options.filter_layers) touched &= children_in_layers(scene, traversal->next);
    if (in_order) {
        push_in_order(traversal, node, ranks, touched);
        return pop(traversal);
    }
    int best = LIMITED ? least(touched ? ranks : INT_MAX) : INT_MAX;
    if (LIMITED) touched &= ranks != best;

    push_children(&traversal->stack, touched, children, ranks);
    return best == INT_MAX ? pop(traversal) : node->children[best & (WIDTH - 1)];
}

/* The leaf of the flat method that begins at `first`. */
INLINE uint flat_leaf(const struct traversal *traversal, uint first)
{
    return first < traversal->flat_end ? leaf_of(first, min(traversal->flat_end - first, (uint)WIDTH)) : NO_CHILD;
}

INLINE uint after_leaf(const struct scene *scene, struct traversal *traversal, uint first)
{
    return scene->search->flat_span ? flat_leaf(traversal, first + WIDTH) : pop(traversal);
}

INLINE void collect_leaf(const struct scene *scene, struct walker *walker, struct collector *collector,
                         struct rough_probe *rough, uint first, uint count)
{
    uint candidates = cull_spheres(rough, scene->rough + first, count);
    while (candidates && walker->state == WALKING) {
        uint last = 31 - clz(candidates);
        candidates ^= 1 << last;
        collect(scene, walker, collector, first + last);
        walker->steps++;
        if (LIMITED) end_at(rough, smaller(walker->bound.distance, DBL_MAX));
    }
}

/* The nearest sphere first, which may put the others out of reach. */
INLINE void collect_nearest(const struct scene *scene, struct walker *walker, struct collector *collector,
                            struct ball *ball, uint first, uint count)
{
    int8 ranks = rank_spheres(ball, scene->search->by_gap, scene->rough + first, count);
    for (int best; (best = least(ranks)) <= ball->sphere_reach; ranks = ranks == best ? INT_MAX : ranks) {
        collect(scene, walker, collector, first + (best & (WIDTH - 1)));
        walker->steps++;
        shrink(scene, walker, ball);
    }
}

/* Returns what to go to next. */
INLINE uint search_leaf(const struct scene *scene, struct walker *walker, struct collector *collector,
                        struct traversal *traversal, uint leaf)
{
    uint first = leaf_first(leaf);
    if (SHRINKING)
        collect_nearest(scene, walker, collector, &traversal->ball, first, leaf_count(leaf));
    else
        collect_leaf(scene, walker, collector, &traversal->rough, first, leaf_count(leaf));
    if (walker->state != WALKING) return NO_CHILD;
    return after_leaf(scene, traversal, first);
}

/* A node and then a leaf, so that a GPU's lanes, which run through both anyway, are of use in both. A probe with a
 * limit meets fewer leaves for each node, and takes two nodes. */
INLINE void take_turn(const struct scene *scene, struct walker *walker, struct collector *collector,
                      struct traversal *traversal)
{
    walker->steps++;
#pragma unroll
    for (uint i = 0; i < (LIMITED ? 2 : 1); i++)
        if (is_node(traversal->next))
            traversal->next = open_node(scene, traversal, SHRINKING && scene->search->limit > 1);
    if (is_leaf(traversal->next)) traversal->next = search_leaf(scene, walker, collector, traversal, traversal->next);
}

INLINE void take_turns(const struct scene *scene, struct walker *walker, struct collector *collector,
                       struct traversal *traversal)
{
    make_room(scene, walker, PAGES_OF(collector));
#pragma unroll 1
    for (uint turn = 0; turn < TURNS && is_in_frame(traversal->next) && has_room(scene, PAGES_OF(collector)); turn++)
        take_turn(scene, walker, collector, traversal);
}
