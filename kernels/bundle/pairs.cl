/* Settles, one by one, the pairs of a probe and a sphere that cannot be taken in step: what a filter has a say in, and
 * the clipped chords of rays that start at different depths, of which a few rays have all. They go on a pile, from
 * which each item takes one as a lone walker would. */
#include "kernels/bundle/clip.cl"

/* Each slot puts one on the pile. */
INLINE void pile_up_pairs(struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint count = 0, left = 0;
    EACH_SLOT
        count += slots->unsettled[slot] != 0;
    bundle->round++;
    SYNC();
    __local struct pair *next = common->pairs + (count ? room_on(&bundle->pairs, &common->pairs_appended, count) : 0);
    EACH_SLOT_ALONE {
        if (!slots->unsettled[slot]) continue;
        uint last = 31 - clz(slots->unsettled[slot]);
        left |= slots->unsettled[slot] ^= 1u << last;
        *next++ = (struct pair){common->staged[last].place, member_in(slot)};
    }
    tell(bundle, SOME_UNSETTLED, left);
    SYNC();
    count_appended(&bundle->pairs, common->pairs_appended);
    bundle->unsettled = was_told(bundle, SOME_UNSETTLED);
}

INLINE void settle_pair(const struct scene *scene, const struct bundle *bundle, struct pair pair)
{
    __local struct common *common = bundle->common;
    uint item = get_local_id(0), probe_index = bundle->probes[pair.member];
    struct probe probe = load_probe(scene->search, scene->io, probe_index, RAYS, PERIODIC);
    double3 image = PERIODIC ? TRIPLE(common->course.image) : 0;
    struct meeting meeting;
    if (!meets(scene, probe_index, &probe, image, pair.place, &meeting) ||
        !passes_filters(scene, probe_index, &probe, image, pair.place, &meeting))
        return;
    add_to(&common->settlers[pair.member], 1u << item);

    uint row = scene->rows[pair.place], width = scene->search->width;
    double weight = width == 1 ? weight_in(scene, scene->search->weights, row) : 1;
    double term = SUMS ? term_of(scene, &probe, &meeting, weight) : 0;
#pragma unroll
    for (uint k = 0; k < CHANNELS_AT_ONCE; k++) {
        uint channel = bundle->first_channel + k;
        common->passing.terms[k][item] =
            width > 1 && channel < width ? term * weight_in(scene, channel_column(scene, channel), row) : term;
    }
}

/* Takes what other items have found for the slot. */
INLINE void add_settled(__local struct common *common, uint slot, struct slots *slots)
{
    uint settlers = common->settlers[member_in(slot)];
    common->settlers[member_in(slot)] = 0;
    slots->count[slot] += popcount(settlers);
    while (settlers) {
        uint item = 31 - clz(settlers);
        settlers ^= 1u << item;
#pragma unroll
        for (uint k = 0; k < CHANNELS_AT_ONCE; k++) slots->sums[k][slot] += common->passing.terms[k][item];
    }
}

INLINE void settle_pairs(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint item = get_local_id(0), count = min(bundle->pairs.size, (uint)BUNDLE_ITEMS);
    bundle->pairs.size -= count;
    SYNC();
    if (item < count) settle_pair(scene, bundle, common->pairs[bundle->pairs.size + item]);
    SYNC();
    if (ON_CPU)
        add_settled(common, common->pairs[bundle->pairs.size].member, slots);
    else
        EACH_SLOT_ALONE
            add_settled(common, slot, slots);
}
