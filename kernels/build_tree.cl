/* The second half of a tree's build: splits the sorted spheres into nodes from the top down, then fits boxes from the
 * bottom up. Each level is a launch, since OpenCL promises no visibility between work-groups inside one. The nodes of a
 * level are consecutive, and `level_sizes` counts them. */

/* About what the leaves of one node hold when they are cut at Morton boundaries. */
#define FULL_BOTTOM_NODE 44

/* Planes of an absent child, which no ray or point gets between. */
#define NOWHERE 1e10f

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

/* A work-item takes a node of the level, and cuts its largest piece in two until it has WIDTH or all are small. */
KERNEL(GROUP)
split_level(__global const ulong *keys, uint level, __global uint *level_sizes, __global struct branch *branches)
{
    if (get_global_id(0) >= level_sizes[level]) return;
    uint level_start = 0;
    for (uint above = 0; above < level; above++) level_start += level_sizes[above];
    __global struct branch *branch = &branches[level_start + get_global_id(0)];

    /* Spheres that crowd ever closer would make a chain. Even halves end it in time. */
    bool halve = branch->count > capacity_at(level + 1);
    uint small = halve ? WIDTH : child_size(branch->count);
    uint cuts[WIDTH + 1] = {branch->first, branch->first + branch->count}, pieces = 1;
    for (; pieces < WIDTH; pieces++) {
        uint largest = 0;
        for (uint i = 1; i < pieces; i++)
            if (cuts[i + 1] - cuts[i] > cuts[largest + 1] - cuts[largest]) largest = i;
        uint first = cuts[largest], end = cuts[largest + 1];
        if (end - first <= small) break;
        for (uint i = pieces; i > largest; i--) cuts[i + 1] = cuts[i];
        cuts[largest + 1] = halve ? (first + end) / 2 : morton_boundary(keys, first, end);
    }

    uint inner_children = 0;
    for (uint i = 0; i < pieces; i++) inner_children += cuts[i + 1] - cuts[i] > WIDTH;
    uint next = level_start + level_sizes[level];
    if (inner_children) next += atomic_add(&level_sizes[level + 1], inner_children);
    for (uint i = 0; i < pieces; i++) {
        uint count = cuts[i + 1] - cuts[i];
        branch->children[i] = count > WIDTH ? next : leaf_of(cuts[i], count);
        if (count <= WIDTH) continue;
        branches[next].first = cuts[i];
        branches[next++].count = count;
    }
    for (uint i = pieces; i < WIDTH; i++) branch->children[i] = NO_CHILD;
}

/* A work-item fits the box of one child of nodes [first, first + count). The walk's margin covers the rounding. */
KERNEL(GROUP)
fit_level(__global const struct branch *branches, __global const float4 *rough, uint first, uint count,
          __global struct node *nodes)
{
    if (get_global_id(0) >= count * WIDTH) return;
    uint index = first + get_global_id(0) / WIDTH, slot = get_global_id(0) % WIDTH;
    uint child = branches[index].children[slot];
    float3 low = NOWHERE, high = -NOWHERE;
    if (is_leaf(child)) {
        for (uint i = 0; i < leaf_count(child); i++) {
            float4 sphere = rough[leaf_first(child) + i];
            low = min(low, sphere.xyz - sphere.w);
            high = max(high, sphere.xyz + sphere.w);
        }
    } else if (child != NO_CHILD) {
        __global const struct node *below = &nodes[child];
        for (uint i = 0; i < WIDTH; i++) {
            low = min(low, (float3)(below->planes[0][i], below->planes[1][i], below->planes[2][i]));
            high = max(high, (float3)(below->planes[3][i], below->planes[4][i], below->planes[5][i]));
        }
    }

    float planes[6] = {low.x, low.y, low.z, high.x, high.y, high.z};
#pragma unroll
    for (uint plane = 0; plane < 6; plane++) nodes[index].planes[plane][slot] = planes[plane];
    nodes[index].children[slot] = child;
}
