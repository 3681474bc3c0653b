/* Tests staged spheres against all the probes of a bundle, in step and in single precision. A pair is left unsettled,
 * for pairs.cl, if a filter has a say in it, or if floats could decide it wrongly or miss the bound on its term. */
#include "kernels/bundle/stage.cl"

/* For a squared distance in radii, which the test gets right to 2^-21. */
#define RIM_MARGIN 0x1p-18f

/* A flat profile's chord is a square root, which magnifies that error. Outside this margin it stays under 1e-6. */
#define FLAT_RIM_MARGIN(parallel) ((parallel) ? 0.05f : 0.125f)

/* What a round of tests has to do. Where these are constants, the loop is made for them. */
struct test {
    bool parallel, level; /* As in the frame. */
    bool cuts, doubts;    /* Some sphere's kind has CUT; or a filter or an unusual sphere may leave pairs unsettled. */
};

#define TABULATED (SUMS && !FLAT)

/* How a slot's probe passes a sphere. */
struct passage {
    float squared; /* The distance of the point, or of the ray's line, from the centre. */
    float lead;    /* From the centre's depth along the ray to its closest point. */
};

#define DIFFERENCE(high, low, other_high, other_low) (((high) - (other_high)) + ((low) - (other_low)))

INLINE float offset_from_ray(const struct staged *sphere, float high, float low, const struct slots *slots, int axis,
                             int slot)
{
    float slope = slots->slope_high[axis][slot];
    return fma(-sphere->depth[0], slope, high - slots->high[axis][slot]) +
           fma(-sphere->depth[1], slope,
               fma(-sphere->depth[0], slots->slope_low[axis][slot], low - slots->low[axis][slot]));
}

INLINE struct passage pass_staged(const struct staged *sphere, bool parallel, const struct slots *slots, int slot)
{
    float4 across = sphere->across;
    if (RAYS && !parallel) {
        float x = offset_from_ray(sphere, across.x, across.z, slots, 0, slot);
        float y = offset_from_ray(sphere, across.y, across.w, slots, 1, slot);
        float lead = fma(x, slots->slope_high[0][slot], y * slots->slope_high[1][slot]) * slots->cosine[slot];
        return (struct passage){fma(x, x, fma(y, y, -lead * lead)), lead};
    }
    float x = DIFFERENCE(across.x, across.z, slots->high[0][slot], slots->low[0][slot]);
    float y = DIFFERENCE(across.y, across.w, slots->high[1][slot], slots->low[1][slot]);
    if (RAYS) return (struct passage){fma(x, x, y * y), 0};
    float z = DIFFERENCE(sphere->depth[0], sphere->depth[1], slots->high[2][slot], slots->low[2][slot]);
    return (struct passage){fma(x, x, fma(y, y, z * z)), 0};
}

/* What the slots have found of one sphere. */
struct findings {
    float pieces[BUNDLE_SLOTS][4] ALIGNED(64);
    /* The squared distance in radii or, for the table of chords, its x. At least 1 if the slot gets no term. */
    float levels[BUNDLE_SLOTS];
    float starts[BUNDLE_SLOTS], ends[BUNDLE_SLOTS]; /* Of the range, in radii from the closest point. */
    float from_middles[BUNDLE_SLOTS];
    uint offsets[BUNDLE_SLOTS];
};

INLINE void find_hits(const struct scene *scene, const struct bundle *bundle, const struct staged *sphere, uint index,
                      struct test test, struct slots *slots, struct findings *found)
{
    const struct search *search = scene->search;
    float offset = RAYS && TABULATED ? CHORD_OFFSET : 0, span = RAYS && TABULATED ? CHORD_SPAN : 1;
    float margin = TABULATED ? 0 : RAYS && SUMS ? FLAT_RIM_MARGIN(test.parallel) : RIM_MARGIN;
    bool unusual = sphere->kind & UNUSUAL, skips_inside = RAYS && search->options.skip_inside,
         excludes = search->excludes;
    long id = test.doubts && excludes ? bundle->common->ids[index] : 0;
    bool first_bin = !SUMS || bundle->bin == 0;
    EACH_SLOT {
        struct passage passage = pass_staged(sphere, test.parallel, slots, slot);
        float level = fma(passage.squared, sphere->scale, offset), nearest = level;
        bool doubtful = false, named = false, begins_here = true;
        if (RAYS && test.cuts) {
            float start = DIFFERENCE(slots->high[2][slot], slots->low[2][slot], sphere->depth[0], sphere->depth[1]);
            float end = DIFFERENCE(slots->end_high[slot], slots->end_low[slot], sphere->depth[0], sphere->depth[1]);
            if (!test.parallel) {
                start = fma(start, slots->secant[slot], -passage.lead);
                end = fma(end, slots->secant[slot], -passage.lead);
            }
            found->starts[slot] = start = test.level ? sphere->depth[0] : start * sphere->per_radius;
            found->ends[slot] = end = test.level ? sphere->depth[1] : end * sphere->per_radius;
            float beyond = greater(greater(start, -end), 0);
            nearest = fma(beyond * span, beyond, level);
            doubtful =
                test.doubts & ((skips_inside & (start > -1 - RIM_MARGIN)) | (SUMS & (end - start < THIN_STRETCH)));
            begins_here = first_bin | ((start < 0) & (fma(start * span, start, level) >= 1));
        }
        if (test.doubts) {
            named = excludes & (id == slots->excluded[slot]);
            doubtful |= unusual | named;
        }
        bool hit = (nearest < 1 - margin) & !doubtful;
        slots->count[slot] += hit & begins_here;
        if (test.doubts || !TABULATED) {
            slots->unsettled[slot] |=
                (uint)((nearest < 1 + RIM_MARGIN) & (TABULATED ? doubtful : !hit) & !(named & !PERIODIC)) << index;
            level = hit ? level : 2;
        }
        found->levels[slot] = level;
        if (!TABULATED) continue;
        struct piece_place place = RAYS ? chord_place(level) : density_place(level);
        found->offsets[slot] = place.offset;
        found->from_middles[slot] = place.from_middle;
    }
}

