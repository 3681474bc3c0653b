/* A profile as the kernels read it. Lengths are in radii of the sphere, and q is the distance from its centre. */
#ifndef KERNELS_PROFILE_H
#define KERNELS_PROFILE_H

enum {
    MAX_SHELLS = 3,
    MAX_DEGREE = 11,

    /* Whole chords are tabulated over x = CHORD_OFFSET + (1 - CHORD_OFFSET) impact^2, in pieces that the leading bits
     * of x select. So they are finest at the centre, where the column is least smooth. */
    CHORD_OCTAVES = 6,
    PIECE_BITS = 4,
    CHORD_PIECES = CHORD_OCTAVES << PIECE_BITS,

    QUADRANT_CELLS = 256, /* On each axis. */
};

#define CHORD_OFFSET (1.0 / (1 << CHORD_OCTAVES))

/* Adds (edge - q)^exponent times a cubic in q to the density, where q is below the edge. */
struct shell {
    double edge;
    double cubic[4];               /* Lowest power first. */
    double powers[MAX_DEGREE + 1]; /* The product, multiplied out. */
    u32 exponent, degree;
};

/* A cubic in x for each piece, and zeros from x = 1 on. The halves lie apart, so that a GPU reads eight neighbouring
 * pieces at once. */
struct chord_table {
    double constant_and_linear[CHORD_PIECES + 1][2], square_and_cube[CHORD_PIECES + 1][2];
} ALIGNED(16);

struct profile {
    struct chord_table chords; /* Unless it is flat. */
    struct shell shells[MAX_SHELLS];
    u32 shell_count;
    u32 flat;       /* The density is the same throughout. */
    u32 normalised; /* Its volume integral is 1 for any radius. Otherwise the density is. */
    u32 unused;

    /* The share of the sphere that is seen in [0, i] x [0, j] / QUADRANT_CELLS. Only `sampling=area` gets this. */
    double quadrant[QUADRANT_CELLS + 1][QUADRANT_CELLS + 1];
};

#endif
