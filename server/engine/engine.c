/* Starts and stops the workers, and hands each job to the right one. */
#include "base/tallies.h"
#include "engine/jobs.h"
#include "engine/preconditions.h"
#include "engine/query_checks.h"
#include "store/store.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

static const struct {
    const char *name;
    void *(*run)(void *worker);
    size_t streams;
} roles[NUM_WORKERS] = {
    [BATCHER] = {"batcher", run_batcher, 1},
    [CHUNKER] = {"chunker", run_chunker, 2},
    [WRITER] = {"writer", run_writer, 1},
    [COMPILER] = {"compiler", run_compiler, 0},
};

static bool open_streams(struct engine *engine, struct error *err)
{
    for (enum worker_role role = 0; role < NUM_WORKERS; role++) {
        for (size_t i = 0; i < roles[role].streams; i++) {
            engine->workers[role].streams[i] = stream_open(engine->device, err);
            if (!engine->workers[role].streams[i]) return false;
        }
    }
    return true;
}

static bool start_workers(struct engine *engine, struct error *err)
{
    for (enum worker_role role = 0; role < NUM_WORKERS; role++) {
        struct worker *worker = &engine->workers[role];
        int status = pthread_create(&worker->thread, NULL, roles[role].run, worker);
        if (status) return fail(err, ERROR_INTERNAL, "cannot start a thread: %s", strerror(status));
        worker->running = true;
        pthread_setname_np(worker->thread, roles[role].name);
    }
    return true;
}

struct engine *engine_open(const struct engine_config *config, struct store *store, struct error *err)
{
    struct engine *engine = block_new(sizeof *engine, err);
    if (!engine) return NULL;
    *engine =
        (struct engine){.config = *config, .store = store, .stop_ms = INFINITY, .compiling = config->compiles_ahead};
    if (config->query_timeout == 0) engine->config.query_timeout = INFINITY;
    registry_init(&engine->registry);
    pthread_mutex_init(&engine->resuming, NULL);
    for (enum worker_role role = 0; role < NUM_WORKERS; role++) {
        engine->workers[role].engine = engine;
        queue_init(&engine->workers[role].queue);
    }
    engine->device = device_open(config->device, config->kernel_cache, config->max_device_memory, config->notices, err);
    if (engine->device && open_streams(engine, err) && load_stored_sets(&engine->workers[WRITER], err) &&
        start_workers(engine, err))
        return engine;
    engine_close(engine);
    return NULL;
}

void engine_stop(struct engine *engine, double grace)
{
    engine->stop_ms = fmin(engine->stop_ms, now_ms() + grace * 1e3);
    drop_unwanted_jobs(&engine->workers[WRITER]);
}

void engine_close(struct engine *engine)
{
    if (!engine) return;
    /* Workers hand jobs to each other, so none may end while there is one. */
    while (engine->open_jobs) usleep(1000);
    engine->stop_ms = fmin(engine->stop_ms, now_ms());
    for (enum worker_role role = 0; role < NUM_WORKERS; role++) {
        struct worker *worker = &engine->workers[role];
        queue_close(&worker->queue);
        if (worker->running) pthread_join(worker->thread, NULL);
        for (size_t i = 0; i < COUNT_OF(worker->streams); i++) stream_close(worker->streams[i]);
    }
    for (enum worker_role role = 0; role < NUM_WORKERS; role++) queue_destroy(&engine->workers[role].queue);
    pthread_mutex_destroy(&engine->resuming);
    registry_destroy(&engine->registry);
    device_close(engine->device);
    block_free(engine);
}

static enum query_method method_for(const struct engine *engine, const struct job *job)
{
    if (mode_has_paths(job->query.options.mode)) return METHOD_TREE;
    if (job->query.options.method != METHOD_AUTO) return job->query.options.method;
    return job->target->info.count <= engine->device->tuning.flat_spheres ? METHOD_FLAT : METHOD_TREE;
}

