/* Adds up the terms of a ray's hits, bin by bin. In the tree, its walkers take a run of bins each. */
#include "kernels/collect/channels.cl"

struct collector {
    uint first_bin, end_bin;
};

/* The distance at which a bin begins, and the one before it ends. */
INLINE double bin_edge(const struct scene *scene, const struct probe *probe, uint bin)
{
    const struct search *search = scene->search;
    if (search->options.has_edges) return AT(const double, scene->io, search->edges)[bin];
    uint bins = search->options.bins;
    return bin == bins ? probe->to : smaller(fma(probe->to - probe->from, bin * (1.0 / bins), probe->from), probe->to);
}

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

/* Each edge that the chord crosses takes one integral. Distances count from the closest point, as in ray_term. */
INLINE void add_to_bins(const struct scene *scene, struct walker *walker, const struct collector *collector,
                        const struct contact *contact, double radius, uint row)
{
    const struct search *search = scene->search;
    const struct probe *probe = &walker->probe;
    double from = larger(-contact->half_chord, probe->from - contact->approach);
    double to = smaller(contact->half_chord, probe->to - contact->approach), before = 0;
    if (from >= to) return;

    uint first = bin_at(scene, walker, collector, contact->distance), channels = max(search->options.channel_count, 1u);
    if (first > collector->first_bin && bin_edge(scene, probe, first) - contact->approach > from) first--;
    __global double *sums =
        scene->sums + (ulong)(search->flat_span ? walker->index : walker->probe_index) * search->width;
#pragma unroll 1
    for (uint edge = first; edge <= collector->end_bin; edge++) {
        double along = smaller(larger(bin_edge(scene, probe, edge) - contact->approach, from), to);
        double until = term_until(profile_of(search, scene->io), contact, radius, along);
        if (edge > first) add_to_channels(scene, sums + (edge - 1) * channels, row, larger(until - before, 0));
        before = until;
        walker->steps++;
        if (along == to) break;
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
    add_to_bins(scene, walker, collector, &meeting.contact, meeting.radius, row);
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
}
