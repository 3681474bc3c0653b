/* Walks once for each bundle of probes that are neighbours. A file of collect/ comes before this one in a program. A
 * bundle that turns out too loose for the spheres around it leaves its probes to walk alone, as strays. */
#include "kernels/bundle/walk.cl"

#define PAUSED UINT_MAX

/* What moving the probes into a frame takes of the work allowance. */
#define STEPS_PER_FRAME 64

/* For the first item. Moves on to the next image of the part, of which there is just one without a period. */
INLINE bool next_image_of(const struct search *search, __global const struct part *part, bool is_first,
                          __local struct common *common)
{
    if (!PERIODIC) return is_first;
    struct cone cone = common->cone;
    struct probe axis = {TRIPLE(cone.start) + TRIPLE(common->frame.origin), TRIPLE(cone.unit), 0, cone.length};
    struct interval whole = {0, cone.length};
    struct image_cursor images = common->region.images;
    if (is_first) images = open_images(search, &axis, widest(&cone), part, whole);
    uint steps = 0;
    bool found = next_image(search, &axis, widest(&cone), part, whole, &images, &steps);
    common->region.images = images;
    common->region.steps += steps;
    vstore3(image_of(&images), 0, common->region.image);
    return found;
}

/* For the first item. The next region is a nested part, if one waits, and else the next image of the part itself. */
INLINE void find_region(const struct scene *scene, const struct bundle *bundle, uint index, bool is_first)
{
    __local struct common *common = bundle->common;
    __local struct region *region = &common->region;
    region->steps = 1;
    region->progress = NO_IMAGE_LEFT;
    if (bundle->parts.size)
        index = common->parts[bundle->parts.size - 1];
    else if (!next_image_of(scene->search, &scene->parts[index], is_first, common))
        return;
    struct cone cone = common->cone;
    struct rough_cone rough = {0};
    bool enters = make_rough_cone(scene->search, &cone, TRIPLE(common->frame.origin),
                                  PERIODIC ? TRIPLE(region->image) : 0, &scene->parts[index], &rough);
    region->progress = enters ? IN_REGION : CLEAR_OF_REGION;
    region->rough = rough;
    region->root = scene->parts[index].root;
}

INLINE void walk_part(const struct scene *scene, struct bundle *bundle, uint index, struct slots *slots)
{
    __local struct common *common = bundle->common;
    bundle->steps += STEPS_PER_FRAME;
    if (!enter_frame(scene, bundle, &scene->parts[index], slots)) return;
    SYNC();
    if (PERIODIC &&
        !(larger(common->cone.first_radius, common->cone.last_radius) < 2 * cell_width(scene->search->cell)))
        bundle->state = TOO_LOOSE;

    bundle->parts.size = 0;
    for (bool is_first = true; bundle->state == SHARING; is_first = false) {
        SYNC();
        if (leads()) find_region(scene, bundle, index, is_first);
        SYNC();
        if (common->region.progress == NO_IMAGE_LEFT) return;
        bundle->parts.size -= bundle->parts.size > 0;
        bundle->steps += common->region.steps;
        check_allowance(scene, bundle);
        if (common->region.progress == IN_REGION) walk_region(scene, bundle, slots);
    }
}

/* For one bin, and as many channels as a slot has room for. */
INLINE void walk_window(const struct scene *scene, struct bundle *bundle, struct slots *slots)
{
    const struct search *search = scene->search;
    bundle->earlier_steps = bundle->steps;
    EACH_CHANNEL
        EACH_SLOT
            slots->totals[k][slot] = slots->sums[k][slot] = 0;
    for (uint root = 0; root < search->part_count && bundle->state == SHARING; root++)
        walk_part(scene, bundle, root, slots);
    if (!SUMS || SPREADS) return;

    EACH_SLOT_IN_TURN {
        if (!(bundle->present >> slot & 1)) continue;
        __global double *sums = sums_at_hand(scene, bundle, bundle->probes[member_in(slot)]) + bundle->first_channel;
        EACH_CHANNEL
            if (bundle->first_channel + k < channel_count(search)) sums[k] += slots->totals[k][slot];
    }
}

