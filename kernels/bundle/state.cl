/* What the work-items of a bundle share, and what each holds.
 *
 * A bundle is a packet of probes: BUNDLE_ITEMS work-items with BUNDLE_SLOTS probes each. A GPU has many items with few
 * slots. A CPU has one item, whose loops over the slots its compiler turns into vector instructions. */
#include "kernels/collect/channels.cl"
#include "kernels/geometry/cull.cl"
#include "kernels/geometry/tree.cl"

#define BUNDLE_ITEMS WALK_GROUP
#define BUNDLE_SLOTS (BUNDLE_SIZE / BUNDLE_ITEMS)

/* Loops that work on vectors, and loops that look values up: many a CPU is slower to gather than to load one by one. */
#if ON_CPU
#define TOGETHER(i, count) _Pragma("clang loop vectorize_width(16) unroll(disable)") for (int i = 0; i < (count); i++)
#define ONE_BY_ONE(i, count) _Pragma("clang loop vectorize(disable) unroll_count(8)") for (int i = 0; i < (count); i++)
#define EACH_SLOT_IN_TURN _Pragma("unroll 1") for (int slot = 0; slot < BUNDLE_SLOTS; slot++)
#define SYNC()
#define CALLED static __attribute__((noinline)) /* Saves much of the time that compiling takes. */
typedef ulong slot_mask;
#else
#define TOGETHER(i, count) _Pragma("unroll") for (int i = 0; i < (count); i++)
#define ONE_BY_ONE TOGETHER
#define EACH_SLOT_IN_TURN EACH_SLOT
#define CALLED INLINE
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
typedef uint slot_mask;
#endif
#define EACH_SLOT TOGETHER (slot, BUNDLE_SLOTS)
#define EACH_SLOT_ALONE ONE_BY_ONE (slot, BUNDLE_SLOTS)
#define EACH_CHANNEL _Pragma("unroll") for (int k = 0; k < CHANNELS_AT_ONCE; k++)

enum {
    STAGED = ON_CPU && !SUMS ? 16 : 32, /* Spheres that are tested in one round, and at most the bits of a mask. */
    CHANNELS_AT_ONCE = CHANNELS ? 4 : 1,
    /* Nodes are opened many at a time only while that leaves room to go to the deepest level one by one. */
    NODE_RESERVE = (WIDTH - 1) * MAX_DEPTH + 1,
    NODE_ROOM = NODE_RESERVE + 8 * BUNDLE_ITEMS,
    PART_ROOM = 64,
    MOST_CORNERS = 192,
    MOST_MEASURES = 12,
    MEASURE_STRIDE = BUNDLE_ITEMS + 1, /* Keeps the items that read them in different banks. */
};

/* A sphere in the bundle's frame, with all that is the same for every probe. A coordinate is the sum of two floats. */
struct staged {
    float4 across; /* The high parts of x and y, and then the low ones. */
    float scale;   /* Turns a squared distance into what its table is read by. */
    float weight;  /* In the first channel. */
    /* The two parts of z. In a level frame, where the ranges begin and end, in radii beyond the centre. */
    float depth[2];
    float per_radius;
    uint kind, place;
} ALIGNED(16);

/* In its place, for a sphere that adds to means. Corner i of an axis lies start + i * step radii from the centre. */
struct staged_footprint {
    float3 start, step;
    uchar4 first_box, box_counts; /* In the bundle's block of boxes. */
    float weight;
    uint kind;
};

/* The bits of a staged sphere's kind. Floats cannot do for an unusual one, so all its pairs are settled in doubles. */
enum { CUT = 1, UNUSUAL = 2 };

/* A list in local memory that all items append to, and from whose end they take. */
struct worklist {
    uint size;
    uint appended; /* What the shared counter, which only rises, said when the items last synchronised. */
};

/* What any item can say of a round, by writing its number. */
enum news { SOME_CUT, SOME_DOUBT, SOME_RESCALED, SOME_WITHOUT_HIT, NUM_NEWS };

/* Where the bundle's floats count from. The origin is that of one of its probes, and for rays z is the depth along that
 * one. Lengths are scaled so that the part at hand lies within about 1. */
