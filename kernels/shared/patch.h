/* What patches mean, for the device, which applies one to a set, and for the store, which replays many at once.
 *
 * The set's rows, and then each patch's rows and deletions, are numbered in that order as *sources*, and sorted stably
 * by id. A *step* is a run of sources that all do the same to the column at hand. */
#ifndef KERNELS_PATCH_H
#define KERNELS_PATCH_H

#include "kernels/shared/language.h"

#ifdef __OPENCL_VERSION__
#define PATCH_GLOBAL __global
#else
#define PATCH_GLOBAL
#endif

#define NO_SOURCE 0xffffffffu

enum step_effect { STEP_KEEPS, STEP_SETS, STEP_DELETES };

struct patch_step {
    u32 end; /* One past its last source. */
    u32 effect;
};

static inline u32 step_of_source(const struct patch_step *steps, u32 step_count, u32 source)
{
    u32 low = 0, high = step_count - 1;
    while (low < high) {
        u32 middle = (low + high) / 2;
        if (steps[middle].end <= source)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The source whose value an id has, where `last` is the id's last place in the sorted arrays: the latest that sets the
 * column since the id was last deleted. Without one, the column has its fallback. An id whose column of spheres has no
 * source is not in the set. */
static inline u32 deciding_source(PATCH_GLOBAL const u64 *ids, PATCH_GLOBAL const u32 *sources, u32 last,
                                  const struct patch_step *steps, u32 step_count)
{
    for (u32 end = last + 1; end > 0 && ids[end - 1] == ids[last]; end--) {
        u32 source = sources[end - 1], effect = steps[step_of_source(steps, step_count, source)].effect;
        if (effect != STEP_KEEPS) return effect == STEP_SETS ? source : NO_SOURCE;
    }
    return NO_SOURCE;
}

/* The source that brought an id's sphere into the set: the earliest since the id was last deleted. The set's order is
 * that of these. `steps` are those of the column of spheres. NO_SOURCE if the id is not in the set. */
static inline u32 founding_source(PATCH_GLOBAL const u64 *ids, PATCH_GLOBAL const u32 *sources, u32 last,
                                  const struct patch_step *steps, u32 step_count)
{
    u32 founder = NO_SOURCE;
    for (u32 end = last + 1; end > 0 && ids[end - 1] == ids[last]; end--) {
        u32 source = sources[end - 1], effect = steps[step_of_source(steps, step_count, source)].effect;
        if (effect == STEP_DELETES) break;
        if (effect == STEP_SETS) founder = source;
    }
    return founder;
}

/* The steps of one patch on the device. */
enum { OLD_ROWS, NEW_ROWS, DELETIONS, NUM_STEPS };

/* One column's way through such a patch. Starts and sizes count 32-bit words. */
struct column_patch {
    u64 old_start, new_start, start;
    u32 fallback[2];
    u32 row_words, unused;
    struct patch_step steps[NUM_STEPS];
};

/* Rows on their way from one column to another. Starts and sizes count 32-bit words. */
struct row_move {
    u64 from_start, to_start;
    u32 first, count; /* The stretch of the list of rows, on whichever side has one. */
    u32 row_words, unused;
};

#endif
