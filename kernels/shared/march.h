/* What the host tells kernels/reduce/transfer.cl, and what that keeps for each ray. */
#ifndef KERNELS_MARCH_H
#define KERNELS_MARCH_H

#include "kernels/shared/language.h"

/* One pass. */
struct march {
    double low[3], high[3]; /* A box that holds all that the rays can meet, unless the set repeats. */
    u64 slabs;              /* Where in the io buffer each ray has the two ends of its slab. */
    u32 order_size;
    u32 magnitudes;    /* Where the sums of the emission's magnitudes begin in a row of sums. */
    u32 is_first;      /* The slabs were the rays' whole ranges. */
    u32 keeps_bundles; /* The order is one of bundles. */
    u32 in_lockstep;   /* The rays of a bundle take the same slabs. */
    u32 unused;
};

struct marching_ray {
    double end;           /* Of its range. */
    double refused;       /* Where the last slab that was too thick ended. */
    double refused_depth; /* Its optical depths, added up. */
    int streak;           /* The slabs in a row that were far thinner than needed or, if negative, too thick. */
    unsigned char seeks_depth;
    unsigned char goes_alone; /* It has left the lockstep. */
};

#endif