struct frame {
    double origin[3], axes[3][3], scale; /* The axes are as long as the scale. */
    double wraps[3];                     /* What wrapping took off the origin, in periods. */
    double unit[3], range[2];            /* Of that ray, in the bin at hand. */
    double first_box[3];                 /* The lowest corner of the block that holds the probes' boxes. */
    float last_box[3];                   /* Counted from there. */
    float low[3], high[3];               /* Bounds of the probes. */
    float uncut_from, uncut_to;          /* No ray's range ends between these depths. */
    float grain;    /* Adding it rounds a high part such that differences between them are exact. */
    float blur;     /* The most that roundings move a probe. */
    float thinnest; /* The least depth of a range. */
    uint parallel, same_ranges;
    uint level; /* The rays are parallel, and their ranges lie between the same two planes. */
};

/* A ball that moves along an axis, and whose radius changes evenly on the way. It holds all the probes. */
struct cone {
    double start[3], unit[3], length; /* `start` counts from the frame's origin. */
    double first_radius, last_radius; /* With the query's. */
};

/* The cone in the frame of a part, or of an image of it. */
struct rough_cone {
    struct rough_probe axis;
    float widest;
};

/* Where the walk is. The first item writes it. */
struct region {
    struct image_cursor images;
    double image[3];
    struct rough_cone rough;
    enum { NO_IMAGE_LEFT, CLEAR_OF_REGION, IN_REGION } progress;
    uint root, steps;
};

struct common {
    /* These are seldom read, and would otherwise fill each item's registers. */
    struct frame frame;
    struct cone cone;
    struct region region;

    float4 pieces[SUMS ? CHORD_PIECES + 1 : 1]; /* The profile's chords, or its densities. */
    uint nodes[NODE_ROOM], leaves[(WIDTH + 1) * BUNDLE_ITEMS], places[WIDTH * BUNDLE_ITEMS + STAGED];
    uint parts[PART_ROOM]; /* Nested ones, which wait until the frame around them is done with. */
    /* Local memory takes from a GPU's cache, so what is used at different times shares it. */
    union {
        struct staged staged[STAGED];
        struct staged_footprint footprints[STAGED]; /* From the end. */
        float measures[MOST_MEASURES * MEASURE_STRIDE];
    };
    union {
        int corners[MEANS ? MOST_CORNERS : 1];
        uint pairs[BUNDLE_SIZE]; /* Each probe's unsettled ones, and then its hits. Unlike slots, a loop may index them.
                                  */
    };
    /* Of what is staged. A channel's weight counts in a power of two. */
    float4 weights[CHANNELS ? STAGED : 1];
    short exponents[CHANNELS_AT_ONCE][STAGED];
    long ids[STAGED];
#if SPREADS
    struct shared_line lines[STAGED];
    struct receiver receivers[BUNDLE_SIZE];
#endif
    float greatest[MOST_MEASURES];
    uint parts_appended, nodes_appended, leaves_appended, places_appended, receivers_appended;
    uint staged_spheres, staged_footprints;
    uint use;        /* See use_of. */
    uint pair_steps; /* What a round's pairs took, on average over the items. */
    uint news[NUM_NEWS];
    uint ticket, members, first_member, gives_up_first;
};

/* An item's probes in the frame, as arrays by slot. */
struct slots {
    /* A point; or where a ray's line passes depth 0, and then the depth at which its range begins. */
    float high[3][BUNDLE_SLOTS], low[3][BUNDLE_SLOTS];
    float end_high[BUNDLE_SLOTS], end_low[BUNDLE_SLOTS]; /* The depth at which it ends. */
    float slope_high[2][BUNDLE_SLOTS], slope_low[2][BUNDLE_SLOTS];
    float cosine[BUNDLE_SLOTS], secant[BUNDLE_SLOTS]; /* Of its angle to z. */
    int box[3][BUNDLE_SLOTS];
    long excluded[BUNDLE_SLOTS];

    uint unsettled[BUNDLE_SLOTS]; /* A bit for each staged sphere. */
    uint count[BUNDLE_SLOTS];
    float sums[CHANNELS_AT_ONCE][BUNDLE_SLOTS]; /* Of one round. */
    double totals[CHANNELS_AT_ONCE][BUNDLE_SLOTS];
};

