/* Counts or sums for probes that are neighbours, with one walk for each bundle of them. The program is built once for
 * each RAYS, PERIODIC, COLLECTOR and MEANS. A bundle that turns out too loose for the spheres around it leaves its
 * probes to walk.cl. */
#include "kernels/bundle/walk.cl"

#define PAUSED UINT_MAX
#define NO_MEMBER UINT_MAX

/* A bundle that straddles a corner of a periodic cell falls into this many classes. */
#define MOST_CLASSES 8

/* What loading and bounding the probes takes of the work allowance. */
#define STEPS_PER_BUNDLE 64

/* For the first item. Moves on to the next image of the part, of which there is just one without a period. */
INLINE bool next_image_of(const struct search *search, __global const struct part *part, bool is_first,
                          __local struct course *course)
{
    if (!PERIODIC) return is_first;
    struct cone cone = course->cone;
    struct probe axis = {TRIPLE(cone.start) + TRIPLE(cone.centre), TRIPLE(cone.unit), 0, cone.length};
    struct interval whole = {0, cone.length};
    struct image_cursor images = course->images;
    if (is_first) images = open_images(search, &axis, widest(&cone), part, whole);
    uint steps = 0;
    bool found = next_image(search, &axis, widest(&cone), part, whole, &images, &steps);
    course->images = images;
    course->steps += steps;
    vstore3((double3)(images.x.current, images.y.current, images.z.current), 0, course->image);
    return found;
}

/* For the first item. The next region is a nested part, if one waits, and else the next image of the part itself. */
INLINE void next_region(const struct scene *scene, const struct bundle *bundle, uint index, bool is_first)
{
    __local struct course *course = &bundle->common->course;
    course->steps = 1;
    course->progress = NO_IMAGE_LEFT;
    if (bundle->parts.size)
        index = bundle->common->parts[bundle->parts.size - 1];
    else if (!next_image_of(scene->search, &scene->parts[index], is_first, course))
        return;
    struct cone cone = course->cone;
    struct rough_cone rough = {0};
    bool enters = make_rough_cone(scene->search, &cone, TRIPLE(course->image), &scene->parts[index], &rough);
    course->progress = enters ? IN_REGION : CLEAR_OF_REGION;
    course->rough = rough;
    course->root = scene->parts[index].root;
}

INLINE void walk_part(const struct scene *scene, struct bundle *bundle, uint index, struct slots *slots)
{
    const struct search *search = scene->search;
    __local struct course *course = &bundle->common->course;
    struct cone cone;
    bound_bundle(bundle->common, slots, query_radius(scene) + search->pixel_reach, &scene->parts[index], &cone);
    if (leads()) course->cone = cone;
    if (!(widest(&cone) < (PERIODIC ? 2 * largest_magnitude(TRIPLE(search->cell.period)) : INFINITY)))
        bundle->state = TOO_LOOSE;
    if (widest(&cone) < 0) return;

    bundle->parts.size = 0;
    for (bool is_first = true; bundle->state == SHARING; is_first = false) {
        SYNC();
        if (leads()) next_region(scene, bundle, index, is_first);
        SYNC();
        if (course->progress == NO_IMAGE_LEFT) return;
        bundle->parts.size -= bundle->parts.size > 0;
        bundle->steps += course->steps;
        check_allowance(scene, bundle);
        if (course->progress == IN_REGION) walk_region(scene, bundle, slots);
    }
}

INLINE void load_slot(const struct scene *scene, uint index, bool joins, uint slot, struct slots *slots)
{
    const struct search *search = scene->search;
    struct probe probe = load_probe(search, scene->io, index, RAYS, PERIODIC);
    double origin[3] = {probe.origin.x, probe.origin.y, probe.origin.z},
           unit[3] = {probe.unit.x, probe.unit.y, probe.unit.z};
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        slots->origin[axis][slot] = joins ? origin[axis] : NAN;
        slots->unit[axis][slot] = unit[axis];
    }
    slots->from[slot] = probe.from;
    slots->to[slot] = probe.to;
    slots->excluded[slot] = search->excludes ? *PROBE_ROW(const long, search, scene->io, PROBE_EXCLUDE, index) : -1;
}

/* Wrapping parts neighbours, so a class is those of the `waiting` probes that were wrapped as the first of them was.
 * Loads it into the slots. False if none is waiting in any item. */
INLINE bool take_class(const struct scene *scene, struct bundle *bundle, slot_mask waiting, slot_mask *members,
                       struct slots *slots)
{
    __local struct common *common = bundle->common;
    SYNC();
    if (leads()) common->first_member = NO_MEMBER;
    SYNC();
    if (waiting) atomic_min(&common->first_member, member_in(popcount((waiting & -waiting) - 1)));
    SYNC();
    if (common->first_member == NO_MEMBER) return false;
    uint first = bundle->probes[common->first_member];
    double3 wraps = wraps_of(scene, first);
    *members = 0;
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        uint probe = waiting >> slot & 1 ? bundle->probes[member_in(slot)] : first;
        bool joins = waiting >> slot & 1 && all(wraps_of(scene, probe) == wraps);
        load_slot(scene, probe, joins, slot, slots);
        *members |= (slot_mask)joins << slot;
    }
    if (common->first_member / BUNDLE_SLOTS == get_local_id(0)) {
        vstore3(wraps, 0, common->course.wraps);
        vstore3((double3)0, 0, common->course.image);
        /* A slot that takes no part holds the direction of the first probe. */
        uint slot = 0;
        vstore3(IN_SLOT(slots->unit), 0, common->course.heading);
    }
    SYNC();
    return true;
}

