/* Settles the pairs of a probe and a sphere that the test in step could not: clipped chords, and what a filter has a
 * say in. Each is taken as a lone walker would take it.
 *
 * Where a map's range ends, every probe has some, and its own item settles them. Where rays start at different depths,
 * a few have them all, so they go on a pile from which each item takes one. */

/* Takes one of the slot's unsettled spheres, and returns its place. */
INLINE uint take_unsettled(__local const struct common *common, uint *unsettled)
{
    uint last = 31 - clz(*unsettled);
    *unsettled ^= 1u << last;
    return common->staged[last].place;
}

/* Each slot puts one on the pile. */
INLINE void pile_up_pairs(struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint count = 0, left = 0;
    EACH_SLOT
        count += slots->unsettled[slot] != 0;
    bundle->round++;
    MEET();
    __local struct pair *next = common->pairs + (count ? room_on(&bundle->pairs, &common->pairs_appended, count) : 0);
    EACH_SLOT_ALONE {
        if (slots->unsettled[slot])
            *next++ = (struct pair){take_unsettled(common, &slots->unsettled[slot]), member_in(slot)};
        left |= slots->unsettled[slot];
    }
    tell(bundle, SOME_UNSETTLED, left);
    MEET();
    count_appended(&bundle->pairs, common->pairs_appended);
    if (!was_told(bundle, SOME_UNSETTLED)) bundle->unsettled = NO_PAIRS;
}

/* A GPU keeps the slots in registers, and must name each by a constant. */
#define IN_CHOSEN_SLOT(chosen)                                                      \
    _Pragma("unroll") for (uint turn = 0, slot; turn < (ON_CPU ? 1 : BUNDLE_SLOTS); \
                           turn++) if ((slot = ON_CPU ? chosen : turn) == chosen)

/* The item's next pair, from its slots at or after `*chosen`. False if none is left. */
INLINE bool take_own_pair(__local const struct common *common, struct slots *slots, uint *chosen, uint *place,
                          struct probe *probe)
{
    for (; *chosen < BUNDLE_SLOTS; ++*chosen) {
        IN_CHOSEN_SLOT (*chosen) {
            if (!slots->unsettled[slot]) break;
            *place = take_unsettled(common, &slots->unsettled[slot]);
            probe->origin = IN_SLOT(slots->origin);
            probe->unit = IN_SLOT(slots->unit);
            probe->from = slots->from[slot];
            probe->to = slots->to[slot];
            return true;
        }
    }
    return false;
}

/* False for a miss. */
INLINE bool settle(const struct scene *scene, const struct bundle *bundle, struct pair pair, const struct probe *probe,
                   double *terms)
{
    uint probe_index = bundle->probes[pair.member];
    double3 image = PERIODIC ? TRIPLE(bundle->common->course.image) : 0;
    struct meeting meeting;
    if (!meets(scene, probe_index, probe, image, pair.place, &meeting) ||
        !passes_filters(scene, probe_index, probe, image, pair.place, &meeting))
        return false;
    if (!takes_sums(scene)) return true;

    uint row = scene->rows[pair.place], width = scene->search->width;
    terms[0] = term_of(scene, probe, &meeting, width == 1 ? weight_in(scene, scene->search->weights, row) : 1);
    if (width == 1) return true;
#pragma unroll
    for (int k = CHANNELS_AT_ONCE - 1; k >= 0; k--)
        if (bundle->first_channel + k < width)
            terms[k] = terms[0] * weight_in(scene, channel_column(scene, bundle->first_channel + k), row);
    return true;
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

/* The items' own pairs, or else one each from the pile. One loop serves both, since `settle` is long. */
INLINE void settle_pairs(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    __local struct common *common = bundle->common;
    bool own = ON_CPU || bundle->unsettled == PAIRS_FOR_ALL;
    uint item = get_local_id(0), count = own ? 0 : min(bundle->pairs.size, (uint)BUNDLE_ITEMS), chosen = 0;
    bundle->pairs.size -= count;
    MEET();
    for (bool from_pile = item < count;; from_pile = false) {
        struct pair pair;
        struct probe probe;
        if (from_pile) {
            pair = common->pairs[bundle->pairs.size + item];
            probe = load_probe(scene->search, scene->io, bundle->probes[pair.member], RAYS, PERIODIC);
        } else if (own && take_own_pair(common, slots, &chosen, &pair.place, &probe)) {
            pair.member = member_in(chosen);
        } else {
            break;
        }
        double terms[CHANNELS_AT_ONCE] = {0};
        bool hit = settle(scene, bundle, pair, &probe, terms);
        if (own) {
            IN_CHOSEN_SLOT (chosen) {
                slots->count[slot] += hit;
#pragma unroll
                for (uint k = 0; k < CHANNELS_AT_ONCE; k++) slots->sums[k][slot] += terms[k];
            }
        } else if (hit) {
            add_to(&common->settlers[pair.member], 1u << item);
#pragma unroll
            for (uint k = 0; k < CHANNELS_AT_ONCE; k++) common->passing.terms[k][item] = terms[k];
        }
    }
    MEET();
    if (own)
        bundle->unsettled = NO_PAIRS;
    else
        EACH_SLOT_ALONE
            add_settled(common, slot, slots);
}
