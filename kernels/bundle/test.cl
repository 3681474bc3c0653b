/* Tests spheres against all the probes of a bundle, in step.
 *
 * Most pairs either miss, or give a whole chord that no filter has a say in. Those are settled here, by the first half
 * of the exact test and without a branch. The rest are marked for bundle_clip.cl or bundle_pairs.cl. */
#include "kernels/bundle/cone.cl"

/* Between this radius and its inverse, a weight over its cube stays within the range of doubles. */
#define SMALLEST_STAGED_RADIUS 1e-50

/* A half chord is a square root, and so lies below its tangent at this many radii: reach - impact^2 / (2 TANGENT
 * radius). */
#define TANGENT 0.7

INLINE bool may_be_cut(__local const struct course *course, double3 centre, double radius)
{
    if (!RAYS) return false;
    double3 offset = centre - TRIPLE(course->cone.centre);
    double depth = inner(offset, TRIPLE(course->heading));
    double reach = radius + CONE_MARGIN * (radius + inner(fabs(PERIODIC ? centre : 0) + fabs(offset), 1));
    return !(depth - reach > course->cone.uncut_from && depth + reach < course->cone.uncut_to);
}

INLINE void stage(const struct scene *scene, const struct bundle *bundle, uint place, __local struct staged *into)
{
    const struct search *search = scene->search;
    __local const struct course *course = &bundle->common->course;
    double4 sphere = scene->exact[place];
    double radius = sphere.w + query_radius(scene), per_radius = 1 / radius, unit = 0;
    struct image_centre centre = {sphere.xyz};
    if (PERIODIC) centre = centre_of_image(sphere.xyz, TRIPLE(course->image), search->cell);
    struct staged staged = {{centre.rounded.x, centre.rounded.y, centre.rounded.z}, radius * radius};
#if PERIODIC
    vstore3(centre.error, 0, staged.centre_error);
#endif
    staged.reach = (0.5 / TANGENT + 0.5 * TANGENT + 1e-9) * radius;
    staged.per_radius = per_radius;
    staged.place = place;
    uint row = SUMS || search->excludes ? scene->rows[place] : 0;
    staged.id = search->excludes && scene->ids ? scene->ids[row] : row;
    /* These lie anywhere in memory, so all are asked for before any is used. */
#pragma unroll
    for (uint k = 0; k < CHANNELS_AT_ONCE; k++)
        if (SUMS && bundle->first_channel + k < search->width)
            staged.weights[k] = weight_in(scene, channel_column(scene, bundle->first_channel + k), row);

    double3 image_in_view = TRIPLE(course->image) + TRIPLE(course->wraps);
    bool means = MEANS && needs_pixel_means(search, scene->io, sphere.xyz, image_in_view, radius);
    bool ordinary = radius >= SMALLEST_STAGED_RADIUS && radius <= 1 / SMALLEST_STAGED_RADIUS;
    if (!is_in_layers(scene, place)) {
        staged.radius_squared = -1;
    } else if (!ordinary || (means && (search->excludes || search->options.skip_inside))) {
        if (means) staged.radius_squared = (radius + search->pixel_reach) * (radius + search->pixel_reach);
        staged.reach = INFINITY;
        staged.per_radius = 0;
    } else if (means) {
        struct footprint footprint = footprint_of(search, scene->io, sphere.xyz, image_in_view, radius);
        vstore3((double3)(footprint.centre[0], footprint.centre[1], footprint.scale[0]), 0, staged.centre);
        staged.scale = footprint.scale[1];
        staged.radius_squared = -1;
        staged.has_footprint = footprint.in_range > 0;
        unit = pixel_term(search, scene->io, footprint.in_range, radius, 1);
    } else if (SUMS) {
        unit = per_radius * per_radius;
        staged.scale = RAYS ? unit * (1 - CHORD_OFFSET) : per_radius;
        if (bundle->profile->flat)
            unit = flat_density(profile_of(search, scene->io), RAYS ? 2 : 1, radius);
        else if (!RAYS)
            unit *= per_radius;
    }
#pragma unroll
    for (uint k = 0; k < CHANNELS_AT_ONCE; k++) staged.weights[k] *= unit;
    *into = staged;
    tell(bundle, SOME_CUT,
         !ordinary || search->excludes || staged.reach == INFINITY || may_be_cut(course, centre.rounded, radius));
    tell(bundle, SOME_UNUSUAL, staged.reach == INFINITY);
    tell(bundle, SOME_ROUNDED, PERIODIC && largest_magnitude(centre.error) > 0);
    tell(bundle, SOME_FOOTPRINT, staged.has_footprint);
}

