/* Counts or sums for probes that are neighbours, with one walk for each bundle of them. The program is built once for
 * each RAYS and PERIODIC. A bundle that turns out too loose for the spheres around it leaves its probes to walk.cl. */

#define NO_MEMBER UINT_MAX
#define PAUSED UINT_MAX

INLINE void walk_part(const struct scene *scene, struct bundle *bundle, double3 heading, uint root, struct slots *slots,
                      struct progress *progress)
{
    const struct search *search = scene->search;
    __global const struct part *part = &scene->parts[root];
    struct cone cone = bound_bundle(bundle->common, slots, heading, bundle->radius + search->pixel_reach, part);
    double radius = widest(&cone), period = largest_magnitude(TRIPLE(search->cell.period));
    if (!(radius < (PERIODIC ? period : INFINITY))) progress->state = TOO_LOOSE;
    if (radius < 0) return;

    struct probe axis = {cone.start + cone.centre, cone.unit, 0, cone.length};
    struct stretch whole = {0, cone.length};
    struct image_cursor images = {0};
    if (PERIODIC && progress->state == SHARING) images = open_images(search, &axis, radius, part, whole);
    while (progress->state == SHARING) {
        if (PERIODIC && !next_image(search, &axis, radius, part, whole, &images, &progress->steps)) return;
        bundle->image = PERIODIC ? (double3)(images.x.current, images.y.current, images.z.current) : 0;
        for (uint next = root; next != NO_CHILD; next = next_nested_part(bundle->common, progress)) {
            struct rough_cone rough;
            if (make_rough_cone(search, &cone, bundle->image, &scene->parts[next], &rough))
                walk_region(scene, bundle, &rough, scene->parts[next].root, slots, progress);
        }
        if (!PERIODIC) return;
        if (++progress->steps / STEPS_PER_WORK_UNIT > search->max_walker_work) progress->state = TOO_LOOSE;
    }
}

/* Wrapping parts neighbours, so those of the `waiting` probes take part that were wrapped as the first was. Returns
 * them and, in every item, that first probe. */
INLINE slot_mask choose_members(const struct scene *scene, struct bundle *bundle, slot_mask waiting, uint *first,
                                struct slots *slots, struct progress *progress)
{
    const struct search *search = scene->search;
    __local struct common *common = bundle->common;
    MEET();
    if (get_local_id(0) == 0) common->first_member = NO_MEMBER, common->members = 0;
    MEET();
    if (waiting) atomic_min(&common->first_member, bundle->probes[popcount((waiting & -waiting) - 1)]);
    MEET();
    *first = common->first_member;
    if (*first == NO_MEMBER) return 0;
    bundle->wraps = wraps_of(scene, *first);

    slot_mask members = 0;
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        bool joins = waiting >> slot & 1 && all(wraps_of(scene, bundle->probes[slot]) == bundle->wraps);
        uint index = joins ? bundle->probes[slot] : *first;
        struct probe probe = load_probe(search, scene->io, index, RAYS, PERIODIC);
        if (!joins) probe.origin = NAN;
        slots->origin[0][slot] = probe.origin.x, slots->origin[1][slot] = probe.origin.y;
        slots->origin[2][slot] = probe.origin.z, slots->unit[0][slot] = probe.unit.x;
        slots->unit[1][slot] = probe.unit.y, slots->unit[2][slot] = probe.unit.z;
        slots->from[slot] = probe.from, slots->to[slot] = probe.to;
        slots->excluded[slot] = search->excludes ? *PROBE_ROW(const long, search, scene->io, PROBE_EXCLUDE, index) : -1;
        slots->count[slot] = 0;
        members |= (slot_mask)joins << slot;
    }
    add_to(&common->members, popcount(members));
    MEET();
    progress->members = common->members;
    return members;
}

/* Adds what the slots hold to what the pairs that were put off have left. */
INLINE void hand_in(const struct scene *scene, const struct bundle *bundle, slot_mask members,
                    const struct slots *slots)
{
    const struct search *search = scene->search;
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        if (!(members >> slot & 1)) continue;
        uint probe = bundle->probes[slot];
        if (bundle->first_channel == 0)
            bundle->counts[probe] = min(bundle->counts[probe] + slots->count[slot], search->limit);
        if (!takes_sums(scene)) continue;
        __global double *sums = scene->sums + (ulong)probe * search->width + bundle->first_channel;
#pragma unroll
        for (uint k = 0; k < CHANNELS_AT_ONCE; k++)
            if (bundle->first_channel + k < search->width) sums[k] += slots->sums[k][slot];
    }
}

/* A work-group takes the next bundle of `order`, which may hold NO_PROBE, unless the launch has done its share.
 * `counts` and `sums` start as zeros. The probes that are left over go to `strays`, with nothing of use in those. */
KERNEL(BUNDLE_ITEMS)
walk_bundles(SCENE_PARAMETERS, __global const uint *restrict order, uint order_size, __global uint *restrict counts,
             __global double *restrict sums, __global uint *restrict strays)
{
    __local struct common common;
    __local struct chord_table chords;
    struct scene scene = {SCENE_ARGUMENTS, 0, 0, sums};
    __global struct status *status = scene.status;
    uint item = get_local_id(0);

    if (item == 0) {
        common.parts_appended = common.nodes_appended = common.leaves_appended = common.places_appended = 0;
        common.use = common.crowded_round = common.open_round = 0;
        common.ticket = atomic_add(&status->work, 0) < search.pause_work ? atomic_inc(&status->walkers) : PAUSED;
    }
    MEET();
    if (common.ticket == PAUSED) return;
    if (RAYS && takes_sums(&scene))
        for (uint i = item; i < sizeof chords / sizeof(double2); i += BUNDLE_ITEMS)
            ((__local double2 *)&chords)[i] = ((__global const double2 *)&profile_of(&search, io)->chords)[i];
    uint first_place = (common.ticket * BUNDLE_ITEMS + item) * BUNDLE_SLOTS;
    pair put_off[MOST_PUT_OFF];
    struct bundle bundle = {&common,           &chords, order + first_place, counts, probe_radius(&search, io, 0),
                            .put_off = put_off};

    slot_mask waiting = 0;
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
        waiting |= (slot_mask)(first_place + slot < order_size && bundle.probes[slot] != NO_PROBE) << slot;
    struct progress progress = {0};
    struct slots slots;
    do {
        uint first;
        slot_mask members = choose_members(&scene, &bundle, waiting, &first, &slots, &progress);
        if (first == NO_MEMBER) break;
        double3 heading = load_probe(&search, io, first, RAYS, PERIODIC).unit;
        progress.state = SHARING;
        bundle.first_channel = 0;
        do {
#pragma unroll
            for (uint k = 0; k < CHANNELS_AT_ONCE; k++) EACH_SLOT slots.sums[k][slot] = 0;
            for (uint root = 0; root < search.part_count && progress.state == SHARING; root++)
                walk_part(&scene, &bundle, heading, root, &slots, &progress);
            hand_in(&scene, &bundle, members, &slots);
        } while (progress.state == SHARING && (bundle.first_channel += CHANNELS_AT_ONCE) < search.width);
        if (progress.state != TOO_LOOSE) waiting ^= members;
    } while (PERIODIC && progress.state != TOO_LOOSE);

    if (item == 0)
        atomic_add(&status->work, (progress.steps + common.ticket % STEPS_PER_WORK_UNIT) / STEPS_PER_WORK_UNIT);
    if (!waiting) return;
    strays += atomic_add(&status->strays, popcount(waiting));
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
        if (waiting >> slot & 1) *strays++ = bundle.probes[slot];
}
