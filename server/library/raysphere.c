/* The library's functions: a second way in to api/, beside the daemon's sockets. */
#include "library/raysphere.h"

#include "api/call.h"
#include "api/reply.h"
#include "options.h"
#include "wire/pieces.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* What the log gives as the address of a call. */
#define PEER "local"
/* A longer wait than this, some thirty years, has no end either. */
#define LONGEST_WAIT_SECONDS 1e9

struct raysphere {
    struct options options;
    struct api api;
    struct metrics metrics;
    raysphere_notice *notice;
    void *context;
};

/* Once it is over, it refers to nothing of its engine. */
struct raysphere_call {
    struct call call;
    atomic_bool cancelled, over;
    pthread_mutex_t lock; /* Guards the change of `over`, and `reply`. */
    pthread_cond_t ended;
    struct raysphere_reply reply; /* Its status is 0 until someone has waited for it. */
    struct raysphere_piece pieces[MAX_SPANS];
};

const char *raysphere_version(void)
{
    return RAYSPHERE_VERSION;
}

static void pass_notice(void *context, enum notice_kind kind, const char *text)
{
    (void)kind;
    const struct raysphere *engine = context;
    if (engine->notice) engine->notice(engine->context, text);
}

static bool open_engine(struct raysphere *engine, const char *const *options, struct error *err)
{
    static const char *const none[] = {NULL};
    if (!options_read(&engine->options, options ? options : none, FOR_LIBRARY, err)) return false;
    engine->options.api.engine.notices = (struct notice_sink){pass_notice, engine};
    engine->api.metrics = &engine->metrics;
    return api_open(&engine->api, &engine->options.api, err);
}

struct raysphere *raysphere_open(const char *const *options, raysphere_notice *notice, void *context,
                                 struct raysphere_failure *failure)
{
    struct error err = {0};
    struct raysphere *engine = block_new(sizeof *engine, &err);
    if (engine) *engine = (struct raysphere){.notice = notice, .context = context};
    if (engine && open_engine(engine, options, &err)) return engine;

    raysphere_close(engine);
    if (failure) {
        *failure = (struct raysphere_failure){.status = (int)error_status(err.code), .code = error_name(err.code)};
        snprintf(failure->detail, sizeof failure->detail, "%s", err.detail);
    }
    return NULL;
}

void raysphere_close(struct raysphere *engine)
{
    if (!engine) return;
    api_stop(&engine->api, 0);
    api_close(&engine->api);
    arena_release(&engine->options.memory);
    block_free(engine);
}

/* A copy that lasts as long as the call needs it. Empty if it is NULL, or if the call has failed for lack of memory. */
static const char *keep(struct call *call, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    char *copy = size ? arena_alloc(&call->memory, size, &call->job.error) : NULL;
    return copy ? memcpy(copy, text, size) : "";
}

static void add_pairs(struct call *call, const char *const *pairs,
                      void (*add)(struct call *call, const char *name, const char *value))
{
    for (; pairs && pairs[0]; pairs += 2) {
        if (!pairs[1]) {
            error_set(&call->job.error, ERROR_BAD_INPUT, "%.80s has no value: names and values go in turn", pairs[0]);
            return;
        }
        add(call, keep(call, pairs[0]), keep(call, pairs[1]));
    }
}

/* Arrays stay where they are. Text is joined, since its readers need a NUL after it. */
static bool take_body(struct call *call, const struct raysphere_request *request, struct error *err)
{
    struct iovec *pieces = arena_alloc(&call->memory, request->piece_count * sizeof *pieces, err);
    if (!pieces) return false;
    size_t size = 0;
    for (size_t i = 0; i < request->piece_count; i++) {
        pieces[i] = (struct iovec){(void *)request->body[i].data, request->body[i].size};
        size += request->body[i].size;
    }
    if (!call_takes_body(call, size)) return false;

    if (call->input.format == FORMAT_SAFETENSORS)
        call->input.pieces = pieces;
    else if (size && !(call->input.body = pieces_copy(pieces, 0, size, &call->memory, err)))
        return false;
    call->input.body_size = size;
    return true;
}

