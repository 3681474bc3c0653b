/* Walks one tree for a whole bundle, and measures on the way whether that pays.
 *
 * The items open different nodes, then cull different leaves, then stage different spheres, whichever there are enough
 * of to keep them all busy. Only the test of the staged spheres is the same for all. */
#include "kernels/bundle/cone.cl"
#include "kernels/bundle/footprints.cl"
#include "kernels/bundle/pairs.cl"

/* A probe that walked alone would open a node of half-size s with a chance of about (s / (s + r))^2, or ^3 for a point,
 * where r is the cone's radius. The sum of those chances over nodes and probes is what the bundle saves. It gives up if
 * that is less than BREAK_EVEN for each node that it opens. */
#define BREAK_EVEN (ON_CPU ? 4 : 8)
#define USE_UNIT 16

/* A staged sphere's share of the work allowance, in steps of a lone walk. */
#define STEPS_PER_SPHERE (ON_CPU ? 3 : 1)

INLINE uint use_of(__global const struct node *node, float cone_radius, float probe_radius, uint members)
{
    float size = 127 * node->step, chance = min(native_divide(size + probe_radius, size + cone_radius), 1.0f);
    return chance * chance * (RAYS ? 1 : chance) * (members * USE_UNIT);
}

INLINE void open_nodes(const struct scene *scene, struct bundle *bundle)
{
    __local struct common *common = bundle->common;
    uint item = get_local_id(0), size = bundle->nodes.size;
    uint room = size < NODE_ROOM - NODE_RESERVE ? (NODE_ROOM - NODE_RESERVE - size) / (WIDTH - 1) : 0;
    uint count = min(min(size, (uint)BUNDLE_ITEMS), max(room, 1u));
    bundle->nodes.size -= count;
    bundle->opened += count;
    uint index = item < count ? common->nodes[size - 1 - item] : 0;
    SYNC();

    if (item < count) {
        __global const struct node *node = &scene->nodes[index];
        struct rough_probe ray = ray_past(&common->region.rough, node);
        __global const uint4 *halves = (__global const uint4 *)node->children;
        uint8 children = (uint8)(halves[0], halves[1]);
        int8 entry, touched = cull_children(&ray, node, &entry);
        if (scene->search->options.filter_layers) touched &= children_in_layers(scene, index);
        /* Slices that have their own rows of sums all open every node, and take turns at their leaves. */
        if ((index ^ bundle->slice) & (scene->search->partials - 1)) touched &= children < LEAF_BIT;
        uint all = bits_of(touched), leaves = all & bits_of(children >= PART_BIT);
        __local uint *next_node =
            common->nodes + room_on(&bundle->nodes, &common->nodes_appended, popcount(all ^ leaves));
        __local uint *next_leaf = common->leaves + room_on(&bundle->leaves, &common->leaves_appended, popcount(leaves));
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
        add_to(&common->use, use_of(node, ray.margin, query_radius(scene) * ray.inverse_scale, bundle->size));
    }
    SYNC();
    count_appended(&bundle->nodes, common->nodes_appended);
    count_appended(&bundle->leaves, common->leaves_appended);
    bundle->steps += count;
    /* Every sphere over a block of boxes adds to one of them, so none is met in vain. */
    if (common->use < bundle->opened * (BREAK_EVEN * USE_UNIT) && !MEANS) bundle->state = TOO_LOOSE;
}

INLINE void cull_leaves(const struct scene *scene, struct bundle *bundle)
{
    __local struct common *common = bundle->common;
    uint item = get_local_id(0), count = min(bundle->leaves.size, (uint)BUNDLE_ITEMS);
    bundle->leaves.size -= count;
    SYNC();
    uint leaf = item < count ? common->leaves[bundle->leaves.size + item] : NO_CHILD;
    if (leaf < NO_CHILD) {
        uint place = room_on(&bundle->parts, &common->parts_appended, 1);
        if (place < PART_ROOM) common->parts[place] = leaf - PART_BIT;
    } else if (is_leaf(leaf)) {
        uint first = leaf_first(leaf);
        struct rough_probe axis = common->region.rough.axis;
        uint candidates = cull_spheres(&axis, scene->rough + first, leaf_count(leaf));
        __local uint *next = common->places + room_on(&bundle->places, &common->places_appended, popcount(candidates));
#pragma unroll
        for (uint i = 0; i < WIDTH; i++) {
            if (ON_CPU || candidates >> i & 1) *next = first + i;
            next += candidates >> i & 1;
        }
        for (uint i = 0; i < WIDTH; i += 2) FETCH_AHEAD(&scene->exact[first + i]);
        FETCH_AHEAD(&scene->rows[first]);
    }
    SYNC();
    count_appended(&bundle->places, common->places_appended);
    count_appended(&bundle->parts, common->parts_appended);
    if (bundle->parts.size > PART_ROOM) bundle->state = TOO_LOOSE;
}

