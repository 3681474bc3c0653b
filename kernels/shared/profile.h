/* The tables of a profile that is not flat. Lengths are in radii of the sphere, whose weight is 1. A ray passes the
 * centre at the impact b, and s runs along it from its closest point. */
#ifndef KERNELS_PROFILE_H
#define KERNELS_PROFILE_H

#include "kernels/shared/language.h"

enum {
    /* Chords are tabulated over x = CHORD_OFFSET + CHORD_SPAN b^2, in pieces that the leading bits of x select.
     * So they are finest at the centre, where the column is least smooth. */
    CHORD_OCTAVES = 6,
    PIECE_BITS = 4,
    CHORD_PIECES = CHORD_OCTAVES << PIECE_BITS,
    TAIL_ROWS = 256,
    DENSITY_PIECES = 90, /* The splines' knots, at halves, thirds and fifths, fall between two. */
    OCTANT_CELLS = 64,   /* On each axis. */
    OCTANT_SIDE = OCTANT_CELLS + 1,
    WHOLE_SHARE = 1 << 30,
};

#define CHORD_OFFSET (1.0f / (1 << CHORD_OCTAVES))
/* The tables end a hair inside the surface, so that no rounding gives a term to a probe that misses. */
#define TABLES_END (1 - 0x1p-19f)
#define CHORD_SPAN (1 - CHORD_OFFSET + 0x1p-19f)

/* A share of the sphere that grows bilinearly across a cell: base + x * along_x + y * along_y + x * y * twist. All four
 * are whole numbers, so that differences that should vanish do. */
struct octant_cell {
    int base;
    float along_x, along_y, twist;
};

/* A piece is a cubic in the distance from its middle, lowest power first. Zeros follow the last. */
struct profile {
    float chords[CHORD_PIECES + 1][4];    /* The column along a whole chord. */
    float densities[CHORD_PIECES + 1][4]; /* Over the distance from the centre, in DENSITY_PIECES equal pieces. */
    /* The column beyond s >= 0. With y the distance from the middle of s's row, it is a piece, plus y times a quadratic
     * in the same variable, plus y^2 times the last number. */
    float tails[TAIL_ROWS][CHORD_PIECES + 1][8];

    /* Only for means: the share of the sphere within [0, x] by [0, y] by [0, z], in units of 1 / WHOLE_SHARE. A cell of
     * [z][x][y] holds it on the plane of its lowest z. */
    struct octant_cell octants[OCTANT_SIDE][OCTANT_SIDE][OCTANT_SIDE];
} ALIGNED(16);

#endif
