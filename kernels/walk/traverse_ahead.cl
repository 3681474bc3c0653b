/* The turns of a walk on a CPU or with costly hits, for a probe whose reach does not depend on what it finds.
 *
 * A core would spend most of such a walk waiting for memory, one miss after another. So it first gathers several
 * leaves, then their candidates, and only then tests those, each having been asked for in the step before. */
#include "kernels/walk/traverse.cl"

#define WALKS_AHEAD ((ON_CPU || COSTLY_HITS) && !LIMITED)
#define LEAVES_AHEAD 32
#define NODES_AHEAD 2

INLINE void fetch_waiting_nodes(const struct scene *scene, const struct stack *stack)
{
    for (int depth = 0; depth < NODES_AHEAD; depth++) {
        uint child = read_word(stack, max((int)stack->top - depth * ENTRY_STRIDE, 0));
        __global const struct node *node = &scene->nodes[is_node(child) ? child : 0];
        FETCH_AHEAD(node);
        FETCH_AHEAD(&node->children[WIDTH - 1]);
    }
}

INLINE uint gather_leaves(const struct scene *scene, struct walker *walker, struct traversal *traversal, uint *leaves)
{
    uint count = 0, most = scene->search->limit == 1 ? 1 : LEAVES_AHEAD;
    for (uint turn = 0; turn < TURNS && count < most && is_in_frame(traversal->next); turn++) {
        walker->steps++;
        if (is_node(traversal->next)) {
            traversal->next = open_node(scene, traversal, false);
            if (RAYS) fetch_waiting_nodes(scene, &traversal->stack);
        }
        if (!is_leaf(traversal->next)) continue;
        uint first = leaf_first(leaves[count++] = traversal->next);
        FETCH_AHEAD(&scene->rough[first]);
        FETCH_AHEAD(&scene->rough[first + WIDTH / 2]);
        FETCH_AHEAD(&scene->rough[first + WIDTH - 1]);
        traversal->next = after_leaf(scene, traversal, first);
    }
    return count;
}

INLINE void walk_ahead(const struct scene *scene, struct walker *walker, struct collector *collector,
                       struct traversal *traversal)
{
    uint leaves[LEAVES_AHEAD], places[LEAVES_AHEAD * WIDTH + 1], count = 0;
    uint leaf_total = gather_leaves(scene, walker, traversal, leaves);
    for (uint i = 0; i < leaf_total; i++) {
        uint first = leaf_first(leaves[i]);
        uint candidates = cull_spheres(&traversal->rough, scene->rough + first, leaf_count(leaves[i]));
#pragma unroll
        for (uint k = 0; k < WIDTH; k++) {
            places[count] = first + k;
            count += candidates >> k & 1;
        }
    }
    for (uint i = 0; i < count; i++) {
        FETCH_AHEAD(&scene->exact[places[i]]);
        if (needs_rows(scene->search)) FETCH_AHEAD(&scene->rows[places[i]]);
    }
    for (uint i = 0; i < count && walker->state == WALKING; i++) {
        make_room(scene, walker, PAGES_OF(collector));
        if (walker->state == WALKING) collect(scene, walker, collector, places[i]);
        walker->steps++;
    }
    if (walker->state != WALKING) traversal->next = NO_CHILD;
}