/* What a round of tests has to do. Where these are constants, the loop is made for them. */
struct test {
    bool cuts, excludes;
    enum { NO_TERMS, FLAT_TERMS, SHAPED_TERMS } terms;
    bool several_channels;
    bool exact_centres; /* As are all that lie where they were given, and any in the image around 0. */
};

INLINE void add_terms(__local const struct staged *sphere, const double *terms, bool several_channels,
                      struct slots *slots)
{
#pragma unroll
    for (uint k = 0; k < CHANNELS_AT_ONCE; k++) {
        if (k > 0 && !several_channels) break;
        double weight = sphere->weights[k];
        EACH_SLOT
            slots->sums[k][slot] = fma(weight, terms[slot], slots->sums[k][slot]);
    }
}

INLINE struct contact pass_staged(const struct staged *sphere, bool exact_centre, const struct slots *slots, uint slot)
{
    double offset[3], unit[3];
#pragma unroll
    for (uint axis = 0; axis < 3; axis++) {
        offset[axis] = sphere->centre[axis] - slots->origin[axis][slot];
#if PERIODIC
        if (!exact_centre) offset[axis] += sphere->centre_error[axis];
#endif
        unit[axis] = slots->unit[axis][slot];
    }
    return pass_line(offset, unit, RAYS);
}

/* Each slot's place in the table of whole chords, and the piece that it has there. */
struct lookups {
    double pieces[BUNDLE_SLOTS][2] ALIGNED(64);
    double x[BUNDLE_SLOTS];
    uint indices[BUNDLE_SLOTS];
};

INLINE void aim_lookup(struct lookups *lookups, uint slot, bool hit, double impact_squared, double scale)
{
    lookups->x[slot] = hit ? fma(impact_squared, scale, CHORD_OFFSET) : 1;
    lookups->indices[slot] = chord_piece(lookups->x[slot]);
}

INLINE void fetch_pieces(const struct bundle *bundle, struct lookups *lookups)
{
    EACH_SLOT_ALONE
        *(double2 *)lookups->pieces[slot] = bundle->profile->chords[lookups->indices[slot]];
}

INLINE double looked_up(const struct lookups *lookups, uint slot)
{
    return whole_chord(lookups->pieces[slot][0], lookups->pieces[slot][1], lookups->x[slot]);
}

INLINE void test_sphere(const struct scene *scene, const struct bundle *bundle, uint index, struct test test,
                        struct slots *slots)
{
    __local const struct staged *sphere = &bundle->common->staged[index];
    const struct staged known = *sphere;
    double impacts[BUNDLE_SLOTS], terms[BUNDLE_SLOTS];
    int hits[BUNDLE_SLOTS];
    struct lookups lookups; /* A CPU makes as few passes over its slots as it can. */
    bool tabulated = RAYS && test.terms == SHAPED_TERMS;
    EACH_SLOT {
        struct contact contact = pass_staged(&known, test.exact_centres, slots, slot);
        bool hit = contact.impact_squared <= known.radius_squared;
        if (test.cuts) {
            double reach = fma(known.per_radius * (-0.5 / TANGENT), contact.impact_squared, known.reach);
            double nearest = contact.approach - reach, farthest = contact.approach + reach;
            double from = slots->from[slot], to = slots->to[slot];
            bool named = test.excludes & (known.id == slots->excluded[slot]);
            bool whole = (RAYS ? (nearest > from) & (farthest < to) : known.reach < INFINITY) & !named;
            bool out = (RAYS && (farthest < from) | (nearest > to)) | (named & !PERIODIC);
            slots->unsettled[slot] |= (uint)(hit & !whole & !out) << index;
            hit &= whole;
        }
        impacts[slot] = contact.impact_squared;
        hits[slot] = hit;
        if (ON_CPU && tabulated) aim_lookup(&lookups, slot, hit, contact.impact_squared, known.scale);
        slots->count[slot] += hit;
    }

