/* Numbers that a file hands out only once, even across crashes. A block of them is reserved on disk ahead of need, and
 * a crash skips what is left of it. */
#pragma once

#include "store/database.h"

#include <stdatomic.h>

struct counter {
    struct database *database;
    const char *name; /* Its row in the table `counters`. */
    uint64_t block;
    _Atomic uint64_t last, reserved;
};

/* Reserves the first block, for a counter whose database, name and block are filled in. */
bool counter_open(struct counter *counter, struct error *err);

/* Gives back the rest of the block, so that a clean restart leaves no gap. Accepts a counter that never opened. */
void counter_close(struct counter *counter);

/* The next number, or 0 if none is reserved. Never waits. One thread at a time may call. */
uint64_t counter_take(struct counter *counter);

/* Reserves a fresh block if less than half of one is left. One thread at a time may call, while another takes. */
bool counter_refill(struct counter *counter, struct error *err);
