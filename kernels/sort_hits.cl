/* Turns the pool's pages into one ordered list for each probe. `starts` is the scan of the walkers' counts, so a
 * probe's hits begin at its first walker's start.
 *
 * The host may launch these before it knows how many hits there are, so each reads that from the status. */

struct list {
    uint first, end;
};

INLINE struct list list_of(const struct search *search, __global const uint *starts, uint probe)
{
    return (struct list){starts[probe * search->slices], starts[(probe + 1) * search->slices]};
}

/* Whether the walk came to its end, and its hits fit what the host has prepared. */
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

/* A work-item takes every so many slots of the pool. */
KERNEL(GROUP)
compact_hits(struct search search, __global const uchar *io, __global const struct hit *restrict pool,
             __global const struct page_owner *restrict page_owners, __global const uint *restrict starts,
             __global struct hit *restrict hits)
{
    __global const struct status *status = AT(const struct status, io, search.status);
    if (!hits_fit(&search, status)) return;
    for (uint slot = get_global_id(0); slot < status->pages * PAGE; slot += get_global_size(0)) {
        struct page_owner owner = page_owners[slot / PAGE];
        uint place = starts[owner.walker] + owner.first_hit + slot % PAGE;
        if (place < starts[owner.walker + 1]) hits[place] = pool[slot];
    }
}

INLINE bool comes_before(__global const struct hit *hits, uint place, const struct hit *other)
{
    double distance = hits[place].distance;
    if (distance != other->distance) return distance < other->distance;
    return hits[place].row < other->row || (hits[place].row == other->row && hits[place].image < other->image);
}

/* A work-item takes a hit, and counts those of its run that come before it. That is quadratic, but neighbours read the
 * same hits and never branch apart, which beats cleverer sorts on short lists. `order` gets places in `hits`. */
KERNEL(GROUP)
sort_runs(struct search search, __global const uchar *io, __global const struct hit *restrict hits,
          __global const uint *restrict starts, __global uint *restrict order)
{
    if (!has_hit(&search, io)) return;
    uint place = get_global_id(0);
    struct hit hit = hits[place];
    struct list list = list_of(&search, starts, hit.probe);
    uint first = place - (place - list.first) % search.sorted_run, end = min(list.end, first + search.sorted_run);

    uint rank = 0, ties = 0;
    for (uint other = first; other < end; other++) {
        rank += hits[other].distance < hit.distance;
        ties += hits[other].distance == hit.distance;
    }
    if (ties > 1) {
        rank = 0;
        for (uint other = first; other < end; other++) rank += comes_before(hits, other, &hit);
    }
    order[first + rank] = place;
}

/* Merges pairs of ordered runs of length `run`. A work-item takes a hit, and finds its place in the other run. */
KERNEL(GROUP)
merge_runs(struct search search, __global const uchar *io, __global const struct hit *restrict hits,
           __global const uint *restrict starts, uint run, __global const uint *restrict order,
           __global uint *restrict merged)
{
    if (!has_hit(&search, io)) return;
    uint position = get_global_id(0), place = order[position];
    struct hit hit = hits[place];
    struct list list = list_of(&search, starts, hit.probe);
    uint in_pair = (position - list.first) % (2 * run), pair = position - in_pair;
    uint other = min(list.end, in_pair < run ? pair + run : pair), low = other, high = min(list.end, other + run);
    while (low < high) {
        uint middle = low + (high - low) / 2;
        if (comes_before(hits, order[middle], &hit))
            low = middle + 1;
        else
            high = middle;
    }
    merged[pair + in_pair % run + (low - other)] = place;
}