/* Adds `sign` times the tails beyond those of the `ends` that lie within the sphere. */
INLINE void add_tails(const struct scene *scene, const struct findings *found, const float *ends, float sign,
                      float *terms)
{
    int inside[BUNDLE_SLOTS], any_inside = 0;
    EACH_SLOT
        any_inside |= inside[slot] = fma(ends[slot] * CHORD_SPAN, ends[slot], found->levels[slot]) < 1;
    if (!any_inside) return;
    EACH_SLOT_ALONE {
        if (ON_CPU && !inside[slot]) continue; /* A GPU would rather wait for all its slots at once. */
        struct piece_place chord = {found->offsets[slot], found->from_middles[slot]};
        terms[slot] = fma(signed_tail(scene->profile, chord, ends[slot]), inside[slot] ? sign : 0, terms[slot]);
    }
}

/* Takes off what lies outside the ranges, as ray_term does. */
INLINE void clip_chords(const struct scene *scene, const struct findings *found, float *terms)
{
    EACH_SLOT
        terms[slot] = (found->starts[slot] < 0) & (found->ends[slot] >= 0) ? terms[slot] : 0;
    add_tails(scene, found, found->starts, 1, terms);
    add_tails(scene, found, found->ends, -1, terms);
    EACH_SLOT
        terms[slot] = greater(terms[slot], 0);
}

INLINE void add_terms(float4 weights, const float *terms, struct slots *slots)
{
    float each[4] = {weights.x, weights.y, weights.z, weights.w};
    EACH_CHANNEL
        EACH_SLOT
            slots->sums[k][slot] = fma(each[k], terms[slot], slots->sums[k][slot]);
}

INLINE void test_sphere(const struct scene *scene, const struct bundle *bundle, uint index, struct test test,
                        struct slots *slots)
{
    const struct staged sphere = bundle->common->staged[index];
    struct findings found;
    find_hits(scene, bundle, &sphere, index, test, slots, &found);
    if (!SUMS) return;

    float terms[BUNDLE_SLOTS];
    if (TABULATED) {
        EACH_SLOT_ALONE
            *(float4 *)found.pieces[slot] =
                *(__local const float4 *)((__local const uchar *)bundle->common->pieces + found.offsets[slot]);
        EACH_SLOT {
            const float *c = found.pieces[slot];
            terms[slot] = piece_at(c[0], c[1], c[2], c[3], found.from_middles[slot]);
            if (!CHANNELS && !test.cuts) slots->sums[0][slot] = fma(sphere.weight, terms[slot], slots->sums[0][slot]);
        }
        if (!CHANNELS && !test.cuts) return; /* A CPU makes as few passes over its slots as it can. */
        if (RAYS && test.cuts) clip_chords(scene, &found, terms);
    } else {
        EACH_SLOT {
            float half_chord = sqrt(greater(1 - found.levels[slot], 0));
            float length = test.cuts ? lesser(found.ends[slot], half_chord) - greater(found.starts[slot], -half_chord)
                                     : 2 * half_chord;
            terms[slot] = RAYS ? greater(length, 0) : found.levels[slot] < 1;
        }
    }
    add_terms(CHANNELS ? bundle->common->weights[index] : sphere.weight, terms, slots);
}

/* A GPU is kept busy by testing several spheres at once, which it can only without branches between them. */
#define TESTED_AT_ONCE (ON_CPU ? 1 : 4)

INLINE void test_several_at_once(const struct scene *scene, const struct bundle *bundle, uint first, uint end,
                                 struct test test, struct slots *slots)
{
#pragma unroll(TESTED_AT_ONCE)
    for (uint i = first; i < end; i++) test_sphere(scene, bundle, i, test, slots);
}

/* For the rarer cases, whose code would crowd the others out of a GPU's cache. */
INLINE void test_one_by_one(const struct scene *scene, const struct bundle *bundle, uint first, uint end,
                            struct test test, struct slots *slots)
{
#pragma unroll 1
    for (uint i = first; i < end; i++) test_sphere(scene, bundle, i, test, slots);
}

INLINE void test_staged(const struct scene *scene, const struct bundle *bundle, uint first, uint end,
                        struct slots *slots)
{
    bool parallel = MEANS || !RAYS || bundle->common->frame.parallel, level = RAYS && bundle->common->frame.level;
    bool doubts = was_told(bundle, SOME_DOUBT) || scene->search->excludes, cuts = RAYS && was_told(bundle, SOME_CUT);
    if (!doubts && !cuts && parallel)
        test_several_at_once(scene, bundle, first, end, (struct test){true, false, false, false}, slots);
    else if (!doubts && !cuts)
        test_several_at_once(scene, bundle, first, end, (struct test){false, false, false, false}, slots);
    else if (!doubts && level)
        test_one_by_one(scene, bundle, first, end, (struct test){true, true, true, false}, slots);
    else if (!doubts && parallel && !MEANS)
        test_one_by_one(scene, bundle, first, end, (struct test){true, false, true, false}, slots);
    else
        test_one_by_one(scene, bundle, first, end, (struct test){MEANS, level, RAYS, true}, slots);
}
