/* Records and constants that the host and the kernels share. Scalars and arrays only, widest first, so that both
 * compilers lay them out alike. */
#ifndef KERNELS_LAYOUT_H
#define KERNELS_LAYOUT_H

#include "kernels/shared/neighbours.h"
#include "kernels/shared/profile.h"
#include "kernels/shared/query.h"

enum {
    GROUP = 256,                       /* Work-items in a work-group, but for the walks and a CPU's sorts. */
    RUN_PER_ITEM = 8,                  /* Values that one work-item of a scan or radix sort takes at a time. */
    SCAN_BLOCK = GROUP * RUN_PER_ITEM, /* And those that a work-group takes. */
    RADIX_BITS = 8,
    RADIX = 1 << RADIX_BITS,
    WIDTH = 8,                 /* Children of a node, and spheres in a leaf. */
    MAX_DEPTH = 14,            /* Levels of nodes. */
    MAX_PARTS = 4,             /* Trees in a set: one for its core, the others for ever more distant outliers. */
    MAX_NESTING = 4,           /* Parts that lie one inside the other, below one of those. */
    CROWD = 32,                /* The fewest spheres in a nested part. */
    MAX_SPHERES = 1 << 28,     /* What a leaf reference has bits for. */
    PAGE = 8,                  /* Hit slots in a page of the pool. No fewer than a leaf can yield. */
    SORTED_RUN = 1024,         /* Hits that one work-group sorts; longer lists are merged from such runs. */
    STEPS_PER_WORK_UNIT = 256, /* A step is a turn of the walk, or an exact test. */
    IMAGE_BITS = 21,           /* For each axis of a packed image. */
};

/* A child is a node's index, or LEAF_BIT | first sphere << 3 | spheres - 1. An unused slot repeats no child:
 * it is a leaf of the sphere behind the last, which is not a number and so touches nothing.
 *
 * A child may also be PART_BIT | a nested part's index. Its box is in the node's frame, and all below it in its own. */
#define LEAF_BIT 0x80000000u
#define PART_BIT 0x40000000u
#define NO_CHILD 0x7fffffff

/* The children's boxes lie plane by plane, so that a CPU tests all eight in each instruction. A plane is rounded
 * outward to a byte, since loading nodes is most of what a walk costs. */
struct node {
    float corner[3], step;             /* A plane lies at corner + byte * step, in the frame of the node's part. */
    unsigned char planes[3][2][WIDTH]; /* Low and high, for x, y and z. */
    u32 children[WIDTH];
} ALIGNED(16);

/* A node during the build. */
struct branch {
    u32 children[WIDTH];
    union {
        struct {              /* Until it is split. */
            u32 first, count; /* Its spheres, in tree order. */
            u32 part, depth;
        };
        struct { /* Once it is fitted. */
            float low[3], high[3];
        };
    };
};

/* A nested part during the build. */
struct nest {
    u32 first, count, parent, depth;
    u32 reaches[2]
               [3]; /* How far its spheres reach below and above the first one's centre: the upper half of a double. */
};

/* What one round of the build has made. */
struct tally {
    u32 level_sizes[MAX_DEPTH + 1];
    u32 nests, nested_spheres;
};

/* Keeps a position in a frame finite. The API promises nothing about smaller lengths. */
#define SMALLEST_SCALE 1e-140

/* Spheres [first, first + count) in tree order. In the part's frame,
 * (x - centre) * inverse_scale, they lie within [-1, 1] on each axis. */
struct part {
    double centre[3], inverse_scale;
    double half_size[3]; /* Of their bounds, which are centred on `centre`. */
    /* Unless the part is nested, the same along the normals of the cell, which in an open set are x, y and z. */
    double cell_centre[3], cell_half_size[3];
    u32 first, count;
    u32 root, parent; /* A node; and, for a nested part, the part that it lies in. */
};

/* Spheres that lie wholly within `reach` of `centre` on each axis. */
struct core {
    double centre[3], reach;
};

struct extent {
    double low[3], high[3], max_radius;
    u64 count;
};

/* How space repeats, in the most compact basis: its edges are whole combinations of the given ones. Unless the cell is
 * tilted, they lie along x, y and z, and are the given ones. */
struct cell {
    double edges[3][3];      /* Zeros leave a direction open. */
    double remainders[3][3]; /* What rounding took off them. */
    /* Unit vectors, each at right angles to the other two edges. Those of open directions are so to all the edges, and
     * to each other. */
    double normals[3][3];
    double period[3];  /* From one cell to the next along its normal, or 0 if that is open. */
    double lengths[3]; /* Of the edges. */
    double spread;     /* The scale of the rounding errors of wrapped positions. */
    u32 tilted, unused;
};