/* The x of a slot that takes no part. Its square is still a float. */
#define FAR_AWAY 0x1p60f

/* The same in every item, but for `present`. */
struct bundle {
    __local struct common *common;
    __global const uint *probes;
    slot_mask present;
    uint size, slice, bin, first_channel;
    int exponents[CHANNELS_AT_ONCE]; /* Those that staged spheres take, if their weights fit. */

    struct worklist parts, nodes, leaves, places; /* A nested part passes through the leaves. */
    struct worklist receivers;
    uint opened, round;
    uint steps, earlier_steps; /* The latter went to the bins and channels before. */
    enum { SHARING, ALL_HIT, TOO_LOOSE } state;
};

INLINE uint member_in(uint slot)
{
    return slot * BUNDLE_ITEMS + get_local_id(0);
}

INLINE bool leads(void)
{
    return get_local_id(0) == 0;
}

CALLED struct probe load_member(const struct scene *scene, uint probe_index)
{
    return load_probe(scene->search, scene->io, probe_index, RAYS, PERIODIC);
}

/* Bundles serve only queries with one radius for all. */
INLINE double query_radius(const struct scene *scene)
{
    return probe_radius(scene->search, scene->io, 0);
}

/* The part of a probe that the bundle is at. */
INLINE struct interval range_at_hand(const struct scene *scene, const struct bundle *bundle, const struct probe *probe)
{
    if (RAYS && SUMS && !SPREADS && scene->search->options.bins) return bin_range(scene, probe, bundle->bin);
    return (struct interval){probe->from, probe->to};
}

/* A probe's sums for the bin at hand. */
INLINE __global double *sums_at_hand(const struct scene *scene, const struct bundle *bundle, uint probe_index)
{
    const struct search *search = scene->search;
    ulong row = (ulong)probe_index * search->partials + (bundle->slice & (search->partials - 1));
    return scene->sums + row * search->width + bundle->bin * channel_count(search);
}

/* Whether the bundle may take so many more steps. */
INLINE bool is_allowed(const struct scene *scene, const struct bundle *bundle, uint steps)
{
    return (bundle->steps - bundle->earlier_steps + steps) / STEPS_PER_WORK_UNIT <= scene->search->max_walker_work;
}

INLINE void tell(const struct bundle *bundle, enum news news, bool holds)
{
    if (holds) bundle->common->news[news] = bundle->round;
}

/* Once the items have synchronised. */
INLINE bool was_told(const struct bundle *bundle, enum news news)
{
    return bundle->common->news[news] == bundle->round;
}

INLINE uint add_to(__local uint *counter, uint amount)
{
    if (!ON_CPU) return atomic_add(counter, amount);
    return (*counter += amount) - amount;
}

/* Where this item's `count` new entries go. */
INLINE uint room_on(const struct worklist *list, __local uint *appended, uint count)
{
    return list->size + (add_to(appended, count) - list->appended);
}

/* Once the items have synchronised. */
INLINE void count_appended(struct worklist *list, uint appended)
{
    list->size += appended - list->appended;
    list->appended = appended;
}

INLINE double power_of_two(int exponent)
{
    return as_double((ulong)(1023 + exponent) << 52);
}

/* Unlike max and min, these are single instructions on a CPU. */
INLINE float greater(float a, float b)
{
    return ON_CPU ? (a > b ? a : b) : max(a, b);
}

INLINE float lesser(float a, float b)
{
    return ON_CPU ? (a < b ? a : b) : min(a, b);
}

/* Replaces each of `count` values by the greatest that any item has. Every item must call. */
INLINE void take_greatest(__local struct common *common, float *values, uint count)
{
    if (ON_CPU) return;
    uint item = get_local_id(0);
    SYNC();
#pragma unroll
    for (uint i = 0; i < count; i++) common->measures[i * MEASURE_STRIDE + item] = values[i];
    SYNC();
    if (item < count) {
        float greatest = -INFINITY;
#pragma unroll 8
        for (uint other = 0; other < BUNDLE_ITEMS; other++)
            greatest = greater(common->measures[item * MEASURE_STRIDE + other], greatest);
        common->greatest[item] = greatest;
    }
    SYNC();
#pragma unroll
    for (uint i = 0; i < count; i++) values[i] = common->greatest[i];
}
