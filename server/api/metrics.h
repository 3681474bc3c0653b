/* Counters for /metrics. Each of the daemon's loops has its own, so that threads do not contend for them. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define STATUS_LIMIT 600
#define QUERY_STAGES 5
#define LATENCY_BUCKETS 18 /* The last has no upper bound. */

struct log_row;

struct latencies {
    _Atomic uint64_t buckets[LATENCY_BUCKETS];
    _Atomic uint64_t nanoseconds;
};

struct metrics {
    struct metrics *next;
    _Atomic uint64_t requests[STATUS_LIMIT];
    _Atomic uint64_t probes, hits;
    struct latencies stages[QUERY_STAGES];
};

void metrics_count_request(struct metrics *metrics, unsigned status);

/* For a query that was answered. */
void metrics_count_query(struct metrics *metrics, const struct log_row *row);
