/* The commands, and the daemon's life from start to stop. */
#include "api/api.h"
#include "device/runtime/catalog.h"
#include "http/http.h"
#include "options.h"

#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_USAGE 2
#define DEMO_SET "demo"

/* How long /readyz reports a lost device before the daemon stops, so that a balancer can turn away from it. */
#define LOST_DEVICE_NOTICE_SECONDS 3

/* Static, because the thread that waits for signals lasts as long as the process. */
static struct {
    sigset_t signals;
    sem_t stop;
    atomic_bool serving, device_lost;
} life;

static void *await_signal(void *unused)
{
    int number;
    sigwait(&life.signals, &number);
    /* Loading the sets can take long, and until the daemon is ready there is nothing to lose. */
    if (!life.serving) _exit(EXIT_SUCCESS);
    sem_post(&life.stop);
    return unused;
}

/* Call before any thread starts, so that each inherits the mask. */
static bool watch_signals(struct error *err)
{
    sem_init(&life.stop, 0, 0);
    sigemptyset(&life.signals);
    sigaddset(&life.signals, SIGINT);
    sigaddset(&life.signals, SIGTERM);
    /* A closed terminal stops the daemon too, unless nohup has asked for that to be ignored. */
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) sigaddset(&life.signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &life.signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN); /* A limit on file size then fails the write, as a full disk does. */

    pthread_t thread;
    if (pthread_create(&thread, NULL, await_signal, NULL) != 0)
        return fail(err, ERROR_INTERNAL, "cannot start a thread");
    pthread_detach(thread);
    return true;
}

static void on_device_lost(void *stop)
{
    life.device_lost = true;
    sem_post(stop);
}

static void print_notice(void *unused, enum notice_kind kind, const char *text)
{
    (void)unused, (void)kind;
    fprintf(stderr, "raysphere: %s\n", text);
}

static void on_job_done(void *done)
{
    sem_post(done);
}

static void await(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0) continue;
}

/* A ray across the unit cube hits count x pi x mean(r^2) spheres, which is about ten. */
static bool make_demo(struct engine *engine, struct error *err)
{
    if (engine_describe_set(engine, &(struct job){.set = DEMO_SET})) return true;

    sem_t done;
    struct job job = {
        .kind = JOB_WRITE,
        .set = DEMO_SET,
        .write = {.kind = WRITE_GENERATE,
                  .recipe = {.count = 100000, .high = {1, 1, 1}, .radius = {0.003, 0.008}},
                  .durable = true},
        .done = on_job_done,
        .context = &done,
    };
    sem_init(&done, 0, 0);
    engine_submit(engine, &job);
    await(&done);
    sem_destroy(&done);
    if (job.error.code) error_set(err, job.error.code, "cannot make the set " DEMO_SET ": %s", job.error.detail);
    job_release(&job);
    return !err->code;
}

static void announce(const struct http *http, const struct engine *engine)
{
    const struct device_info *device = engine_device(engine);
    const char *hint = engine_devices(engine)->hint;
    /* A better GPU may be hidden. A fallback to the CPU has given the hint in its notice. */
    if (hint && strcmp(device->type, "gpu") == 0) fprintf(stderr, "raysphere: %s\n", hint);
    fprintf(stderr, "raysphere: ready at %s on %s (%s)\n", http_url(http), device->name, device->type);
}

static bool serve(struct options *options, struct error *err)
{
    struct http *http = NULL;
    struct api api = {0};
    options->api.engine.compiles_ahead = true;
    options->api.engine.on_device_lost = on_device_lost;
    options->api.engine.notices.hear = print_notice;
    options->api.engine.context = &life.stop;

    if (!watch_signals(err)) goto done;
    if (!(http = http_open(&options->http, err))) goto done;
    if (!http_start(http, &api, err)) goto done;
    if (!api_open(&api, &options->api, err)) goto done;
    if (options->demo && !make_demo(api.engine, err)) goto done;
    life.serving = true;
    http_ready(http);
    announce(http, api.engine);

    await(&life.stop);
    if (life.device_lost) {
        error_set(err, ERROR_DEVICE, "stopped because the device was lost");
        sleep(LOST_DEVICE_NOTICE_SECONDS);
    }
done:
    http_close(http);
    api_close(&api);
    return !err->code;
}

static int run_serve(const char *const *arguments)
{
    struct options options;
    struct error err = {0};
    int status = EXIT_SUCCESS;
    if (!options_read(&options, arguments, FOR_DAEMON, &err)) {
        fprintf(stderr, "raysphere: %s; see raysphere --help\n", err.detail);
        status = EXIT_USAGE;
    } else if (!serve(&options, &err)) {
        fprintf(stderr, "raysphere: %s\n", err.detail);
        status = EXIT_FAILURE;
    }
    arena_release(&options.memory);
    return status;
}

/* Fails if no device could serve. */
static int run_devices(void)
{
    static struct device_catalog catalog;
    struct error err;
    device_catalog_read(&catalog);
    const struct device_info *chosen = device_catalog_choose(&catalog, "auto", &err);

    for (const struct device_info *device = catalog.devices; device < catalog.devices + catalog.count; device++) {
        printf("%u: %s (%s)%s\n", device->index, device->name, device->type, device == chosen ? ", the default" : "");
        printf("   %s, driver %s, %s\n", device->platform, device->driver, device->version);
        printf("   %u compute units, %.1f GiB\n", device->compute_units, (double)device->memory_bytes / GIB);
        if (device->unusable) printf("   Unusable: %s\n", device->unusable);
    }
    if (!chosen)
        fprintf(stderr, "raysphere: %s\n", err.detail);
    else if (catalog.hint)
        fprintf(stderr, "raysphere: %s\n", catalog.hint);
    return chosen ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    setenv("POCL_WORK_GROUP_SPECIALIZATION", "0", 0); /* Or PoCL compiles each kernel again for each size of launch. */
    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "--help") != 0 && strcmp(argv[i], "-h") != 0) continue;
        options_print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (argc >= 2 && strcmp(argv[1], "serve") == 0) return run_serve((const char *const *)argv + 2);
    if (argc == 2 && strcmp(argv[1], "devices") == 0) return run_devices();
    if (argc == 2 && strcmp(argv[1], "--version") == 0) {
        puts("raysphere " RAYSPHERE_VERSION);
        return EXIT_SUCCESS;
    }
    fputs("Usage: raysphere serve [OPTIONS] | devices | --help | --version\n", stderr);
    return EXIT_USAGE;
}