static bool is_cancelled(void *context)
{
    const struct raysphere_call *handle = context;
    return handle->cancelled;
}

/* Runs while the engine is still open: inside raysphere_start, or on a worker. */
static void end_call(void *context)
{
    struct raysphere_call *handle = context;
    call_conclude(&handle->call);
    metrics_count_request(handle->call.metrics, handle->call.reply.status);
    pthread_mutex_lock(&handle->lock);
    handle->over = true;
    pthread_cond_broadcast(&handle->ended);
    pthread_mutex_unlock(&handle->lock);
}

struct raysphere_call *raysphere_start(struct raysphere *engine, const struct raysphere_request *request)
{
    struct raysphere_call *handle = calloc(1, sizeof *handle);
    if (!handle) return NULL;
    pthread_mutex_init(&handle->lock, NULL);
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&handle->ended, &monotonic);
    pthread_condattr_destroy(&monotonic);

    struct call *call = &handle->call;
    call_open(call, &engine->api, &engine->metrics);
    call->job.done = end_call;
    call->job.abandoned = is_cancelled;
    call->job.context = handle;
    call->method = keep(call, request->method);
    call->path = keep(call, request->path);
    call->peer = PEER;
    add_pairs(call, request->parameters, call_add_parameter);
    add_pairs(call, request->headers, call_add_header);
    if (call_route(call) && call_admit(call) && take_body(call, request, &call->job.error) && call->route->prepare)
        call_submit(call);
    else
        end_call(handle);
    return handle;
}

/* Call with the lock. */
static void await_end(struct raysphere_call *handle, double seconds)
{
    if (!(seconds >= 0 && seconds < LONGEST_WAIT_SECONDS)) seconds = LONGEST_WAIT_SECONDS;
    double until = now_ms() / 1e3 + seconds;
    struct timespec deadline = {.tv_sec = (time_t)until};
    deadline.tv_nsec = (long)((until - (double)deadline.tv_sec) * 1e9);
    while (!handle->over && pthread_cond_timedwait(&handle->ended, &handle->lock, &deadline) == 0) continue;
}

/* On the caller's thread, since printing a large reply would hold up a worker. */
static void publish_reply(struct raysphere_call *handle)
{
    struct call *call = &handle->call;
    const struct call_reply *reply = &call->reply;
    if (reply->stream) reply_print(call);
    for (size_t i = 0; i < reply->body.count; i++)
        handle->pieces[i] = (struct raysphere_piece){reply->body.spans[i].iov_base, reply->body.spans[i].iov_len};
    handle->reply = (struct raysphere_reply){(int)reply->status, reply->type, handle->pieces, reply->body.count};
    arena_release(&call->memory);
}

const struct raysphere_reply *raysphere_wait(struct raysphere_call *call, double seconds)
{
    pthread_mutex_lock(&call->lock);
    await_end(call, seconds);
    if (call->over && !call->reply.status) publish_reply(call);
    const struct raysphere_reply *reply = call->over ? &call->reply : NULL;
    pthread_mutex_unlock(&call->lock);
    return reply;
}

double raysphere_progress(struct raysphere_call *call)
{
    if (call->over) return 1;
    const struct job *job = &call->call.job;
    uint64_t answered = job_progress(job);
    return answered ? (double)answered / (double)job->query.probes.count : 0;
}

void raysphere_cancel(struct raysphere_call *call)
{
    call->cancelled = true;
}

void raysphere_free(struct raysphere_call *call)
{
    if (!call) return;
    raysphere_cancel(call);
    pthread_mutex_lock(&call->lock);
    await_end(call, -1);
    pthread_mutex_unlock(&call->lock);
    call_release(&call->call);
    pthread_cond_destroy(&call->ended);
    pthread_mutex_destroy(&call->lock);
    free(call);
}