/* For as many channels as a slot has room for. */
INLINE void walk_channels(const struct scene *scene, struct bundle *bundle, slot_mask members, struct slots *slots,
                          __global uint *counts)
{
    const struct search *search = scene->search;
    EACH_SLOT
        slots->count[slot] = slots->unsettled[slot] = 0;
#pragma unroll
    for (uint k = 0; k < CHANNELS_AT_ONCE; k++)
        EACH_SLOT
            slots->sums[k][slot] = 0;
    for (uint root = 0; root < search->part_count && bundle->state == SHARING; root++)
        walk_part(scene, bundle, root, slots);

#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        if (!(members >> slot & 1)) continue;
        uint walker = bundle->probes[member_in(slot)] * search->slices + bundle->slice;
        counts[walker] = min(slots->count[slot], search->limit);
#pragma unroll
        for (uint k = 0; k < CHANNELS_AT_ONCE; k++)
            if (SUMS && bundle->first_channel + k < search->width)
                scene->sums[(ulong)walker * search->width + bundle->first_channel + k] = slots->sums[k][slot];
    }
}

/* False if it has given up. */
INLINE bool walk_bundle(const struct scene *scene, struct bundle *bundle, slot_mask present, __global uint *counts)
{
    struct slots slots;
    slot_mask waiting = present, members;
    if (MEANS && !lay_out_corners(scene, bundle, present, &slots)) return false;
    for (uint class = 0; take_class(scene, bundle, waiting, &members, &slots); class ++) {
        bundle->state = class < MOST_CLASSES ? SHARING : TOO_LOOSE;
        for (bundle->first_channel = 0; bundle->first_channel < scene->search->width;
             bundle->first_channel += CHANNELS_AT_ONCE)
            walk_channels(scene, bundle, members, &slots, counts);
        if (bundle->state == TOO_LOOSE || !PERIODIC) break;
        waiting ^= members;
    }
    return bundle->state != TOO_LOOSE;
}

INLINE void copy_profile(__global const struct profile *profile, __local struct near_profile *copy)
{
    if (leads()) {
        copy->shell_count = profile->shell_count;
        copy->flat = profile->flat;
    }
    if (!RAYS) return;
    for (uint i = get_local_id(0); i <= CHORD_PIECES; i += BUNDLE_ITEMS)
        copy->chords[i] = ((__global const double2 *)profile->chords)[i];
    for (uint i = get_local_id(0); i < MAX_SHELLS; i += BUNDLE_ITEMS) copy->shells[i] = profile->shells[i];
}

/* A work-group takes the next ticket, unless the launch has done its share. That is a slice of a bundle of `order`,
 * which may hold NO_PROBE. A bundle that gives up says so in `given_up`, which starts as zeros, and adds its probes to
 * `strays`. The group's size is not declared, or NVIDIA's compiler would ignore the limit on registers. */
__kernel void walk_bundles(SCENE_PARAMETERS, __global const uint *restrict order, uint order_size,
                           __global uint *restrict counts, __global double *restrict sums,
                           __global uint *restrict given_up, __global uint *restrict strays)
{
    __local struct common common;
    __local struct near_profile profile;
    struct scene scene = {SCENE_ARGUMENTS, 0, 0, sums};
    __global struct status *status = scene.status;
    if (leads()) {
        common.parts_appended = common.nodes_appended = common.leaves_appended = common.places_appended = 0;
        common.pairs_appended = common.use = common.members = 0;
        for (uint news = 0; news < NUM_NEWS; news++) common.news[news] = 0;
        common.ticket = atomic_add(&status->work, 0) < search.pause_work ? atomic_inc(&status->walkers) : PAUSED;
    }
    SYNC();
    if (common.ticket == PAUSED) return;

    uint index = common.ticket / search.slices, first = index * BUNDLE_SIZE;
    struct bundle bundle = {&common, &profile, order + first, .slice = common.ticket % search.slices};
    slot_mask present = 0;
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
        present |= (slot_mask)(first + member_in(slot) < order_size && bundle.probes[member_in(slot)] != NO_PROBE)
                   << slot;
    EACH_SLOT
        common.settlers[member_in(slot)] = 0;
    add_to(&common.members, popcount(present));
    if (SUMS) copy_profile(profile_of(&search, io), &profile);
    SYNC();
    bundle.size = common.members;
    if (!bundle.size) return;

    bool shared = walk_bundle(&scene, &bundle, present, counts);
    if (leads()) {
        /* The ticket rounds up as often as the remainders add up to. */
        atomic_add(&status->work,
                   (bundle.steps + STEPS_PER_BUNDLE + common.ticket % STEPS_PER_WORK_UNIT) / STEPS_PER_WORK_UNIT);
        if (!shared) common.gives_up_first = !atomic_or(&given_up[index], 1);
    }
    if (shared) return;
    SYNC();
    if (!common.gives_up_first) return;
    strays += atomic_add(&status->strays, popcount(present));
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
        if (present >> slot & 1) *strays++ = bundle.probes[member_in(slot)];
}
