/* The worker for writes. It builds the next version of a set aside, stores it, and only then makes it current. */
#include "engine/build_set.h"
#include "engine/jobs.h"
#include "engine/preconditions.h"
#include "engine/store_version.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define LONGEST_ROUND_MS 200 /* After this long, the last refusal says nothing of the lock. */

static bool within_max_spheres(const struct engine *engine, uint64_t count, struct error *err)
{
    uint64_t most = MIN(engine->config.max_spheres, MAX_SPHERES - 1);
    return count <= most ||
           fail_limit(err, "--max-spheres", ERROR_TOO_LARGE,
                      "the set would have %" PRIu64 " spheres; the limit is %" PRIu64 " (--max-spheres)", count, most);
}

static bool puts_on_disk(const struct engine *engine, const struct set_write *write)
{
    return (write->kind == WRITE_PUT || write->kind == WRITE_GENERATE) && write->durable &&
           store_has_file(engine->store);
}

static struct set *new_version(struct engine *engine, struct job *job, const struct set *old)
{
    const struct set_write *write = &job->write;
    bool patch = write->kind == WRITE_PATCH;
    if (!(patch ? job_finds_resident_set(job, old) : job_accepts_version(job, old))) return NULL;
    if (!within_max_spheres(engine, write->kind == WRITE_GENERATE ? write->recipe.count : write->list.count,
                            &job->error))
        return NULL;

    struct set_info info = {.durable = patch ? job->info.durable : puts_on_disk(engine, write)};
    memcpy(info.name, job->set, sizeof info.name);
    info.cell = patch ? job->info.cell : write->cell;
    return registry_make_room(&engine->registry, &job->error) ? set_new(engine->device, &info, &job->error) : NULL;
}

struct turn {
    const struct engine *engine;
    struct job *job;
};

static bool write_may_go_on(void *context, double share_done)
{
    (void)share_done;
    const struct turn *turn = context;
    return job_may_go_on(turn->engine, turn->job, 0);
}

static void write_set(struct worker *worker, struct job *job, struct set *old)
{
    struct engine *engine = worker->engine;
    struct error *err = &job->error;
    struct set *set = new_version(engine, job, old);
    struct pacer pacer = {.may_go_on = write_may_go_on, .context = &(struct turn){engine, job}};
    bool ok = set && build_set(worker->streams[0], &job->write, old, set, &pacer, &job->write_timing, err) &&
              within_max_spheres(engine, set->info.count, err);
    double built_ms = now_ms();
    if (!ok || !store_version(engine->store, worker->streams[0], &job->write, old, set, err)) {
        check_device(engine, worker->streams[0], err);
        set_release(set);
        return;
    }
    job->write_timing.store = now_ms() - built_ms;
    job->info = set->info;
    job->created = !old;
    registry_swap(&engine->registry, job->set, set);
}

static void delete_set(struct engine *engine, struct job *job, const struct set *old)
{
    if (job_finds_set(job, old) && (!job->info.durable || store_delete_set(engine->store, job->set, &job->error)))
        registry_swap(&engine->registry, job->set, NULL);
}

/* While another program has the database locked, the writes that need it go round the queue, so that those to memory
 * get past them. One in each round tries the lock, and the moment that this takes sets the pace. */
struct last_refusal {
    double tried_ms;
    struct error error;
};

static bool disk_is_ready(struct engine *engine, struct job *job, struct last_refusal *last)
{
    double queued_ms = job->submitted_ms + job->write_timing.queue, tried_ms = now_ms();
    if (last->error.code != ERROR_BUSY || last->tried_ms < MAX(queued_ms, tried_ms - LONGEST_ROUND_MS)) {
        if (store_check_writable(engine->store, &job->error)) return true;
        *last = (struct last_refusal){tried_ms, job->error};
    }
    job->error = last->error;
    return false;
}

static bool may_try_again(const struct engine *engine, const struct job *job)
{
    return job->error.code == ERROR_BUSY && now_ms() < job->deadline_ms && engine->stop_ms == INFINITY;
}

static void run_write(struct worker *worker, struct job *job, struct last_refusal *last)
{
    struct engine *engine = worker->engine;
    struct set *old = registry_find(&engine->registry, job->set);
    bool needs_disk = puts_on_disk(engine, &job->write) || (old && old->info.durable);
    bool ready = !needs_disk || disk_is_ready(engine, job, last);
    job->write_timing.queue = now_ms() - job->submitted_ms;
    if (ready && job->write.kind == WRITE_DELETE)
        delete_set(engine, job, old);
    else if (ready)
        write_set(worker, job, old);
    set_release(old);
}

/* Writes to one set take effect in the order in which they came. So one that has got past another, while that waited
 * for a program or a lock, goes behind it again. */
static bool gives_way(struct worker *worker, struct job *job)
{
    struct engine *engine = worker->engine;
    program_id missing;
    pthread_mutex_lock(&engine->resuming);
    bool follows = job->only_follows = queue_has_earlier_write(&engine->workers[COMPILER].queue, job, &missing);
    if (follows)
        job_await_program(engine, job, missing);
    else if ((follows = queue_has_earlier_write(&worker->queue, job, NULL)))
        queue_push(&worker->queue, job);
    pthread_mutex_unlock(&engine->resuming);
    return follows;
}

void *run_writer(void *argument)
{
    struct worker *worker = argument;
    struct last_refusal last = {0};
    for (struct job *job; (job = take_wanted_job(worker));) {
        if (gives_way(worker, job)) continue;
        run_write(worker, job, &last);
        if (may_try_again(worker->engine, job)) {
            job->error = (struct error){0};
            queue_push(&worker->queue, job);
        } else {
            job_finish(worker->engine, job);
        }
    }
    return NULL;
}