/* A slab's bounds are widened by this share of the lengths involved. */
#define BOUNDS_MARGIN 0x1p-44
/* No ray is exactly parallel to a tilted slab, so one within this angle is taken to be. */
#define PARALLEL_SINE 0x1p-48

/* Each edge of a struct cell, counted in the edges that were given. */
struct basis {
    double counts[3][3];
};

struct generator {
    double low[4], high[4]; /* Of x, y, z and radius. */
    u64 seed;
};

struct hit {
    double distance; /* What orders the hits: in mode nearest, the gap. */
    u32 row;         /* Rows are in id order, so this breaks ties. */
    u32 probe;
    double exit; /* For a point, the distance to the centre. */
    u64 image;   /* The cells between the wrapped sphere and the one hit: see pack_image. */
} ALIGNED(16);

/* Whose hits a page of the pool holds. */
struct page_owner {
    u32 walker, first_hit;
} ALIGNED(8);

/* A first_hit beyond any walker's hits. */
#define UNUSED_PAGE 0x80000000u

/* What the kernels of a search tell the host. Zero at the start. */
struct status {
    u32 pages;       /* Asked of the pool. More than it has: the search is void. */
    u32 work;        /* Done in this launch, in STEPS_PER_WORK_UNIT. */
    u32 overrun;     /* A walker ran out of work allowance: the search is void. */
    u32 hits;        /* Found, modulo 2^32. */
    u32 hit_carries; /* How often that has overflowed. Only modes that keep no hits get so far. */
    u32 rows;        /* To report. */
    u32 longest;     /* Hits of one probe, if any has more than a sorted run. */
    u32 overflow;    /* A result does not fit its type. */
    u32 walkers;     /* Begun, in this launch and those before. */
    u32 strays;      /* Strays are the probes that bundles have left to walk alone. */
    u32 parked;      /* Walkers that the next launch is to go on with. */
    u32 at_eye;      /* How many probes from the end the first one is whose grid point lies at the eye. */
    u32 too_long;    /* Likewise for a made ray that stays in a slab for longer than its source allows. */
};

#define ABSENT 0xffffffffffffffffUL

/* Added to a channel's offset, it asks for the magnitudes of its values. */
#define MAGNITUDE_BIT 1UL

/* Where the rows of a column lie in a buffer, in bytes. With a stride of 0, one row serves all. */
struct rows {
    u64 offset;
    u32 stride, unused;
};

/* One launch's worth of a query. Its inputs, its status and all results but the items of lists share one buffer, the io
 * buffer. Kernels index the arrays here only by constants, or a GPU would copy the whole record for each work-item. */
struct search {
    struct query_options options;
    struct cell cell;
    double box_reach; /* How much thicker than their radius the probes of `sampling=area` are to the walk. */
    struct rows probes[NUM_PROBE_COLUMNS];
    struct rows
        range_starts; /* PROBE_MIN_DISTANCE as it was given, also while a walk takes only slabs of the ranges. */
    /* Byte offsets into the io buffer, or ABSENT. */
    u64 edges, boxes;
    u64 path_rules, outcomes;
    u64 channels; /* For each channel, what `weights` is for the first. */
    u64 carry;    /* What earlier launches added up for the group that this one continues. */
    u64 status, offsets;
    u64 columns[NUM_FIELDS]; /* Likewise, or into the buffer that lists may have. */
    u64 layers, weights;     /* Byte offsets into the table's attributes, or ABSENT for all ones. */
    u64 first_row;           /* Rows of the query that earlier launches gave. */

    u32 probe_count, part_count;
    u32 slices;    /* Walkers for each probe: probe p has walkers [p * slices, (p + 1) * slices). */
    u32 flat_span; /* Spheres that each walker of the flat method tests. 0: walk the tree. */
    u32 limit;     /* UINT_MAX: none. */
    u32 group;     /* Probes of this launch that add up to one result. */
    u32 width;     /* Sums for each probe: bins times channels. */
    u32 partials;  /* Rows of `width` sums that the walk leaves for each probe. */
    u32 page_count, pages_at_once;
    u32 pause_work;                /* Past it, no more walkers are begun, and the next launch takes up the rest. */
    u32 max_work, max_walker_work; /* Past these, walkers give up. */
    u32 max_hits; /* Room in the buffers after the pool. With more hits, the kernels that use them do nothing. */
    u32 periodic, excludes;
    u32 on_surfaces;       /* Each probe lies on the sphere that it excludes, as that was given. */
    u32 by_gap;            /* Points meet every sphere, and order them by the gap to the surface. */
    u32 keeps_hits;        /* Walkers store them in the pool. */
    u32 count_size;        /* Bytes in a result that is a count, or 0 if the results are something else. */
    u32 numbered_in_order; /* Walkers are numbered by their probe's place in the order, and not by its index. */
    u32 one_slot_each;     /* Each probe keeps one hit, in the slot with its index, and takes no pages. */
};

#endif
