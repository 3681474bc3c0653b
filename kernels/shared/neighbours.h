/* How the host tells the kernels which probes are neighbours, and where the pixels of a map lie. */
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

/* The pixels of a grid, for `sampling=area`. */
struct pixels {
    double origin[3];
    double gauges[3][3]; /* Turn an offset from the origin into steps of the grid, and a distance along the rays. */
    double shape[2], sides[2], per_side[2];
    double range[2]; /* Of the rays. */
    double first;    /* The place of probe 0. */
    /* From this radius on a sphere is read at the pixels' centres; from the second if the image's edge cuts it. */
    double wide_radius, wide_cut_radius;
    double smallest_radius;
};

#endif
