/* What the work-items of a bundle share, and what each holds.
 *
 * A bundle is BUNDLE_ITEMS work-items with BUNDLE_SLOTS probes each. A GPU has many items with few slots. A CPU has one
 * item, whose loops over the slots its compiler turns into vector instructions. */
#include "kernels/geometry/cull.cl"
#include "kernels/geometry/tree.cl"
#include "kernels/walk/walker.cl"

#define BUNDLE_ITEMS WALK_GROUP
#define BUNDLE_SLOTS (BUNDLE_SIZE / BUNDLE_ITEMS)

/* Loops that work on vectors, and loops that look values up: many a CPU is slower to gather than to load one by one. */
#if ON_CPU
#define TOGETHER(i, count) _Pragma("clang loop vectorize_width(8) unroll(disable)") for (int i = 0; i < (count); i++)
#define ONE_BY_ONE(i, count) _Pragma("clang loop vectorize(disable) unroll_count(8)") for (int i = 0; i < (count); i++)
#define SYNC()
typedef ulong slot_mask;
#else
#define TOGETHER(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ONE_BY_ONE TOGETHER
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
typedef uint slot_mask;
#endif
#define EACH_SLOT TOGETHER (slot, BUNDLE_SLOTS)
#define EACH_SLOT_ALONE ONE_BY_ONE (slot, BUNDLE_SLOTS)

enum {

    STAGED = ON_CPU && !RAYS ? 16 : 32, /* Spheres that are tested in one round, and at most the bits of a mask. */
    CHANNELS_AT_ONCE = 4,
    /* Nodes are opened many at a time only while that leaves room to go to the deepest level one by one. */
    NODE_RESERVE = (WIDTH - 1) * MAX_DEPTH + 1,
    /* Local memory takes from a GPU's cache, which pixel means need for their table. */
    NODE_ROOM = NODE_RESERVE + (MEANS ? 8 : 12) * BUNDLE_ITEMS,
    PART_ROOM = 64,
    CORNERS_AT_ONCE = 96, /* Those of a square tile of pixels. A single row has more. */
    MOST_CORNERS = 2 * CORNERS_AT_ONCE,
    MOST_MEASURES = 6,
    MEASURE_STRIDE = BUNDLE_ITEMS + 1, /* Keeps the items that read them in different banks. */
};

/* A sphere, with all that is the same for every probe. For means over pixels, `centre` and `scale` hold its footprint.
 */
struct staged {
    double centre[3], radius_squared;
    double scale; /* Turns impact^2 into the chord table's x, or a point's distance into q. */
    double weights[CHANNELS_AT_ONCE];
    double reach, per_radius; /* See TANGENT. An infinite reach keeps the sphere from being added in step. */
#if PERIODIC
    double centre_error[3];
    double unused[2]; /* At 128 bytes, the items would all write to the same banks. */
#endif
    long id;
    uint place, has_footprint;
} ALIGNED(16);

/* A sphere and one of the bundle's probes. */
struct pair {
    uint place, member;
};

/* A list in local memory that all items append to, and from whose end they take. */
struct pile {
    uint size;
    uint appended; /* What the shared counter, which only rises, said when the items last met. */
};

/* What any item can say of a round, by writing its number. */
enum news { SOME_CUT, SOME_UNUSUAL, SOME_ROUNDED, SOME_FOOTPRINT, SOME_UNSETTLED, SOME_WITHOUT_HIT, NUM_NEWS };

/* A ball that moves along an axis, and whose radius changes evenly on the way. It holds all the probes. */
struct cone {
    double centre[3]; /* Of the part that it was fitted to. `start` counts from here. */
    double start[3], unit[3], length;
    double first_radius, last_radius; /* With the query's. Negative if no probe comes near, infinite if they fan out. */
    double uncut_from, uncut_to; /* No ray's range cuts a sphere that lies between these depths along the heading. */
};

/* The cone in the frame of a part, or of an image of it. */
struct rough_cone {
    struct rough_probe axis;
    float widest;
};

/* Where the bundle is. One item writes it, between meetings. It is seldom read, and would otherwise fill half of
 * each item's registers. */
struct course {
    double heading[3]; /* Of one of the rays. */
    double wraps[3];   /* What wrapping took off the origins, in periods. */
    struct cone cone;
    struct image_cursor images;
    double image[3];
    struct rough_cone rough;
    enum { NO_IMAGE_LEFT, CLEAR_OF_REGION, IN_REGION } progress;
    uint root, steps;

    double first_pixel[2];
    uint corner_columns, corner_count;
};

/* What every round reads of the profile. Local memory leaves a GPU too little cache to keep it. */
struct near_profile {
    double2 chords[CHORD_PIECES + 1];
    struct shell shells[MAX_SHELLS];
    uint shell_count, flat;
};

