/* libraysphere: raysphere's engine inside your process, with no daemon and no sockets.
 *
 * A call is a request of the HTTP API as plain data, and gets the same reply, checks and row in the query log. So the
 * routes, options and formats are those of the API's documentation, and this header only says how they travel.
 *
 *     struct raysphere *engine = raysphere_open(NULL, NULL, NULL, &failure);
 *     struct raysphere_call *call = raysphere_start(engine, &(struct raysphere_request){"GET", "/v1/sets"});
 *     const struct raysphere_reply *reply = raysphere_wait(call, -1);
 *     ...
 *     raysphere_free(call);
 *     raysphere_close(engine);
 *
 * Any thread may use an engine, and a process may open several. The library never prints, exits, or changes the
 * environment, and it puts back the signal handlers that an OpenCL driver replaces as it starts. Engines and calls do
 * not survive a fork: the child must not pass them to any function. Build with `pkg-config --cflags --libs raysphere`.
 */
#ifndef RAYSPHERE_H
#define RAYSPHERE_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct raysphere;
struct raysphere_call;

/* Such as "1.2.3". */
const char *raysphere_version(void);

/* Why an engine did not open, in the terms of a problem reply. */
struct raysphere_failure {
    int status;       /* 400 for a bad option. */
    const char *code; /* Such as "bad_input". Never freed. */
    char detail[512];
};

/* Takes a sentence for the user: that kernels are being compiled, say, or that the engine fell back to the CPU. It may
 * run on any thread until raysphere_close returns, and must not call the library. */
typedef void raysphere_notice(void *context, const char *text);

/* Opens a device, and loads the sets of --db. Kernels are compiled when those or a call first need them, which takes
 * seconds, once for each device. Returns NULL on failure.
 *
 * `options` are those of `raysphere serve` that do not concern the network, ended by NULL:
 * {"--device=gpu", "--max-hits", "1G", NULL}. Those not given come from their RAYSPHERE_ variables, except two: without
 * --db the sets and the log stay in memory, and without --query-timeout a query has no deadline.
 *
 * Every argument may be NULL. */
struct raysphere *raysphere_open(const char *const *options, raysphere_notice *notice, void *context,
                                 struct raysphere_failure *failure);

/* Ends the calls that are still running, with status 503 unless they are about to finish, and releases the device and
 * the database. Their replies, and all earlier ones, stay valid until they are freed. No raysphere_start on this engine
 * may overlap with this or follow it. It waits for a compilation that is under way. Call it before exit(), which would
 * destroy the driver's compiler under the threads that may be using it. Accepts NULL. */
void raysphere_close(struct raysphere *engine);

/* A body is the bytes of its pieces, one after another. */
struct raysphere_piece {
    const void *data;
    size_t size;
};

struct raysphere_request {
    const char *method; /* "GET", "POST", "PUT", "PATCH" or "DELETE". */
    const char *path;   /* Such as "/v1/sets/gas/rays". */
    /* Each NULL, or names and values in turn, ended by NULL and not percent-encoded: {"mode", "count", NULL}. */
    const char *const *parameters;
    const char *const *headers; /* Content-Type, Accept, If-Match, If-None-Match and X-Client-Name. */
    /* Send arrays as safetensors, with the header's length and the header in the first piece and each array in a piece
     * of its own: the engine then reads them where they lie. A body that is cut elsewhere, or is text, is copied. */
    const struct raysphere_piece *body;
    size_t piece_count;
};

/* Checks the request, and starts it without waiting for the device. The bytes of the body must stay, unchanged, until
 * the call has its reply or is freed; the rest of the request may go at once. Returns NULL only for lack of memory:
 * every other failure is a reply. */
struct raysphere_call *raysphere_start(struct raysphere *engine, const struct raysphere_request *request);

struct raysphere_reply {
    int status;               /* As in HTTP. From 400 on, the body is a problem, with a `code` and a `detail`. */
    const char *content_type; /* NULL if there is no body. */
    /* Text comes as one piece, followed by a NUL. Safetensors come as the header's length and the header in the first
     * piece, and then a piece for each array that is not empty, aligned to its element size and in the very memory
     * that the device wrote to. The caller may write to the arrays. */
    const struct raysphere_piece *body;
    size_t piece_count;
};

/* The reply, which lasts until raysphere_free, or NULL if there is none after `seconds`. A negative time has no end. */
const struct raysphere_reply *raysphere_wait(struct raysphere_call *call, double seconds);

/* The share of a query's rays or points that has been answered, from 0 to 1. Other calls go from 0 straight to 1. */
double raysphere_progress(struct raysphere_call *call);

/* Asks the call to end with status 499, and returns at once. A query stops after the launch that the device is busy
 * with. A call that waits for the compiler ends at once. A write that has begun goes through, and its reply says so.
 * A signal handler may call this. */
void raysphere_cancel(struct raysphere_call *call);

/* Cancels the call if it is running, waits for its end, and frees it with its reply. Accepts NULL. */
void raysphere_free(struct raysphere_call *call);

#ifdef __cplusplus
}
#endif

#endif
