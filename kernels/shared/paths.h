/* The records of mode paths. */
#ifndef KERNELS_PATHS_H
#define KERNELS_PATHS_H

#include "kernels/shared/layout.h"

/* The first four are the API's. */
enum fate { FATE_ABSORBED, FATE_ESCAPED, FATE_UNFINISHED, FATE_BURIED, IN_FLIGHT };

/* All that a tally needs to know of a path is its outcome. That of an escape has a bit for each axis along which it
 * heads down, and that of an absorbed path is FIRST_ABSORBED plus the sphere's row. */
enum { NUM_OCTANTS = 8, OUTCOME_UNFINISHED = NUM_OCTANTS, OUTCOME_BURIED, FIRST_ABSORBED };

enum {
    LEG_CELLS = 32,   /* That a flight through a periodic set crosses between two chances to pause. */
    TALLIED_RUN = 32, /* Outcomes that one work-item counts. */
};

struct path_rules {
    struct part bounds; /* Of the whole set. */
    double first_leg;   /* In no direction does this length cross more than LEG_CELLS, or `max_wraps`. */
    double max_wraps;
    u64 first; /* The index of probe 0's path. */
};

/* What a work-item keeps of its path in memory, since only the end of a flight needs it. Zeros at the start. */
struct path {
    double range, flown; /* Its max_distance, and the length of the flights before this one. */
    double wraps[3];     /* The cells between its wrapped position and the true one. */

    /* The rest of its state, while it waits for the next launch. */
    double origin[3], unit[3], from, to;
    u32 is_parked, probe, count, left, marks, unused;
};

#endif
