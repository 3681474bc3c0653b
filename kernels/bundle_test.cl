/* Tests spheres against all the probes of a bundle, in step.
 *
 * Most pairs either miss, or give a whole chord that no filter has a say in. Those are settled here, by the first half
 * of the exact test. The rest are put off and go to `collect` together, so that a GPU's lanes do not wait for each
 * other's exceptions one by one. */

/* Between this radius and its inverse, a weight over its cube stays within the range of doubles. */
#define SMALLEST_STAGED_RADIUS 1e-60

#if BUNDLE_SLOTS <= 16
typedef uint pair; /* place * BUNDLE_SLOTS + slot */
typedef uint slot_mask;
#else
typedef ulong pair, slot_mask;
#endif

enum { CROWDED = 48, MOST_PUT_OFF = CROWDED + STAGED * BUNDLE_SLOTS };

struct bundle {
    __local struct common *common;
    __local const struct chord_table *chords;
    __global const uint *probes; /* This item's. */
    __global uint *counts;
    double radius;
    uint first_channel;
    double3 image;
    double3 wraps; /* What wrapping took off the origins, in periods. */

    pair *put_off;
    uint put_off_count;
};

INLINE bool takes_sums(const struct scene *scene)
{
    return scene->search->options.mode == MODE_SUM;
}

INLINE void stage(const struct scene *scene, const struct bundle *bundle, uint place, __local struct staged *into)
{
    const struct search *search = scene->search;
    double4 sphere = scene->exact[place];
    double radius = sphere.w + bundle->radius;
    struct image_centre centre = {sphere.xyz};
    if (PERIODIC) centre = centre_of_image(sphere.xyz, bundle->image, search->cell);
    struct staged staged = {{centre.rounded.x, centre.rounded.y, centre.rounded.z}, radius * radius, radius};
#if PERIODIC
    vstore3(centre.error, 0, staged.centre_error);
#endif
    staged.place = place;
    uint row = takes_sums(scene) || search->excludes ? scene->rows[place] : 0;
    staged.id = search->excludes && scene->ids ? scene->ids[row] : row;

    if (RAYS && search->options.sampling == SAMPLING_AREA &&
        needs_pixel_means(search, scene->io, sphere.xyz, bundle->image + bundle->wraps, radius)) {
        staged.radius_squared = (radius + search->pixel_reach) * (radius + search->pixel_reach);
        staged.reach = INFINITY;
    } else if (radius < SMALLEST_STAGED_RADIUS || radius > 1 / SMALLEST_STAGED_RADIUS) {
        staged.reach = INFINITY;
    } else if (takes_sums(scene)) {
        __global const struct profile *profile = profile_of(search, scene->io);
        double per_radius = 1 / radius, unit = per_radius * per_radius;
        staged.scale = RAYS ? unit * (1 - CHORD_OFFSET) : per_radius;
        if (profile->flat)
            unit = flat_density(profile, RAYS ? 2 : 1, radius);
        else if (!RAYS)
            unit *= per_radius;
#pragma unroll
        for (uint k = 0; k < CHANNELS_AT_ONCE; k++) {
            if (bundle->first_channel + k >= search->width) break;
            staged.weights[k] = unit * weight_in(scene, channel_column(scene, bundle->first_channel + k), row);
        }
    }
    if (!is_in_layers(scene, place)) staged.radius_squared = -1;
    *into = staged;
}

INLINE void add_terms(const struct scene *scene, const struct bundle *bundle, __local const struct staged *sphere,
                      const double *impacts, const int *hits, bool flat, struct slots *slots)
{
    double terms[BUNDLE_SLOTS], scale = sphere->scale;
    if (flat) {
        double radius_squared = sphere->radius_squared;
        EACH_SLOT terms[slot] = !hits[slot] ? 0 : RAYS ? sqrt(radius_squared - impacts[slot]) : 1;
    } else if (RAYS) {
        __local const struct chord_table *chords = bundle->chords;
        EACH_SLOT
        {
            double x = hits[slot] ? fma(impacts[slot], scale, CHORD_OFFSET) : 1;
            uint piece = chord_piece(x);
            terms[slot] = WHOLE_CHORD(*chords, piece, x);
        }
    } else {
        __global const struct profile *profile = profile_of(scene->search, scene->io);
#pragma unroll 2
        for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
            terms[slot] = hits[slot] ? density_at(profile, sqrt(impacts[slot]) * scale) : 0;
    }
    double weight = sphere->weights[0];
    EACH_SLOT slots->sums[0][slot] = fma(weight, terms[slot], slots->sums[0][slot]);
    if (scene->search->width == 1) return;
#pragma unroll
    for (uint k = 1; k < CHANNELS_AT_ONCE; k++) {
        weight = sphere->weights[k];
        EACH_SLOT slots->sums[k][slot] = fma(weight, terms[slot], slots->sums[k][slot]);
    }
}

