/* What the work-items of a bundle share, and what each holds.
 *
 * A bundle is BUNDLE_ITEMS work-items with BUNDLE_SLOTS probes each. A GPU has many items with few slots. A CPU has one
 * item, whose loops over the slots its compiler turns into vector instructions. */

#define BUNDLE_ITEMS WALK_GROUP

#if ON_CPU
#define EACH_SLOT \
    _Pragma("clang loop vectorize_width(8) interleave_count(2)") for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
#define MEET()
#else
#define EACH_SLOT _Pragma("unroll") for (uint slot = 0; slot < BUNDLE_SLOTS; slot++)
#define MEET() barrier(CLK_LOCAL_MEM_FENCE)
#endif

#ifndef OPENED_AT_ONCE
#define OPENED_AT_ONCE BUNDLE_ITEMS
#endif
enum {
    STAGED = ON_CPU ? 16 : BUNDLE_ITEMS, /* Spheres that are tested in one round. */
    CHANNELS_AT_ONCE = 4,
    /* Nodes are opened many at a time only while that leaves room to go to the deepest level one by one. */
    NODE_RESERVE = (WIDTH - 1) * MAX_DEPTH + 1,
    NODE_ROOM = NODE_RESERVE + WIDTH * BUNDLE_ITEMS,
    PART_ROOM = 64,
    MOST_MEASURES = 6,
};

/* A sphere, with all that is the same for every probe. */
struct staged {
    double centre[3], radius_squared;
    double reach; /* No half chord is longer. Infinite if the sphere is not to be added from these values. */
    double scale; /* Turns impact^2 into the chord table's x, or a point's distance into q. */
    double weights[CHANNELS_AT_ONCE];
#if PERIODIC
    double centre_error[3], unused;
#endif
    long id;
    uint place, unused_too;
} ALIGNED(16);

/* A list in local memory that all items append to, and from whose end they take. */
struct pile {
    uint size;
    uint appended; /* What the shared counter, which only rises, said when the items last met. */
};

struct common {
    union {
        struct {
            struct staged staged[STAGED];
            uint nodes[NODE_ROOM], leaves[(WIDTH + 1) * BUNDLE_ITEMS], places[WIDTH * BUNDLE_ITEMS + STAGED];
        } walk;
        double measures[MOST_MEASURES][BUNDLE_ITEMS + 1];
    } ALIGNED(16) of;
    double greatest[MOST_MEASURES];
    uint parts[PART_ROOM]; /* Nested ones, which wait until the frame around them is done with. */
    uint parts_appended, nodes_appended, leaves_appended, places_appended;
    uint use; /* See note_use. */
    uint crowded_round,
        open_round; /* The last round in which an item had many pairs put off, or a probe without a hit. */
    uint ticket, members, first_member;
};

/* An item's probes, as arrays by slot. One that takes no part has an origin that is not a number, and touches nothing.
 */
struct slots {
    double origin[3][BUNDLE_SLOTS], unit[3][BUNDLE_SLOTS], from[BUNDLE_SLOTS], to[BUNDLE_SLOTS];
    long excluded[BUNDLE_SLOTS];
    uint count[BUNDLE_SLOTS];
    double sums[CHANNELS_AT_ONCE][BUNDLE_SLOTS];
};

#define IN_SLOT(triples) ((double3)((triples)[0][slot], (triples)[1][slot], (triples)[2][slot]))

INLINE uint add_to(__local uint *counter, uint amount)
{
    if (!ON_CPU) return atomic_add(counter, amount);
    return (*counter += amount) - amount;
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
    MEET();
#pragma unroll
    for (uint i = 0; i < count; i++) common->of.measures[i][item] = values[i];
    MEET();
    if (item < count) {
        double greatest = -INFINITY;
#pragma unroll 8
        for (uint other = 0; other < BUNDLE_ITEMS; other++)
            greatest = larger(common->of.measures[item][other], greatest);
        common->greatest[item] = greatest;
    }
    MEET();
#pragma unroll
    for (uint i = 0; i < count; i++) values[i] = common->greatest[i];
}