    if (test.terms == NO_TERMS) return;
    if (tabulated) {
        if (!ON_CPU)
            EACH_SLOT
                aim_lookup(&lookups, slot, hits[slot], impacts[slot], known.scale);
        fetch_pieces(bundle, &lookups);
        if (ON_CPU && !test.several_channels) {
            EACH_SLOT
                slots->sums[0][slot] = fma(known.weights[0], looked_up(&lookups, slot), slots->sums[0][slot]);
            return;
        }
        EACH_SLOT
            terms[slot] = looked_up(&lookups, slot);
    } else if (test.terms == FLAT_TERMS) {
        EACH_SLOT
            terms[slot] = RAYS ? sqrt(hits[slot] ? known.radius_squared - impacts[slot] : 0) : hits[slot];
    } else {
        __global const struct profile *profile = profile_of(scene->search, scene->io);
#pragma unroll 2
        for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
            terms[slot] = hits[slot] ? density_at(profile, sqrt(impacts[slot]) * known.scale) : 0;
    }
    add_terms(sphere, terms, test.several_channels, slots);
}

/* A GPU is kept busy by testing several spheres at once, which it can only without branches between them. With a
 * period, more would crowd the clipping of chords out of its instruction cache. */
#define TESTED_AT_ONCE (ON_CPU ? 1 : PERIODIC ? 2 : 4)

INLINE void test_in_step(const struct scene *scene, const struct bundle *bundle, uint count, struct test test,
                         struct slots *slots)
{
#pragma unroll(TESTED_AT_ONCE)
    for (uint i = 0; i < count; i++) test_sphere(scene, bundle, i, test, slots);
}

/* For the rarer cases, whose code would crowd the others out of a GPU's cache. */
INLINE void test_one_by_one(const struct scene *scene, const struct bundle *bundle, uint count, struct test test,
                            struct slots *slots)
{
#pragma unroll 1
    for (uint i = 0; i < count; i++) test_sphere(scene, bundle, i, test, slots);
}

INLINE void test_staged(const struct scene *scene, const struct bundle *bundle, uint count, struct slots *slots)
{
    const struct search *search = scene->search;
    struct test test = {was_told(bundle, SOME_CUT), search->excludes, NO_TERMS, search->width > 1};
    if (SUMS) test.terms = bundle->profile->flat ? FLAT_TERMS : SHAPED_TERMS;
    bool tabulated = RAYS && test.terms == SHAPED_TERMS && !test.excludes;
    if (PERIODIC && tabulated && !test.cuts && !test.several_channels && !was_told(bundle, SOME_ROUNDED))
        test_in_step(scene, bundle, count, (struct test){false, false, SHAPED_TERMS, false, true}, slots);
    else if (tabulated && !test.cuts && !test.several_channels)
        test_in_step(scene, bundle, count, (struct test){false, false, SHAPED_TERMS, false}, slots);
    else if (tabulated && !test.cuts)
        test_in_step(scene, bundle, count, (struct test){false, false, SHAPED_TERMS, true}, slots);
    else if (tabulated && !test.several_channels)
        test_one_by_one(scene, bundle, count, (struct test){true, false, SHAPED_TERMS, false}, slots);
    else if (!test.cuts)
        test_one_by_one(scene, bundle, count, (struct test){false, false, test.terms, test.several_channels}, slots);
    else
        test_one_by_one(scene, bundle, count, (struct test){true, test.excludes, test.terms, test.several_channels},
                        slots);
}
