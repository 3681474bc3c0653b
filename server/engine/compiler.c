/* The worker for programs. A job that finds one missing waits in its queue, with its deadline stopped, and then starts
 * over where it was. So compiling holds up no job but those that need the program. */
#include "engine/jobs.h"

#include <math.h>
#include <string.h>
#include <time.h>

#define SIFTING_INTERVAL_NS 50000000

struct build {
    struct device *device;
    program_id program;
    struct error error;
};

static void *run_build(void *argument)
{
    struct build *build = argument;
    program_build(build->device, build->program, &build->error);
    return NULL;
}

static bool needs_another(void *context, struct job *job)
{
    const struct build *build = context;
    return job->missing_program != build->program;
}

/* A driver's compiler cannot be interrupted, so it gets a thread of its own, and jobs can be cancelled meanwhile. */
static bool build_program(struct worker *worker, program_id program)
{
    struct build build = {.device = worker->engine->device, .program = program};
    pthread_t thread;
    int status = pthread_create(&thread, NULL, run_build, &build);
    if (status) error_set(&build.error, ERROR_INTERNAL, "cannot start a thread: %s", strerror(status));
    for (bool joined = status; !joined;) {
        struct timespec until;
        clock_gettime(CLOCK_REALTIME, &until);
        long nanoseconds = until.tv_nsec + SIFTING_INTERVAL_NS;
        until = (struct timespec){until.tv_sec + nanoseconds / 1000000000, nanoseconds % 1000000000};
        joined = pthread_timedjoin_np(thread, NULL, &until) == 0;
        drop_unwanted_jobs(worker);
    }

    pthread_mutex_lock(&worker->engine->resuming);
    struct job_list served = queue_sift(&worker->queue, needs_another, &build);
    for (struct job *job; (job = job_list_pop(&served));) {
        if (!job->only_follows) job->error = build.error;
        job_resume(worker->engine, job);
    }
    pthread_mutex_unlock(&worker->engine->resuming);
    return build.error.code == ERROR_NONE;
}

/* What the first requests to a daemon are likely to need. */
static void build_ahead(struct worker *worker)
{
    const program_id usual[] = {
        program_of_kernel(KERNEL_FIT_LEVEL),
        program_of_kernel(KERNEL_REPORT_PROBES),
        program_of_kernel(KERNEL_REPORT_HITS),
        program_of_walk(KERNEL_WALK, COLLECT_ALL, SWITCH_RAYS),
        program_of_walk(KERNEL_WALK_BUNDLES, COLLECT_SUM, SWITCH_RAYS | SWITCH_MEANS),
        program_of_kernel(KERNEL_MOVE_ROWS),
        program_of_walk(KERNEL_WALK, COLLECT_ALL, 0),
        program_of_walk(KERNEL_WALK, COLLECT_FIRST, SWITCH_RAYS),
        program_of_walk(KERNEL_WALK, COLLECT_ONE, SWITCH_RAYS),
    };
    for (size_t next = 0; next < COUNT_OF(usual) && worker->engine->stop_ms == INFINITY;) {
        program_id wanted = queue_missing_program(&worker->queue, false);
        if (!build_program(worker, wanted != NO_PROGRAM ? wanted : usual[next++])) return;
    }
}

void *run_compiler(void *argument)
{
    struct worker *worker = argument;
    if (worker->engine->config.compiles_ahead) build_ahead(worker);
    worker->engine->compiling = false;
    while (queue_missing_program(&worker->queue, true) != NO_PROGRAM) {
        worker->engine->compiling = true;
        /* A stop has to wait for a build that has begun. */
        drop_unwanted_jobs(worker);
        program_id wanted = queue_missing_program(&worker->queue, false);
        if (wanted != NO_PROGRAM) build_program(worker, wanted);
        worker->engine->compiling = false;
    }
    return NULL;
}
