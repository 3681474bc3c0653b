/* Orders each probe's hits, which stay where they are: a list holds slots of the pool. `starts` is the scan of the
 * walkers' counts, so a probe's hits begin at its first walker's start.
 *
 * The host may launch these before it knows how many hits there are, so each reads that from the status. */
#include "kernels/reduce/output.cl"

INLINE bool hits_fit(const struct search *search, __global const struct status *status)
{
    return !status->overrun && status->pages <= search->page_count && status->hits <= search->max_hits;
}

/* Whether this work-item has a hit to take. */
INLINE bool has_hit(const struct search *search, __global const uchar *io)
{
    __global const struct status *status = AT(const struct status, io, search->status);
    return hits_fit(search, status) && get_global_id(0) < status->hits;
}

/* Neighbouring lists lie anywhere in the pool. */
INLINE void fetch_later_hit(__global const struct hit *pool, __global const uint *slots, uint position, uint count)
{
    FETCH_AHEAD(&pool[slots[min(position + 24, count - 1)]]);
}

/* Lists the slots walker by walker. A work-item takes every so many of them. */
KERNEL(GROUP)
list_slots(struct search search, __global const uchar *io, __global const struct page_owner *restrict page_owners,
           __global const uint *restrict starts, __global uint *restrict slots)
{
    __global const struct status *status = AT(const struct status, io, search.status);
    if (!hits_fit(&search, status)) return;
    for (uint slot = get_global_id(0); slot < status->pages * PAGE; slot += get_global_size(0)) {
        struct page_owner owner = page_owners[slot / PAGE];
        uint position = starts[owner.walker] + owner.first_hit + slot % PAGE;
        if (position < starts[owner.walker + 1]) slots[position] = slot;
    }
}

/* The order of the answer. */
INLINE bool comes_before(__global const struct hit *pool, uint slot, uint other_slot)
{
    __global const struct hit *hit = &pool[slot], *other = &pool[other_slot];
    if (hit->distance != other->distance) return hit->distance < other->distance;
    if (hit->row != other->row) return hit->row < other->row;
    return hit->image != other->image ? hit->image < other->image : slot < other_slot;
}

/* A list is cut into runs of SORTED_RUN hits, and a work-group sorts the runs that begin within its SORTED_RUN
 * positions: its tile. Most lists are one run, and a tile may hold hundreds. */
struct tile {
    int keys[2 * SORTED_RUN];        /* Unless two are equal, they order a run as its distances do. */
    ushort2 runs[2 * SORTED_RUN];    /* Where the run around each position begins and ends. */
    ushort order[2][2 * SORTED_RUN]; /* Indices into `keys`, before and after a merge. */
    uint longest;
};

/* Up to this many hits are ordered by counting. That is quadratic, but neighbours read the same keys and never branch
 * apart. */
#define COUNTED_RUN (ON_CPU ? 256 : 32)

/* A CPU is quickest when it takes the hits of a run one after another. */
#define SORT_GROUP (ON_CPU ? 1 : GROUP)

/* The upper half of a double, as an integer of the same order. */
INLINE int key_of(double length)
{
    int bits = as_long(length + 0.0) >> 32;
    return bits < 0 ? bits ^ INT_MAX : bits;
}

/* Where a merge of ordered runs of `length` takes the hit at `position`: to `base`, plus the number of hits in
 * [low, high) that come before it. */
struct merge {
    uint base, low, high;
};

INLINE struct merge merge_at(uint position, struct list list, uint length)
{
    uint in_pair = (position - list.first) & (2 * length - 1), pair = position - in_pair;
    uint low = min(list.end, in_pair < length ? pair + length : pair);
    return (struct merge){pair + (in_pair & (length - 1)), low, min(list.end, low + length)};
}

INLINE uint first_run_from(uint position, const struct search *search, __global const struct hit *pool,
                           __global const uint *starts, __global const uint *slots, uint hit_count)
{
    if (position >= hit_count) return hit_count;
    struct list list = list_of(search, starts, pool[slots[position]].probe);
    return min(list.end, position + (list.first - position) % SORTED_RUN);
}

