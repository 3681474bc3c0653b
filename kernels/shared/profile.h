/* A profile as the kernels read it. Lengths are in radii of the sphere, and q is the distance from its centre. */
#ifndef KERNELS_PROFILE_H
#define KERNELS_PROFILE_H

#include "kernels/shared/language.h"

enum {
    MAX_SHELLS = 3,
    MAX_DEGREE = 11,

    /* Whole chords are tabulated over x = CHORD_OFFSET + (1 - CHORD_OFFSET) impact^2, in pieces that the leading bits
     * of x select. So they are finest at the centre, where the column is least smooth. */
    CHORD_OCTAVES = 6,
    PIECE_BITS = 4,
    CHORD_PIECES = CHORD_OCTAVES << PIECE_BITS,
    SHORT_BITS = 25,

    QUADRANT_CELLS = 256, /* On each axis. One more holds the values on the far edge. */
    QUADRANT_SIDE = QUADRANT_CELLS + 1,
};

#define CHORD_OFFSET (1.0 / (1 << CHORD_OCTAVES))

/* Adds (edge - q)^exponent times a cubic in q to the density, where q is below the edge. */
struct shell {
    double edge;
    double cubic[4];               /* Lowest power first. */
    double powers[MAX_DEGREE + 1]; /* The product, multiplied out. */
    u32 exponent, degree;
};

struct profile {
    /* Unless it is flat: for each piece a cubic in the distance from its middle, and zeros from x = 1 on. Reading these
     * is most of what a term costs, so the low SHORT_BITS of the constant hold the leading bits of the square's
     * coefficient, and those of the linear one the cube's. */
    double chords[CHORD_PIECES + 1][2];
    struct shell shells[MAX_SHELLS];
    u32 shell_count;
    u32 flat;       /* The density is the same throughout. */
    u32 normalised; /* Its volume integral is 1 for any radius. Otherwise the density is. */
    u32 unused;

    /* Only `sampling=area` gets the rest. The share of the sphere that is seen in [0, i + x] x [0, j + y] /
     * QUADRANT_CELLS is share_unit (c[0] + c[1] x + c[2] y + c[3] x y), with c = quadrant[i QUADRANT_SIDE + j]. In
     * whole numbers, differences that should vanish do. */
    double share_unit, unused_too;
    u32 quadrant[QUADRANT_SIDE * QUADRANT_SIDE][4];
} ALIGNED(16);

#endif