/* The slices of a bundle with bins take a run of those each. */
INLINE void walk_bundle(const struct scene *scene, struct bundle *bundle, __global uint *counts)
{
    const struct search *search = scene->search;
    ulong bins = RAYS && SUMS && !SPREADS ? search->options.bins : 0;
    uint first_bin = bins * bundle->slice / search->slices,
         end_bin = bins ? bins * (bundle->slice + 1) / search->slices : 1;
    uint channels = CHANNELS ? channel_count(search) : 1;
    struct slots slots;
    for (bundle->first_channel = 0; bundle->first_channel < channels; bundle->first_channel += CHANNELS_AT_ONCE) {
        EACH_SLOT
            slots.count[slot] = slots.unsettled[slot] = 0;
        for (bundle->bin = first_bin; bundle->bin < end_bin; bundle->bin++) walk_window(scene, bundle, &slots);
    }
    EACH_SLOT_IN_TURN
        if (bundle->present >> slot & 1)
            counts[bundle->probes[member_in(slot)] * search->slices + bundle->slice] =
                min(slots.count[slot], search->limit);
}

/* The item's slots that hold a probe. A ray whose range is empty is answered here. */
INLINE slot_mask find_members(const struct scene *scene, const struct bundle *bundle, uint places,
                              __global uint *counts)
{
    const struct search *search = scene->search;
    slot_mask present = 0;
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        uint index = member_in(slot) < places ? bundle->probes[member_in(slot)] : NO_PROBE;
        if (index == NO_PROBE) continue;
        if (RAYS && *PROBE_ROW(const double, search, scene->io, PROBE_MIN_DISTANCE, index) >
                        *PROBE_ROW(const double, search, scene->io, PROBE_MAX_DISTANCE, index))
            counts[index * search->slices + bundle->slice] = 0;
        else
            present |= (slot_mask)1 << slot;
    }
    return present;
}

/* A work-group takes the next ticket, unless the launch has done its share. That is a slice of a bundle of `order`,
 * which may hold NO_PROBE. `sums` starts as zeros. So does `given_up`, where a bundle says that it has, before it adds
 * its probes to `strays`. */
__kernel void walk_bundles(SCENE_PARAMETERS, __global const uint *restrict order, uint order_size,
                           __global uint *restrict counts, __global double *restrict sums,
                           __global uint *restrict given_up, __global uint *restrict strays)
{
    __local struct common common;
    struct scene scene = {SCENE_ARGUMENTS, 0, 0, sums};
    __global struct status *status = scene.status;
    if (leads()) {
        common.parts_appended = common.nodes_appended = common.leaves_appended = common.places_appended = 0;
        common.use = common.members = common.receivers_appended = 0;
        common.first_member = BUNDLE_SIZE;
        for (uint news = 0; news < NUM_NEWS; news++) common.news[news] = 0;
        common.ticket = atomic_add(&status->work, 0) < search.pause_work ? atomic_inc(&status->walkers) : PAUSED;
    }
    SYNC();
    if (common.ticket == PAUSED) return;

    uint index = common.ticket / search.slices, first = index * BUNDLE_SIZE;
    struct bundle bundle = {&common, order + first, .slice = common.ticket % search.slices};
    slot_mask present = bundle.present = find_members(&scene, &bundle, order_size - first, counts);
    add_to(&common.members, popcount(present));
    if (present) atomic_min(&common.first_member, member_in(popcount((present & -present) - 1)));
    if (SUMS && profile)
        for (uint i = get_local_id(0); i <= CHORD_PIECES; i += BUNDLE_ITEMS)
            common.pieces[i] = ((__global const float4 *)(RAYS ? profile->chords : profile->densities))[i];
    SYNC();
    bundle.size = common.members;
    if (!bundle.size) return;

    walk_bundle(&scene, &bundle, counts);
    bool shared = bundle.state != TOO_LOOSE;
    if (leads()) {
        /* The ticket rounds up as often as the remainders add up to. */
        atomic_add(&status->work, (bundle.steps + common.ticket % STEPS_PER_WORK_UNIT) / STEPS_PER_WORK_UNIT);
        if (!shared) common.gives_up_first = !atomic_or(&given_up[index], 1);
    }
    if (shared) return;
    SYNC();
    if (!common.gives_up_first) return;
    strays += atomic_add(&status->strays, popcount(present));
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
        if (present >> slot & 1) *strays++ = bundle.probes[member_in(slot)];
}
