/* What the handlers of api/ call: named sets on a device, their copies on disk, and the workers that write and
 * search them. Any thread may call, and between engine_open and engine_close no call waits for device or disk. */
#pragma once

#include "base/error.h"
#include "base/notice.h"
#include "base/query.h"
#include "base/spheres.h"
#include "device/runtime/catalog.h"

struct engine;
struct store;

struct engine_config {
    const char *device;         /* See device_catalog_choose. */
    const char *kernel_cache;   /* A folder, made if missing. NULL: no cache. */
    uint64_t max_spheres;       /* In one set. */
    uint64_t max_hits;          /* In one reply. */
    uint64_t max_probes;        /* In one query. 0: any number. */
    uint64_t max_wraps;         /* Cells that one probe may reach. */
    uint64_t max_queue;         /* Jobs that are waiting or running. */
    uint64_t max_device_memory; /* Bytes of sets and scratch. 0: what the device has. */
    double query_timeout;       /* Seconds. 0 or INFINITY: no deadline. */
    bool compiles_ahead;        /* Builds the usual programs in the background, before any job needs them. */
    struct notice_sink notices;
    /* Called once, on a worker, when the device stops answering. Every job fails from then on. */
    void (*on_device_lost)(void *context);
    void *context;
};

/* Opens the device and loads the stored sets. The store outlives the engine. */
struct engine *engine_open(const struct engine_config *config, struct store *store, struct error *err);

/* Begins a stop, and returns at once. Writes that have not begun fail with ERROR_UNAVAILABLE, and so do reads that are
 * not over in `grace` seconds. */
void engine_stop(struct engine *engine, double grace);

/* Waits for the jobs that were submitted. Their outcomes, and all blocks of the engine's pool, stay valid. */
void engine_close(struct engine *engine);

#define MAX_IF_MATCH 8

enum job_kind { JOB_QUERY, JOB_WRITE, JOB_READ_SPHERES };

/* How far the chunker has come with a query, and what it has learnt. */
struct progress {
    size_t answered;
    _Atomic size_t walked; /* With those of the chunk under way. */
    size_t chunk;          /* The most probes to take next. 0 before the first turn. */
    double work_per_ms, hits_per_probe;
    uint64_t rows_held;
    void *totals; /* The device buffer with the tallies that its chunks add to, or NULL. */
    /* How the next probe is searched, if it is too heavy for the usual way. */
    struct heavy_probe {
        size_t slices;
        unsigned boosts;
        bool flat, outlasts_a_turn;
    } heavy;
};

/* One request. The caller zeroes it, fills in the first part, and keeps it and all that it points to until `done`. */
struct job {
    enum job_kind kind;
    char set[SET_NAME_SIZE];
    bool must_exist;                  /* If-Match was given: without the set, the job is stale. */
    bool must_not_exist;              /* If-None-Match: * was given: with the set, the job is stale. */
    uint64_t if_match[MAX_IF_MATCH];  /* Versions that the job accepts. */
    size_t if_match_count;            /* 0: any. */
    struct query query;               /* JOB_QUERY. */
    struct set_write write;           /* JOB_WRITE. */
    uint64_t offset, limit;           /* JOB_READ_SPHERES. A limit of UINT64_MAX reads to the end. */
    void (*done)(void *context);      /* Called exactly once: on a worker, or inside engine_submit. */
    bool (*abandoned)(void *context); /* Optional. A worker asks before it begins, and between launches. */
    void *context;

    /* The outcome. */
    struct error error;               /* ERROR_NONE on success. */
    struct set_info info;             /* What the job saw or made. Version 0 if there is no such set. */
    struct results results;           /* JOB_QUERY. The caller measures timing.total. */
    bool created;                     /* JOB_WRITE: the name was new. */
    struct write_timing write_timing; /* JOB_WRITE. The caller measures total. */
    struct sphere_list spheres;       /* JOB_READ_SPHERES. No column is NULL; they live in results.memory. */

    /* The engine's own. */
    struct job *next;
    struct set *target;
    double submitted_ms;
    double deadline_ms; /* For a write: until when it waits for another program's lock on the database. */
    /* While it waits for a program, it has no deadline, and keeps the time that was left. */
    double time_left_ms;
    unsigned missing_program;
    bool only_follows; /* It waits for the sake of an earlier write, and does not need the program itself. */
    struct progress progress;
};

void engine_submit(struct engine *engine, struct job *job);

/* How many of a query's probes are done so far. Any thread may ask while the job runs. */
static inline uint64_t job_progress(const struct job *job)
{
    return job->progress.walked;
}

/* Frees the outcome of a job that is done, or that was never submitted. */
void job_release(struct job *job);

/* Fills in job->info at once. False with job->error if there is no such set, or the job does not accept its version. */
bool engine_describe_set(struct engine *engine, struct job *job);

/* Every set, by name, in memory of `arena`. */
struct set_info *engine_list_sets(struct engine *engine, struct arena *arena, size_t *count, struct error *err);

/* For memory that the device will read, such as a request's body and arena. */
struct block_pool *engine_pool(const struct engine *engine);

const struct device_catalog *engine_devices(const struct engine *engine);
const struct device_info *engine_device(const struct engine *engine);

#define BATCH_BUCKETS 12

struct engine_stats {
    bool device_lost, compiling;
    uint64_t queue_depth;
    uint64_t sets, sets_not_resident, spheres;
    uint64_t device_bytes, device_bytes_peak, device_bytes_limit; /* Sets and scratch together. */
    uint64_t set_bytes;                                           /* The part that current sets hold. */
    uint64_t host_pool_bytes;                                     /* Kept for later transfers. */
    /* Launches by the requests merged into them: bucket i counts those of more than 2^(i-1) and at most 2^i. */
    uint64_t batches[BATCH_BUCKETS], batched_requests;
    uint64_t programs, programs_built;
    uint64_t bundled_probes; /* Answered by a walk that they shared with their neighbours. */
};

void engine_read_stats(struct engine *engine, struct engine_stats *stats);

/* Reports each kernel's launches and device time so far, from OpenCL's profiling events. */
void engine_each_kernel(struct engine *engine,
                        void (*visit)(void *context, const char *kernel, uint64_t launches, double seconds),
                        void *context);
