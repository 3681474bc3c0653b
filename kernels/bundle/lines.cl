/* Without a Hubble flow, parallel rays all see the same line of a sphere. So a bundle finds their terms in step, as for
 * a sum, and has the collector spread the line once for all of them. Other lines are left to pairs.cl. */
#include "kernels/bundle/state.cl"

#if SPREADS
INLINE bool is_in_step(const struct scene *scene, const struct bundle *bundle)
{
    const struct query_options *options = &scene->search->options;
    return options->hubble == 0 && (options->velocity.count < 3 || bundle->common->frame.parallel);
}

INLINE void stage_line(const struct scene *scene, const struct bundle *bundle, uint row, uint index)
{
    bundle->common->lines[index] = share_line(scene, TRIPLE(bundle->common->frame.unit), row);
}

/* The slots' sums hold the terms of one staged sphere. Every item must call. */
INLINE void spread_terms(const struct scene *scene, struct bundle *bundle, uint index, struct slots *slots)
{
    __local struct common *common = bundle->common;
    bundle->receivers.size = 0;
    SYNC();
    EACH_SLOT_IN_TURN {
        if (!(slots->sums[0][slot] > 0)) continue;
        __global double *sums = sums_at_hand(scene, bundle, bundle->probes[member_in(slot)]);
        common->receivers[room_on(&bundle->receivers, &common->receivers_appended, 1)] =
            (struct receiver){sums - scene->sums, slots->sums[0][slot]};
        slots->sums[0][slot] = 0;
    }
    SYNC();
    count_appended(&bundle->receivers, common->receivers_appended);
    if (bundle->receivers.size && is_allowed(scene, bundle, 0))
        bundle->steps += collect_line(scene, common->lines[index], power_of_two(bundle->exponents[0]),
                                      common->receivers, bundle->receivers.size);
}
#else
#define is_in_step(scene, bundle) true
#define stage_line(scene, bundle, row, index) (void)0
#define spread_terms(scene, bundle, index, slots) (void)0
#endif
