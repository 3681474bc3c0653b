/* Walks one tree for a whole bundle, and measures on the way whether that pays.
 *
 * The items open different nodes, then cull different leaves, then stage different spheres, whichever there are enough
 * of to keep them all busy. Only the test of the staged spheres is the same for all. */

/* A probe that walked alone would open a node of half-size s with a chance of about (s / (s + r))^2, or ^3 for a point,
 * where r is the cone's radius. The sum of those chances over nodes and probes is what the bundle saves. It gives up if
 * that is less than BREAK_EVEN for each node that it opens. */
#ifndef BREAK_EVEN
#define BREAK_EVEN (ON_CPU ? 4 : 8)
#endif
#define USE_UNIT 16

/* A staged sphere's share of the work allowance, in steps of a lone walk. */
#ifndef STEPS_PER_SPHERE
#define STEPS_PER_SPHERE (ON_CPU ? 4 : 2)
#endif

/* The same in every item. */
struct progress {
    struct pile parts, nodes, leaves, places; /* A nested part passes through the leaves. */
    uint members;
    uint opened, use_before, steps, round;
    enum { SHARING, ALL_HIT, TOO_LOOSE } state;
};

INLINE uint use_of(__global const struct node *node, float cone_radius, float probe_radius, uint members)
{
    float size = 127 * node->step, chance = min(native_divide(size + probe_radius, size + cone_radius), 1.0f);
    return chance * chance * (RAYS ? 1 : chance) * (members * USE_UNIT);
}

INLINE void open_nodes(const struct scene *scene, __local struct common *common, const struct rough_cone *cone,
                       float probe_radius, struct progress *progress)
{
    uint item = get_local_id(0), size = progress->nodes.size;
    uint room = size < NODE_ROOM - NODE_RESERVE ? (NODE_ROOM - NODE_RESERVE - size) / (WIDTH - 1) : 0;
    uint count = min(min(size, (uint)OPENED_AT_ONCE), max(room, 1u));
    progress->nodes.size -= count;
    progress->opened += count;
    __global const struct node *node = scene->nodes + (item < count ? common->of.walk.nodes[size - 1 - item] : 0);
    MEET();

    if (item < count) {
        struct rough_probe ray = ray_past(cone, node);
        __global const uint4 *halves = (__global const uint4 *)node->children;
        uint8 children = (uint8)(halves[0], halves[1]);
        int8 entry, touched = cull_children(&ray, node, &entry);
        uint all = bits_of(touched), leaves = all & bits_of(children >= PART_BIT);
        __local uint *next_node =
            common->of.walk.nodes + room_on(&progress->nodes, &common->nodes_appended, popcount(all ^ leaves));
        __local uint *next_leaf =
            common->of.walk.leaves + room_on(&progress->leaves, &common->leaves_appended, popcount(leaves));
#define PUSH(slot)                               \
    if (touched.slot && !is_node(children.slot)) \
        *next_leaf++ = children.slot;            \
    else if (touched.slot)                       \
    *next_node++ = children.slot
        PUSH(s0);
        PUSH(s1);
        PUSH(s2);
        PUSH(s3);
        PUSH(s4);
        PUSH(s5);
        PUSH(s6);
        PUSH(s7);
#undef PUSH
        add_to(&common->use, use_of(node, ray.margin, probe_radius, progress->members));
    }
    MEET();
    count_appended(&progress->nodes, common->nodes_appended);
    count_appended(&progress->leaves, common->leaves_appended);
    progress->steps += count;
    if (common->use - progress->use_before < progress->opened * (BREAK_EVEN * USE_UNIT)) progress->state = TOO_LOOSE;
}

