/* The engine's insides: the workers, each with a queue and its own streams, so that none waits for another's work. */
#pragma once

#include "device/search/search.h"
#include "engine/queue.h"
#include "engine/sets.h"

enum worker_role { BATCHER, CHUNKER, WRITER, COMPILER, NUM_WORKERS };

struct worker {
    struct engine *engine;
    struct queue queue;
    struct stream *streams[2]; /* Only the chunker has a second, and the compiler has none. */
    pthread_t thread;
    bool running;
};

struct engine {
    /* Every request reads these, so they keep away from what every request writes. */
    struct device *device;
    atomic_bool device_lost;
    _Atomic double stop_ms; /* When reads must be over. INFINITY until a stop begins. */
    struct engine_config config;
    struct store *store;

    struct registry registry;
    struct worker workers[NUM_WORKERS];
    atomic_bool compiling;
    pthread_mutex_t resuming; /* Held while jobs are on their way back from the compiler, and so in no queue. */
    atomic_uint_fast64_t open_jobs, batches[BATCH_BUCKETS], batched_requests;
    atomic_uint_fast64_t rows_held; /* In host memory, by queries that wait for their next turn. */
};

/* The workers' threads. The argument of each is its struct worker. */
void *run_batcher(void *argument);
void *run_chunker(void *argument);
void *run_writer(void *argument);
void *run_compiler(void *argument);

/* Before the writer starts. A set that the device has no room for is listed, but not resident. */
bool load_stored_sets(struct worker *writer, struct error *err);
