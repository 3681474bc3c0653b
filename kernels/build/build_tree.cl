/* The second half of a tree's build: splits the sorted spheres into nodes from the top down, then fits boxes from the
 * bottom up. Each level is a launch, since OpenCL promises no visibility between work-groups inside one. The nodes of a
 * level are consecutive, and the round's tally counts them. */
#include "kernels/build/keys.cl"
#include "kernels/geometry/tree.cl"

/* About what the leaves of one node hold when they are cut at Morton boundaries. */
#define FULL_BOTTOM_NODE 44

/* A crowd that falls between these is found further down, in a smaller subtree. */
#define CROWD_SAMPLES 64

/* A crowd is CROWD small spheres in one cell of the 15th level, which is 16 culling margins wide. A nest holds a crowd,
 * and lies in one cell of the 9th. That takes many crowds into one frame, since each change of frame costs a walk some
 * steps, and still gains nine bits. */
INLINE bool needs_own_frame(__global const ulong *keys, uint first, uint end)
{
    if (end - first < CROWD || (keys[first] ^ keys[end - 1]) >> BELOW_LEVEL_9) return false;
    uint stride = max((uint)CROWD / 2, (end - first) / CROWD_SAMPLES);
    for (uint i = first; i + CROWD <= end; i += stride)
        if (!(keys[i] & SIZE_BITS) && !((keys[i] ^ keys[i + CROWD - 1]) >> BELOW_LEVEL_15)) return true;
    return false;
}

/* The size to cut a node's children down to. Stopping at what a full subtree holds leaves the half-empty nodes near the
 * root, where they are few. */
INLINE uint child_size(uint count)
{
    if (count <= FULL_BOTTOM_NODE + WIDTH) return WIDTH;
    uint size = FULL_BOTTOM_NODE;
    while (size * WIDTH + size < count) size *= WIDTH;
    return size;
}

/* The most spheres that a node at this level can hold without passing MAX_DEPTH. */
INLINE ulong capacity_at(uint level)
{
    return 1UL << 3 * (MAX_DEPTH + 1 - level);
}

/* Where the highest bit that varies in keys[first .. end) turns to 1, or the middle if none varies. */
INLINE uint morton_boundary(__global const ulong *keys, uint first, uint end)
{
    ulong varying = keys[first] ^ keys[end - 1];
    if (!varying) return (first + end) / 2;
    ulong bit = 1UL << (63 - clz(varying));
    uint below = first, above = end - 1;
    while (above - below > 1) {
        uint middle = (below + above) / 2;
        if (keys[middle] & bit)
            above = middle;
        else
            below = middle;
    }
    return above;
}

struct pieces {
    uint count, cuts[WIDTH + 1];
    uint nested; /* A bit for each piece that becomes a part. */
};

INLINE uint piece_size(const struct pieces *pieces, uint index)
{
    return pieces->cuts[index + 1] - pieces->cuts[index];
}

/* Cuts the branch's largest piece in two until it has WIDTH, or all are small or nested. */
INLINE void cut_up(__global const struct branch *branch, __global const ulong *keys, bool may_nest,
                   struct pieces *pieces)
{
    /* Spheres that crowd ever closer would make a chain. Even halves end it in time. */
    bool halve = branch->count > capacity_at(branch->depth + 1);
    uint small = halve ? WIDTH : child_size(branch->count);
    *pieces = (struct pieces){1, {branch->first, branch->first + branch->count}, 0};
    for (; pieces->count < WIDTH; pieces->count++) {
        uint largest = 0, size = 0;
        for (uint i = 0; i < pieces->count; i++) {
            if (piece_size(pieces, i) <= size || (!halve && pieces->nested >> i & 1)) continue;
            largest = i;
            size = piece_size(pieces, i);
        }
        if (size <= small) break;
        uint first = pieces->cuts[largest], end = first + size;
        uint cut = halve ? (first + end) / 2 : morton_boundary(keys, first, end);
        for (uint i = pieces->count; i > largest; i--) pieces->cuts[i + 1] = pieces->cuts[i];
        pieces->cuts[largest + 1] = cut;

        uint halves = may_nest ? needs_own_frame(keys, first, cut) + 2 * needs_own_frame(keys, cut, end) : 0;
        uint before = pieces->nested % (1 << largest), after = pieces->nested >> (largest + 1);
        pieces->nested = (after << 2 | halves) << largest | before;
    }
}

/* A work-item takes a node of the level. The round's nodes begin at `first_node`, and the parts that its nests become
 * at `first_part`. In the last round `nests` is NULL. */
