/* Adds up the terms of a ray's hits, bin by bin. In the tree, its walkers take a run of bins each. */
#define COSTLY_HITS 1
#include "kernels/collect/channels.cl"

struct collector {
    uint first_bin, end_bin;
};

/* The last of the walker's bins that begins at or before `distance`, or else its first. */
INLINE uint bin_at(const struct scene *scene, const struct walker *walker, const struct collector *collector,
                   double distance)
{
    uint low = collector->first_bin, high = collector->end_bin;
    while (high - low > 1) {
        uint middle = low + (high - low) / 2;
        if (bin_edge(scene, &walker->probe, middle) <= distance)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Rounding may have moved the sphere's span into the next bin, so one more is tried on each side. */
INLINE void add_to_bins(const struct scene *scene, struct walker *walker, const struct collector *collector,
                        const struct meeting *meeting, uint row)
{
    const struct search *search = scene->search;
    struct interval span = span_of(scene, meeting);
    uint first = bin_at(scene, walker, collector, span.from), channels = channel_count(search);
    __global double *sums =
        scene->sums + (ulong)(walker->index / (search->flat_span ? 1 : search->slices)) * search->width;
#pragma unroll 1
    for (uint bin = first - (first > collector->first_bin); bin < collector->end_bin; bin++) {
        struct interval range = bin_range(scene, &walker->probe, bin);
        add_to_window(scene, meeting, row, (struct window){range.from, range.to, 0, channels, sums + bin * channels});
        walker->steps++;
        if (range.from > span.to) break;
    }
}

INLINE bool needs_rows(const struct search *search)
{
    return true;
}

INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    ulong bins = scene->search->options.bins, slices = scene->search->slices;
    collector->first_bin = scene->search->flat_span ? 0 : bins * slice / slices;
    collector->end_bin = scene->search->flat_span ? bins : bins * (slice + 1) / slices;
    walker->own_from = bin_edge(scene, &walker->probe, collector->first_bin);
    walker->bound.distance = bin_edge(scene, &walker->probe, collector->end_bin);
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    uint row = scene->rows[place];
    struct meeting meeting;
    if (!meets(scene, walker->probe_index, &walker->probe, walker->image, place, &meeting) ||
        !passes_filters(scene, walker->probe_index, &walker->probe, walker->image, place, &meeting))
        return;
    walker->count += owns(walker, &meeting.contact, row); /* A chord may begin in the bins of another walker. */
    add_to_bins(scene, walker, collector, &meeting, row);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