/* `slots` are the tile's. */
INLINE void count_into_order(__local struct tile *tile, uint index, __global const struct hit *pool,
                             __global const uint *slots)
{
    ushort2 run = tile->runs[index];
    uint first = index - (index - run.x) % COUNTED_RUN, end = min((uint)run.y, first + COUNTED_RUN), rank = 0, ties = 0;
    int key = tile->keys[index];
    for (uint other = first; other < end; other++) {
        rank += tile->keys[other] < key;
        ties += tile->keys[other] == key;
    }
    if (ties > 1)
        for (uint other = first; other < end; other++)
            if (tile->keys[other] == key && other != index) rank += comes_before(pool, slots[other], slots[index]);
    tile->order[0][first + rank] = index;
}

INLINE void merge_in_tile(__local struct tile *tile, uint position, uint length, uint from,
                          __global const struct hit *pool, __global const uint *slots)
{
    ushort2 run = tile->runs[position];
    struct merge merge = merge_at(position, (struct list){run.x, run.y}, length);
    uint index = tile->order[from][position], low = merge.low, high = merge.high;
    int key = tile->keys[index];
    while (low < high) {
        uint middle = (low + high) / 2, other = tile->order[from][middle];
        bool before = tile->keys[other] < key;
        if (tile->keys[other] == key) before = comes_before(pool, slots[other], slots[index]);
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    tile->order[!from][merge.base + (low - merge.low)] = index;
}

/* A merge sort in local memory, which reads each hit once. `order` gets the slots. */
KERNEL(SORT_GROUP)
sort_runs(struct search search, __global const uchar *io, __global const struct hit *restrict pool,
          __global const uint *restrict starts, __global const uint *restrict slots, __global uint *restrict order)
{
    __local struct tile tile;
    __global const struct status *status = AT(const struct status, io, search.status);
    uint item = get_local_id(0), share = get_group_id(0) * SORTED_RUN, longest = 0, from = 0;
    uint hit_count = hits_fit(&search, status) ? status->hits : 0;
    uint begin = first_run_from(share, &search, pool, starts, slots, hit_count);
    uint size = first_run_from(share + SORTED_RUN, &search, pool, starts, slots, hit_count) - begin;
    if (item == 0) tile.longest = 0;
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < size; i += SORT_GROUP) {
        fetch_later_hit(pool, slots, begin + i, hit_count);
        __global const struct hit *hit = &pool[slots[begin + i]];
        struct list list = list_of(&search, starts, hit->probe);
        uint first = i - (begin + i - list.first) % SORTED_RUN, end = min(list.end - begin, first + SORTED_RUN);
        /* Counted from another hit, distances keep their digits however far away the ray began. */
        tile.keys[i] = key_of(hit->distance - pool[slots[begin + first]].distance);
        tile.runs[i] = (ushort2)(first, end);
        longest = max(longest, end - first);
    }
    if (longest > COUNTED_RUN) atomic_max(&tile.longest, longest);
    barrier(CLK_LOCAL_MEM_FENCE);

    for (uint i = item; i < size; i += SORT_GROUP) count_into_order(&tile, i, pool, slots + begin);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint length = COUNTED_RUN; length < tile.longest; length *= 2, from = !from) {
        for (uint i = item; i < size; i += SORT_GROUP) merge_in_tile(&tile, i, length, from, pool, slots + begin);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    for (uint i = item; i < size; i += SORT_GROUP) order[begin + i] = slots[begin + tile.order[from][i]];
}

/* For longer lists. A work-item takes a hit. */
KERNEL(GROUP)
merge_runs(struct search search, __global const uchar *io, __global const struct hit *restrict pool,
           __global const uint *restrict starts, uint length, __global const uint *restrict order,
           __global uint *restrict merged)
{
    if (!has_hit(&search, io)) return;
    uint position = get_global_id(0), slot = order[position];
    struct merge merge = merge_at(position, list_of(&search, starts, pool[slot].probe), length);
    uint low = merge.low, high = merge.high;
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (comes_before(pool, order[middle], slot))
            low = middle + 1;
        else
            high = middle;
    }
    merged[merge.base + (low - merge.low)] = slot;
}