KERNEL(GROUP)
split_level(__global const ulong *keys, uint level, uint first_node, uint first_part, __global struct tally *tally,
            __global struct branch *branches, __global struct nest *nests, __global uint *nest_counts)
{
    if (get_global_id(0) >= tally->level_sizes[level]) return;
    uint level_start = first_node;
    for (uint above = 0; above < level; above++) level_start += tally->level_sizes[above];
    __global struct branch *branch = &branches[level_start + get_global_id(0)];
    struct pieces pieces;
    cut_up(branch, keys, nests != 0, &pieces);

    uint inner_children = 0;
    for (uint i = 0; i < pieces.count; i++) inner_children += piece_size(&pieces, i) > WIDTH;
    inner_children -= popcount(pieces.nested);
    uint next = level_start + tally->level_sizes[level];
    if (inner_children) next += atomic_add(&tally->level_sizes[level + 1], inner_children);
    for (uint i = 0; i < pieces.count; i++) {
        uint first = pieces.cuts[i], count = piece_size(&pieces, i);
        if (count <= WIDTH) {
            branch->children[i] = leaf_of(first, count);
        } else if (pieces.nested >> i & 1) {
            uint nest = atomic_inc(&tally->nests);
            atomic_add(&tally->nested_spheres, count);
            nests[nest] = (struct nest){first, count, branch->part, branch->depth + 1, {{0}}};
            nest_counts[nest] = count;
            branch->children[i] = PART_BIT | (first_part + nest);
        } else {
            branches[next].first = first;
            branches[next].count = count;
            branches[next].part = branch->part;
            branches[next].depth = branch->depth + 1;
            branch->children[i] = next++;
        }
    }
    for (uint i = pieces.count; i < WIDTH; i++) branch->children[i] = NO_CHILD;
}

struct box {
    float3 low, high;
};

/* Empty for an unused slot. The walk's margin covers the rounding, here and in fit_level. */
INLINE struct box box_of(uint child, __global const struct branch *branches, __global const struct part *parts,
                         __global const float4 *rough)
{
    struct box box = {FLT_MAX, -FLT_MAX};
    if (is_leaf(child)) {
        for (uint i = 0; i < leaf_count(child); i++) {
            float4 sphere = rough[leaf_first(child) + i];
            box = (struct box){min(box.low, sphere.xyz - sphere.w), max(box.high, sphere.xyz + sphere.w)};
        }
    } else if (is_node(child)) {
        box = (struct box){vload3(0, branches[child].low), vload3(0, branches[child].high)};
    } else if (child != NO_CHILD) {
        __global const struct part *part = &parts[child - PART_BIT], *parent = &parts[part->parent];
        double3 centre = to_frame(TRIPLE(part->centre), parent),
                reach = TRIPLE(part->half_size) * parent->inverse_scale;
        box = (struct box){convert_float3(centre - reach), convert_float3(centre + reach)};
    }
    return box;
}

/* A work-item makes one of the nodes [first, first + count). */
KERNEL(GROUP)
fit_level(__global struct branch *branches, __global const struct part *parts, __global const float4 *rough,
          uint sphere_count, uint first, uint count, __global struct node *nodes)
{
    if (get_global_id(0) >= count) return;
    __global struct branch *branch = &branches[first + get_global_id(0)];
    struct box boxes[WIDTH], whole = {FLT_MAX, -FLT_MAX};
    for (uint i = 0; i < WIDTH; i++) {
        boxes[i] = box_of(branch->children[i], branches, parts, rough);
        whole = (struct box){min(whole.low, boxes[i].low), max(whole.high, boxes[i].high)};
    }
    vstore3(whole.low, 0, branch->low);
    vstore3(whole.high, 0, branch->high);

    /* An unused slot's box is inside out. Each other one has a sixteenth of a step to spare, for the walk's decoding.
     */
    float3 size = whole.high - whole.low;
    float step = max(max(size.x, size.y), max(size.z, FLT_EPSILON)) / 254;
    float3 corner = whole.low - step / 2;
    struct node node = {{corner.x, corner.y, corner.z}, step};
#pragma unroll
    for (uint i = 0; i < WIDTH; i++) {
        float3 low = clamp(floor((boxes[i].low - corner) / step - 0.0625f), 0.0f, 255.0f);
        float3 high = clamp(ceil((boxes[i].high - corner) / step + 0.0625f), 0.0f, 255.0f);
        float planes[3][2] = {{low.x, high.x}, {low.y, high.y}, {low.z, high.z}};
#pragma unroll
        for (uint plane = 0; plane < 6; plane++) node.planes[plane / 2][plane % 2][i] = planes[plane / 2][plane % 2];
        node.children[i] = branch->children[i] == NO_CHILD ? leaf_of(sphere_count, 1) : branch->children[i];
    }
    nodes[first + get_global_id(0)] = node;
}