/* A round's terms are added in floats, and the rounds in doubles. */
INLINE void add_to_totals(const struct bundle *bundle, struct slots *slots)
{
    EACH_CHANNEL {
        double unit = power_of_two(bundle->exponents[k]);
        EACH_SLOT {
            slots->totals[k][slot] = fma((double)slots->sums[k][slot], unit, slots->totals[k][slot]);
            slots->sums[k][slot] = 0;
        }
    }
}

/* Lines, and weights that do not share their exponents, are added one at a time. */
INLINE void test_round(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint spheres = common->staged_spheres, first_footprint = MEANS ? STAGED - common->staged_footprints : STAGED;
    uint step = SUMS && (SPREADS ? is_in_step(scene, bundle) : was_told(bundle, SOME_RESCALED)) ? 1 : STAGED;
    float warp = MEANS ? boxes_of(scene->search, scene->io)->warp : 0;
#pragma unroll 1
    for (uint first = 0; first < STAGED; first += step) {
        test_staged(scene, bundle, first, min(first + step, spheres), slots);
#pragma unroll 1
        for (uint i = max(first, first_footprint); MEANS && i < first + step; i++)
            add_footprint(scene, bundle, i, warp, slots);
        if (step == 1 && (first < spheres || first >= first_footprint)) {
            EACH_CHANNEL
                bundle->exponents[k] = common->exponents[k][first];
            spread_terms(scene, bundle, first, slots);
        }
        if (SUMS && !SPREADS) add_to_totals(bundle, slots);
    }
    uint weight = !is_in_step(scene, bundle) ? 8 : was_told(bundle, SOME_CUT) || was_told(bundle, SOME_DOUBT) ? 3 : 1;
    bundle->steps += STEPS_PER_SPHERE * (weight * spheres + 3 * (STAGED - first_footprint));
}

INLINE void test_places(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint count = min(bundle->places.size, (uint)STAGED);
    bundle->places.size -= count;
    bundle->round++;
    SYNC();
    if (leads()) common->staged_spheres = common->staged_footprints = common->pair_steps = 0;
    SYNC();
#pragma unroll 1
    for (uint i = get_local_id(0); i < count; i += BUNDLE_ITEMS)
        stage(scene, bundle, common->places[bundle->places.size + i]);
    SYNC();
    test_round(scene, bundle, slots);
    if (MEANS) SYNC();
    uint steps = settle_pairs(scene, bundle, slots);
    if (SPREADS) {
        if (steps) add_to(&common->pair_steps, steps / BUNDLE_ITEMS);
        SYNC();
        bundle->steps += common->pair_steps;
    }
    if (SUMS || scene->search->limit > 1) return;

    uint without_hit = 0;
    EACH_SLOT
        without_hit |= (slots->count[slot] == 0) & (bundle->present >> slot & 1);
    tell(bundle, SOME_WITHOUT_HIT, without_hit);
    SYNC();
    if (!was_told(bundle, SOME_WITHOUT_HIT)) bundle->state = ALL_HIT;
}

INLINE void check_allowance(const struct scene *scene, struct bundle *bundle)
{
    if (!is_allowed(scene, bundle, 0)) bundle->state = TOO_LOOSE;
}

INLINE void walk_region(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    bundle->nodes.size = 1;
    bundle->leaves.size = bundle->places.size = 0;
    if (leads()) bundle->common->nodes[0] = bundle->common->region.root;

    for (; bundle->state == SHARING; check_allowance(scene, bundle)) {
        uint nodes = bundle->nodes.size, leaves = bundle->leaves.size, places = bundle->places.size;
        if (places >= (nodes || leaves ? STAGED : 1))
            test_places(scene, bundle, slots);
        else if (leaves >= (nodes ? BUNDLE_ITEMS : 1))
            cull_leaves(scene, bundle);
        else if (nodes)
            open_nodes(scene, bundle);
        else
            return;
    }
}