struct common {
    struct course course;
    struct staged staged[STAGED];
    uint nodes[NODE_ROOM], leaves[(WIDTH + 1) * BUNDLE_ITEMS], places[WIDTH * BUNDLE_ITEMS + STAGED];
    uint parts[PART_ROOM]; /* Nested ones, which wait until the frame around them is done with. */
    struct pair pairs[BUNDLE_SIZE + BUNDLE_ITEMS];
    union { /* Each is used between two meetings of the items. */
        double measures[MOST_MEASURES * MEASURE_STRIDE];
        double corners[MOST_CORNERS];
        double terms[CHANNELS_AT_ONCE][BUNDLE_ITEMS]; /* Of the pairs that the items have settled. */
    } passing;
    uint settlers[BUNDLE_SIZE]; /* For each probe, a bit for each item that has found it a hit. */
    double greatest[MOST_MEASURES];
    uint parts_appended, nodes_appended, leaves_appended, places_appended, pairs_appended;
    uint use;                                /* See use_of. */
    uint unsettled_pairs, unsettled_spheres; /* After a test: their number, and a bit for each that is staged. */
    uint news[NUM_NEWS];
    uint ticket, members, first_member, gives_up_first;
};

/* An item's probes, as arrays by slot. One that takes no part has an origin that is not a number, and touches nothing.
 */
struct slots {
    double origin[3][BUNDLE_SLOTS], unit[3][BUNDLE_SLOTS], from[BUNDLE_SLOTS], to[BUNDLE_SLOTS];
    long excluded[BUNDLE_SLOTS];
    int corner[BUNDLE_SLOTS];     /* Of its pixel, among those of the tile. */
    uint unsettled[BUNDLE_SLOTS]; /* A bit for each staged sphere. */
    uint count[BUNDLE_SLOTS];
    double sums[CHANNELS_AT_ONCE][BUNDLE_SLOTS];
};

/* The same in every item. */
struct bundle {
    __local struct common *common;
    __local const struct near_profile *profile;
    __global const uint *probes;
    uint size, slice, first_channel;

    struct pile parts, nodes, leaves, places, pairs; /* A nested part passes through the leaves. */
    bool unsettled;                                  /* Some slot's mask is not empty. */
    uint opened, steps, round;
    enum { SHARING, ALL_HIT, TOO_LOOSE } state;
};

#define IN_SLOT(triples) ((double3)((triples)[0][slot], (triples)[1][slot], (triples)[2][slot]))

INLINE uint member_in(uint slot)
{
    return get_local_id(0) * BUNDLE_SLOTS + slot;
}

INLINE bool leads(void)
{
    return get_local_id(0) == 0;
}

/* Bundles serve only queries with one radius for all. */
INLINE double query_radius(const struct scene *scene)
{
    return probe_radius(scene->search, scene->io, 0);
}

INLINE void tell(const struct bundle *bundle, enum news news, bool holds)
{
    if (holds) bundle->common->news[news] = bundle->round;
}

/* Once the items have met. */
INLINE bool was_told(const struct bundle *bundle, enum news news)
{
    return bundle->common->news[news] == bundle->round;
}

INLINE uint add_to(__local uint *counter, uint amount)
{
    if (!ON_CPU) return atomic_add(counter, amount);
    return (*counter += amount) - amount;
}

INLINE void set_bits(__local uint *mask, uint bits)
{
    if (ON_CPU)
        *mask |= bits;
    else
        atomic_or(mask, bits);
}

/* Where this item's `count` new entries go. */
INLINE uint room_on(const struct pile *pile, __local uint *appended, uint count)
{
    return pile->size + (add_to(appended, count) - pile->appended);
}

/* Once the items have met. */
INLINE void count_appended(struct pile *pile, uint appended)
{
    pile->size += appended - pile->appended;
    pile->appended = appended;
}

/* Replaces each of `count` values by the greatest that any item has. Every item must call. */
INLINE void take_greatest(__local struct common *common, double *values, uint count)
{
    if (ON_CPU) return;
    uint item = get_local_id(0);
    SYNC();
#pragma unroll
    for (uint i = 0; i < count; i++) common->passing.measures[i * MEASURE_STRIDE + item] = values[i];
    SYNC();
    if (item < count) {
        double greatest = -INFINITY;
#pragma unroll 8
        for (uint other = 0; other < BUNDLE_ITEMS; other++)
            greatest = larger(common->passing.measures[item * MEASURE_STRIDE + other], greatest);
        common->greatest[item] = greatest;
    }
    SYNC();
#pragma unroll
    for (uint i = 0; i < count; i++) values[i] = common->greatest[i];
}
