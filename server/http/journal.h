/* The daemon's lines on stderr about who wrote, and whose key was refused. */
#pragma once

#include "api/call.h"

#include <pthread.h>

struct journal {
    pthread_mutex_t lock;
    double window_began_ms;
    unsigned refusals; /* Printed since then. */
    uint64_t omitted;  /* Lines left out since the last one that was printed. */
};

/* For a call that has its reply. Never waits for a reader of stderr. Any thread may call. */
void journal_record(struct journal *journal, const struct call *call, bool key_refused);