/* The usual query has a loop of its own, in which `usual` is known: sums from the table, and nothing excluded. */
INLINE void test_staged(const struct scene *scene, struct bundle *bundle, uint count, bool usual, struct slots *slots)
{
    bool excludes = !usual && scene->search->excludes, sums = usual || takes_sums(scene);
    bool flat = !usual && sums && profile_of(scene->search, scene->io)->flat;
#pragma unroll 1
    for (uint i = 0; i < count; i++) {
        __local const struct staged *sphere = &bundle->common->of.walk.staged[i];
        const struct staged known = *sphere;
        double impacts[BUNDLE_SLOTS];
        int hits[BUNDLE_SLOTS];
        slot_mask unsettled = 0;
        EACH_SLOT
        {
            double offset[3], unit[3];
#pragma unroll
            for (uint axis = 0; axis < 3; axis++) {
                offset[axis] = known.centre[axis] - slots->origin[axis][slot];
#if PERIODIC
                offset[axis] += known.centre_error[axis];
#endif
                unit[axis] = slots->unit[axis][slot];
            }
            struct contact contact = pass_line(offset, unit, RAYS);
            double nearest = contact.approach - known.reach, farthest = contact.approach + known.reach;
            bool near = contact.impact_squared <= known.radius_squared;
            bool whole = RAYS ? (nearest > slots->from[slot]) & (farthest < slots->to[slot]) : known.reach < INFINITY;
            bool named = excludes & (known.id == slots->excluded[slot]);
            if (PERIODIC)
                whole &= !named;
            else
                near &= !named;
            impacts[slot] = contact.impact_squared;
            hits[slot] = near & whole;
            slots->count[slot] += hits[slot];
#if ON_CPU
            bool beyond = RAYS && ((farthest < slots->from[slot]) | (nearest > slots->to[slot]));
            unsettled |= (slot_mask)(near & !whole & !beyond) << slot;
#else
            if (near & !whole)
                if (!RAYS || !((farthest < slots->from[slot]) | (nearest > slots->to[slot])))
                    bundle->put_off[bundle->put_off_count++] = (pair)sphere->place * BUNDLE_SLOTS + slot;
#endif
        }
        while (unsettled) {
            uint slot = 8 * sizeof unsettled - 1 - clz(unsettled);
            unsettled ^= (slot_mask)1 << slot;
            bundle->put_off[bundle->put_off_count++] = (pair)sphere->place * BUNDLE_SLOTS + slot;
        }
        bool some = ON_CPU;
#if !ON_CPU
        EACH_SLOT some |= hits[slot];
#endif
        if (sums && some) add_terms(scene, bundle, sphere, impacts, hits, flat, slots);
    }
}

/* A lone walker takes each pair that was put off, for all channels at once. */
INLINE void settle_put_off(const struct scene *scene, struct bundle *bundle)
{
    if (bundle->first_channel > 0) bundle->put_off_count = 0;
#pragma unroll 1
    while (bundle->put_off_count) {
        pair next = bundle->put_off[--bundle->put_off_count];
        uint probe = bundle->probes[next % BUNDLE_SLOTS];
        struct walker walker = {.index = probe,
                                .probe_index = probe,
                                .probe = load_probe(scene->search, scene->io, probe, RAYS, PERIODIC),
                                .image = bundle->image,
                                .bound = {INFINITY}};
        collect(scene, &walker, next / BUNDLE_SLOTS);
        bundle->counts[probe] += walker.count;
        if (takes_sums(scene) && scene->search->width == 1) scene->sums[probe] += walker.sum;
    }
}
