/* How the host tells the kernels which probes are neighbours, and where the pixels or cells of a grid lie. */
#ifndef KERNELS_NEIGHBOURS_H
#define KERNELS_NEIGHBOURS_H

#include "kernels/shared/language.h"

#define NO_PROBE 0xffffffffu

enum { MAX_PENCILS = 16, BUNDLE_SIZE = 64 };

/* Rays whose lines meet in one point, or are parallel: a camera, a sky, a map. Two coordinates tell them apart. */
struct pencil {
    double apex[3];          /* If they are parallel, the origin of one. */
    double axes[3][3];       /* At right angles. The last is the way that the rays head, on the whole. */
    double tolerance;        /* For the distance of a line from the apex, or of a direction from the last axis. */
    double corner[2], scale; /* (coordinate - corner) * scale lies in [0, 1] for nearly all. */
    u32 parallel, unused;
};

/* A box of a grid's places, cut into tiles of one bundle each. */
struct tiling {
    u64 first; /* The place of probe 0. */
    u64 shape[3], corner[3];
    u32 tiles[3], sides[3];
    unsigned char offsets[BUNDLE_SIZE][4]; /* Of each place in a tile, along the three axes. */
};

/* The pixels or cells of a grid, for `sampling=area`. For rays, the third axis runs along them. Its size is 1, and its
 * side is only a unit of length. */
struct boxes {
    double origin[3];
    double gauges[3][3]; /* Turn an offset from the origin into sides. */
    double shape[3], per_shape[3], sides[3], per_side[3];
    double first; /* The place of probe 0. */
    /* From these radii on a sphere is read at the boxes' centres: [whether it is widened][whether the grid's edge cuts
     * it]. */
    double wide_radii[2][2];
    double widening;     /* What that adds to the square of its radius, or 0 if none is widened. */
    double finest_scale; /* A sphere is shared out as if a side had at most this many of its radii. */
    double warp;         /* See octant_place. */
};

#endif
