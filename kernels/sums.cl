/* Adds a hit to a probe's sums. A walker keeps a single sum to itself. More lie in `scene->sums`, bin by bin and within
 * a bin channel by channel, where no other walker writes. */

INLINE void add_to_channels(const struct scene *scene, __global double *sums, uint row, double term)
{
    const struct search *search = scene->search;
    sums[0] += term * weight_in(scene, search->weights, row);
#pragma unroll 1
    for (uint k = 1; k < search->options.channel_count; k++)
        sums[k] += term * weight_in(scene, channel_column(scene, k), row);
}

INLINE void add_to_sum(const struct scene *scene, struct walker *walker, const struct meeting *meeting, uint row)
{
    const struct search *search = scene->search;
    double term =
        term_of(scene, &walker->probe, meeting, search->width == 1 ? weight_in(scene, search->weights, row) : 1);
    if (search->width == 1)
        walker->sum += term;
    else
        add_to_channels(scene, scene->sums + (ulong)walker->index * search->width, row, term);
}

/* The distance at which a bin begins, and the one before it ends. */
INLINE double bin_edge(const struct scene *scene, const struct probe *probe, uint bin)
{
    const struct search *search = scene->search;
    if (search->options.has_edges) return AT(const double, scene->io, search->edges)[bin];
    uint bins = search->options.bins;
    return bin == bins ? probe->to : smaller(fma(probe->to - probe->from, bin * (1.0 / bins), probe->from), probe->to);
}

/* The last of the walker's bins that begins at or before `distance`, or else its first. */
INLINE uint bin_at(const struct scene *scene, const struct walker *walker, double distance)
{
    uint low = walker->first_bin, high = walker->end_bin;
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
INLINE void add_to_bins(const struct scene *scene, struct walker *walker, const struct contact *contact, double radius,
                        uint row)
{
    const struct search *search = scene->search;
    const struct probe *probe = &walker->probe;
    double from = larger(-contact->half_chord, probe->from - contact->approach);
    double to = smaller(contact->half_chord, probe->to - contact->approach), before = 0;
    if (from >= to) return;

    uint first = bin_at(scene, walker, contact->distance), channels = max(search->options.channel_count, 1u);
    if (first > walker->first_bin && bin_edge(scene, probe, first) - contact->approach > from) first--;
    __global double *sums =
        scene->sums + (ulong)(search->flat_span ? walker->index : walker->probe_index) * search->width;
#pragma unroll 1
    for (uint edge = first; edge <= walker->end_bin; edge++) {
        double along = smaller(larger(bin_edge(scene, probe, edge) - contact->approach, from), to);
        double until = term_until(profile_of(search, scene->io), contact, radius, along);
        if (edge > first) add_to_channels(scene, sums + (edge - 1) * channels, row, larger(until - before, 0));
        before = until;
        walker->steps++;
        if (along == to) break;
    }
}
