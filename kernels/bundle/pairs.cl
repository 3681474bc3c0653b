/* Settles the pairs of a probe and a sphere that the test in step has left, each as a lone walker would. */
#include "kernels/bundle/test.cl"

/* `spheres` has a bit for each staged one. Returns the number of hits. It stops where `steps` pass the allowance, since
 * the bundle then gives up. */
INLINE uint settle_probe(const struct scene *scene, const struct bundle *bundle, uint probe_index, uint spheres,
                         uint *steps)
{
    const struct search *search = scene->search;
    __local const struct common *common = bundle->common;
    struct probe probe = load_member(scene, probe_index);
    struct interval range = range_at_hand(scene, bundle, &probe);
    double3 image = 0;
    if (PERIODIC) { /* The probe may have been wrapped otherwise than the frame's origin. */
        double3 apart = given_origin(search, scene->io, probe_index) -
                        given_origin(search, scene->io, bundle->probes[common->first_member]);
        image = TRIPLE(common->region.image) -
                periods_in(apart - (probe.origin - TRIPLE(common->frame.origin)), search->cell);
    }
    uint hits = 0;
#pragma unroll 1
    for (; spheres && (!SPREADS || is_allowed(scene, bundle, *steps / BUNDLE_ITEMS)); spheres &= spheres - 1) {
        uint place = common->staged[31 - clz(spheres & -spheres)].place;
        struct meeting meeting;
        if (!meets(scene, probe_index, &probe, image, place, &meeting) ||
            !passes_filters(scene, probe_index, &probe, image, place, &meeting))
            continue;
        hits += !(SUMS && !SPREADS && search->options.bins) ||
                (meeting.contact.distance >= range.from && meeting.contact.distance < range.to);
#if SUMS
        struct window window = {range.from, range.to, bundle->first_channel,
                                min(channel_count(search), bundle->first_channel + CHANNELS_AT_ONCE),
                                sums_at_hand(scene, bundle, probe_index)};
        *steps += collect_pair(scene, &probe, &meeting, needs_rows(search) ? scene->rows[place] : 0, window);
#endif
    }
    return hits;
}

/* Returns the steps that the collector took. */
INLINE uint settle_pairs(const struct scene *scene, const struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint any = 0, steps = 0;
    EACH_SLOT
        any |= slots->unsettled[slot];
    if (!any) return 0;
    EACH_SLOT {
        common->pairs[member_in(slot)] = slots->unsettled[slot];
        slots->unsettled[slot] = 0;
    }
#pragma unroll 1
    for (uint member = get_local_id(0); member < BUNDLE_SIZE; member += BUNDLE_ITEMS)
        if (common->pairs[member])
            common->pairs[member] = settle_probe(scene, bundle, bundle->probes[member], common->pairs[member], &steps);
    EACH_SLOT
        slots->count[slot] += common->pairs[member_in(slot)];
    return steps;
}