/* The worker for the job, or NULL if it is over already. A read is tied to the version that is current now. */
static struct worker *route(struct engine *engine, struct job *job)
{
    if (job->kind == JOB_WRITE) return worker_for(engine, job);
    job->target = registry_find(&engine->registry, job->set);
    if (!job_finds_resident_set(job, job->target)) return NULL;
    if (job->kind == JOB_READ_SPHERES) return worker_for(engine, job);

    job->results.method = method_for(engine, job);
    if (!query_bind(engine, job)) return NULL;
    return job->query.probes.count || query_has_tallies(&job->query) ? worker_for(engine, job) : NULL;
}

static void refuse_as_busy(const struct engine *engine, struct job *job)
{
    error_set(&job->error, ERROR_BUSY, "%" PRIu64 " requests are already waiting (--max-queue); try again shortly",
              engine->config.max_queue);
    error_set_limit(&job->error, "--max-queue");
}

void engine_submit(struct engine *engine, struct job *job)
{
    struct worker *worker = NULL;
    job->submitted_ms = now_ms();
    job->deadline_ms =
        job->submitted_ms + (job->kind == JOB_WRITE ? LOCK_PATIENCE_MS : engine->config.query_timeout * 1e3);
    job->results.memory.pool = engine_pool(engine);
    if (engine->open_jobs++ >= engine->config.max_queue)
        refuse_as_busy(engine, job);
    else if (engine->device_lost)
        error_set(&job->error, ERROR_UNAVAILABLE, "the device was lost, and the daemon is stopping");
    else if (job->kind != JOB_WRITE || job_may_go_on(engine, job, 0))
        worker = route(engine, job);

    if (worker)
        queue_push(&worker->queue, job);
    else
        job_finish(engine, job);
}

void job_release(struct job *job)
{
    arena_release(&job->results.memory);
}

bool engine_describe_set(struct engine *engine, struct job *job)
{
    struct set *set = registry_find(&engine->registry, job->set);
    bool found = job_finds_set(job, set);
    set_release(set);
    return found;
}

struct set_info *engine_list_sets(struct engine *engine, struct arena *arena, size_t *count, struct error *err)
{
    return registry_list(&engine->registry, arena, count, err);
}

struct block_pool *engine_pool(const struct engine *engine)
{
    return engine->device->host_pool;
}

const struct device_catalog *engine_devices(const struct engine *engine)
{
    return &engine->device->catalog;
}

const struct device_info *engine_device(const struct engine *engine)
{
    return engine->device->info;
}

void engine_read_stats(struct engine *engine, struct engine_stats *stats)
{
    *stats = (struct engine_stats){
        .device_lost = engine->device_lost,
        .compiling = engine->compiling,
        .queue_depth = engine->open_jobs,
        .device_bytes_limit = engine->device->memory.limit,
        .host_pool_bytes = block_pool_idle(engine_pool(engine)),
        .batched_requests = engine->batched_requests,
        .bundled_probes = engine->device->bundled_probes,
    };
    for (size_t i = 0; i < BATCH_BUCKETS; i++) stats->batches[i] = engine->batches[i];
    for (program_id id = 0; id < NO_PROGRAM; id++) {
        stats->programs += program_exists(id);
        stats->programs_built += engine->device->programs.built[id] != NULL;
    }
    memory_read_use(&engine->device->memory, &stats->device_bytes, &stats->device_bytes_peak);

    pthread_mutex_lock(&engine->registry.lock);
    stats->sets = engine->registry.count;
    for (size_t i = 0; i < engine->registry.count; i++) {
        const struct set_info *info = &engine->registry.sets[i]->info;
        stats->sets_not_resident += !info->resident;
        stats->spheres += info->count;
        stats->set_bytes += info->device_bytes;
    }
    pthread_mutex_unlock(&engine->registry.lock);
}

void engine_each_kernel(struct engine *engine,
                        void (*visit)(void *context, const char *kernel, uint64_t launches, double seconds),
                        void *context)
{
    for (enum kernel kernel = 0; kernel < NUM_KERNELS; kernel++) {
        const struct kernel_time *time = &engine->device->kernel_times[kernel];
        visit(context, kernel_name(kernel), time->launches, (double)time->nanoseconds * 1e-9);
    }
}
