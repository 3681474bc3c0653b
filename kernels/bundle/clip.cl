/* Clips the chords that the test in step left unsettled, for all the probes of a bundle in step. That pays where a
 * map's range ends, and every ray has such chords. It is ray_term, without a branch between one slot and the next. */
#include "kernels/bundle/pixels.cl"

/* The chords of one sphere. Lengths count from each line's closest point. */
struct clipped_chords {
    int hits[BUNDLE_SLOTS];
    int sides[BUNDLE_SLOTS]; /* How many are clipped. */
    double b2[BUNDLE_SLOTS]; /* The squared impact, in radii. */
    double shorter[BUNDLE_SLOTS], longer[BUNDLE_SLOTS];
};

/* Counts the hits. One whose chord has no length is then no hit. */
INLINE void clip_chords(const struct scene *scene, const struct staged *sphere, uint index, struct slots *slots,
                        struct clipped_chords *chords)
{
    bool skips_inside = scene->search->options.skip_inside;
    EACH_SLOT {
        struct contact contact = pass_staged(sphere, false, slots, slot);
        double from = slots->from[slot], to = slots->to[slot];
        bool hit = slots->unsettled[slot] >> index & 1;
        contact.impact_squared = hit ? contact.impact_squared : 0;
        hit &= clip_to_range(&contact, sphere->radius_squared, from, to);
        hit &= !(skips_inside & starts_inside(&contact, from));
        slots->count[slot] += hit;

        struct chord chord = chord_of(&contact, from, to);
        double shorter = smaller(chord.before, chord.after), longer = larger(chord.before, chord.after);
        hit &= shorter + longer > 0;
        chords->hits[slot] = hit;
        chords->sides[slot] = hit ? (shorter < contact.half_chord) + (longer < contact.half_chord) : 0;
        chords->b2[slot] = contact.impact_squared * sphere->per_radius * sphere->per_radius;
        chords->shorter[slot] = hit ? shorter : 0;
        chords->longer[slot] = hit ? longer : 0;
    }
}

INLINE void add_shell(const struct shell *shell, uint degree, const double *b2, const double *s, double *parts)
{
    EACH_SLOT
        parts[slot] += shell_integral(shell, b2[slot], fabs(s[slot]), degree);
}

/* Adds column_to for the shorter or the longer side of each chord, if that is clipped. */
INLINE void add_side(__local const struct near_profile *profile, const struct clipped_chords *chords, int side,
                     double per_radius, double *columns)
{
    double b2[BUNDLE_SLOTS], s[BUNDLE_SLOTS], parts[BUNDLE_SLOTS];
    EACH_SLOT {
        b2[slot] = chords->sides[slot] > side ? chords->b2[slot] : 1;
        s[slot] = (side ? chords->longer[slot] : chords->shorter[slot]) * per_radius;
        parts[slot] = 0;
    }
#pragma unroll 1
    for (uint i = 0; i < profile->shell_count; i++) {
        const struct shell shell = profile->shells[i];
        int reached = 0;
        EACH_SLOT
            reached |= b2[slot] < shell.edge * shell.edge;
        if (!reached) break;
        if (shell.degree <= LOW_DEGREE)
            add_shell(&shell, LOW_DEGREE, b2, s, parts);
        else
            add_shell(&shell, MAX_DEGREE, b2, s, parts);
    }
    EACH_SLOT
        columns[slot] += s[slot] < 0 ? -parts[slot] : parts[slot];
}

INLINE void integrate_chords(const struct bundle *bundle, const struct staged *sphere,
                             const struct clipped_chords *chords, double *terms)
{
    if (bundle->profile->flat) {
        EACH_SLOT
            terms[slot] = (chords->shorter[slot] + chords->longer[slot]) / 2;
        return;
    }
    struct lookups lookups;
    EACH_SLOT
        aim_lookup(&lookups, slot, chords->hits[slot], chords->b2[slot], 1 - CHORD_OFFSET);
    fetch_pieces(bundle, &lookups);
    int sides = 0;
    EACH_SLOT {
        terms[slot] = (1 - 0.5 * chords->sides[slot]) * looked_up(&lookups, slot);
        sides = chords->sides[slot] > sides ? chords->sides[slot] : sides;
    }
#pragma unroll 1
    for (int side = 0; side < sides; side++) add_side(bundle->profile, chords, side, sphere->per_radius, terms);
    EACH_SLOT
        terms[slot] = larger(terms[slot], 0);
}

/* `spheres` has a bit for each staged one to clip. None is unusual, and no probe excludes one. */
INLINE void clip_in_step(const struct scene *scene, const struct bundle *bundle, uint spheres, struct slots *slots)
{
    while (spheres) {
        uint i = 31 - clz(spheres);
        spheres ^= 1u << i;
        const struct staged sphere = bundle->common->staged[i];
        struct clipped_chords chords;
        clip_chords(scene, &sphere, i, slots, &chords);
        if (!SUMS) continue;
        double terms[BUNDLE_SLOTS];
        integrate_chords(bundle, &sphere, &chords, terms);
        add_terms(&bundle->common->staged[i], terms, scene->search->width > 1, slots);
    }
    EACH_SLOT
        slots->unsettled[slot] = 0;
}