INLINE void cull_leaves(const struct scene *scene, __local struct common *common, const struct rough_cone *cone,
                        struct progress *progress)
{
    uint item = get_local_id(0), count = min(progress->leaves.size, (uint)BUNDLE_ITEMS);
    progress->leaves.size -= count;
    MEET();
    uint leaf = item < count ? common->of.walk.leaves[progress->leaves.size + item] : NO_CHILD;
    if (leaf < NO_CHILD) {
        uint place = room_on(&progress->parts, &common->parts_appended, 1);
        if (place < PART_ROOM) common->parts[place] = leaf - PART_BIT;
    } else if (is_leaf(leaf)) {
        uint first = leaf_first(leaf);
        uint candidates = cull_spheres(&cone->axis, scene->rough + first, leaf_count(leaf));
        __local uint *next =
            common->of.walk.places + room_on(&progress->places, &common->places_appended, popcount(candidates));
#pragma unroll
        for (uint i = 0; i < WIDTH; i++) {
            if (ON_CPU || candidates >> i & 1) *next = first + i;
            next += candidates >> i & 1;
        }
    }
    MEET();
    count_appended(&progress->places, common->places_appended);
    count_appended(&progress->parts, common->parts_appended);
    if (progress->parts.size > PART_ROOM) progress->state = TOO_LOOSE;
}

/* NO_CHILD if none waits, or the walk is over. */
INLINE uint next_nested_part(__local struct common *common, struct progress *progress)
{
    if (progress->state != SHARING) progress->parts.size = 0;
    return progress->parts.size ? common->parts[--progress->parts.size] : NO_CHILD;
}

/* Returns whether some item has put off many pairs. */
INLINE bool test_places(const struct scene *scene, struct bundle *bundle, struct slots *slots,
                        struct progress *progress)
{
    const struct search *search = scene->search;
    __local struct common *common = bundle->common;
    uint count = min(progress->places.size, (uint)STAGED), round = ++progress->round;
    progress->places.size -= count;
    progress->steps += count * STEPS_PER_SPHERE;
#pragma unroll 1
    for (uint i = get_local_id(0); i < count; i += BUNDLE_ITEMS)
        stage(scene, bundle, common->of.walk.places[progress->places.size + i], &common->of.walk.staged[i]);
    MEET();

    if (RAYS && !ON_CPU && takes_sums(scene) && !search->excludes && !profile_of(search, scene->io)->flat)
        test_staged(scene, bundle, count, true, slots);
    else
        test_staged(scene, bundle, count, false, slots);
    if (bundle->put_off_count > CROWDED) common->crowded_round = round;
    if (search->options.mode == MODE_ANY) {
        int open = 0;
        EACH_SLOT open |= (slots->count[slot] == 0) & (slots->origin[0][slot] == slots->origin[0][slot]);
        if (open) common->open_round = round;
    }
    MEET();
    if (search->options.mode == MODE_ANY && common->open_round != round) progress->state = ALL_HIT;
    return common->crowded_round == round;
}

INLINE void walk_region(const struct scene *scene, struct bundle *bundle, const struct rough_cone *cone, uint root,
                        struct slots *slots, struct progress *progress)
{
    const struct search *search = scene->search;
    __local struct common *common = bundle->common;
    float probe_radius = (bundle->radius + search->pixel_reach) * cone->axis.inverse_scale;
    progress->nodes.size = 1;
    progress->leaves.size = progress->places.size = 0;
    if (get_local_id(0) == 0) common->of.walk.nodes[0] = root;

    for (bool more = true; more;) {
        uint nodes = progress->nodes.size, leaves = progress->leaves.size, places = progress->places.size;
        bool crowded = false;
        if (places >= STAGED || (places && !leaves && !nodes))
            crowded = test_places(scene, bundle, slots, progress);
        else if (leaves >= BUNDLE_ITEMS || !nodes)
            cull_leaves(scene, common, cone, progress);
        else
            open_nodes(scene, common, cone, probe_radius, progress);
        if (progress->steps / STEPS_PER_WORK_UNIT > search->max_walker_work) progress->state = TOO_LOOSE;
        more = progress->state == SHARING && progress->nodes.size + progress->leaves.size + progress->places.size;
        if (crowded || !more) settle_put_off(scene, bundle);
    }
}
