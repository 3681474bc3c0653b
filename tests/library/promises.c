/* Holds libraysphere to what its header promises. Prints nothing unless a check fails. */
#include <raysphere.h>

#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define THREADS 4
#define PILE "{\"generate\": {\"count\": 100000, \"radius\": [2, 2]}}"

static const char *const binary[] = {"Content-Type", "application/x-safetensors", "Accept", "application/x-safetensors",
                                     NULL};

static struct raysphere_call *start_text(struct raysphere *engine, const char *method, const char *path,
                                         const char *text)
{
    struct raysphere_piece body = {text, strlen(text)};
    return raysphere_start(engine, &(struct raysphere_request){method, path, .body = &body, .piece_count = 1});
}

/* Frees the call. */
static void expect(struct raysphere_call *call, int status, const char *part)
{
    const struct raysphere_reply *reply = raysphere_wait(call, -1);
    const char *text = reply->piece_count ? reply->body[0].data : "";
    if (reply->status != status || !strstr(text, part)) fprintf(stderr, "%d %s\n", reply->status, text);
    CHECK(reply->status == status && strstr(text, part));
    CHECK(raysphere_progress(call) == 1);
    raysphere_free(call);
}

/* A body of points, all at the origin. */
struct points {
    char header[128];
    struct raysphere_piece pieces[2];
};

static void make_points(struct points *points, size_t count)
{
    uint64_t length = (uint64_t)snprintf(points->header + sizeof length, sizeof points->header - sizeof length,
                                         "{\"points\":{\"dtype\":\"F64\",\"shape\":[%zu,3],\"data_offsets\":[0,%zu]}}",
                                         count, count * 3 * sizeof(double));
    memcpy(points->header, &length, sizeof length);
    points->pieces[0] = (struct raysphere_piece){points->header, sizeof length + length};
    points->pieces[1] = (struct raysphere_piece){calloc(count * 3, sizeof(double)), count * 3 * sizeof(double)};
}

static struct raysphere_call *start_points(struct raysphere *engine, const char *path, const char *mode,
                                           const struct raysphere_piece *pieces, size_t count)
{
    const char *parameters[] = {"mode", mode, NULL};
    return raysphere_start(engine, &(struct raysphere_request){"POST", path, parameters, binary, pieces, count});
}

static void expect_counts(struct raysphere_call *call, size_t count, int64_t each)
{
    const struct raysphere_reply *reply = raysphere_wait(call, -1);
    CHECK(reply->status == 200 && reply->piece_count == 2 && reply->body[1].size == count * sizeof each);
    const int64_t *counts = reply->body[1].data;
    for (size_t i = 0; i < count; i++) CHECK(counts[i] == each);
    raysphere_free(call);
}

static void *open_engine(void *unused)
{
    (void)unused;
    return raysphere_open(NULL, NULL, NULL, NULL);
}

/* In the first engine the set `own` has one sphere, and in the second two. */
static void *query_both(void *context)
{
    struct raysphere **engines = context;
    struct points points;
    make_points(&points, 3);
    for (int round = 0; round < 50; round++) {
        expect_counts(start_points(engines[round % 2], "/v1/sets/own/points", "count", points.pieces, 2), 3,
                      1 + round % 2);
        expect(start_text(engines[round % 2], "GET", "/v1/sets", ""), 200, "own");
    }
    expect(start_text(engines[0], "PATCH", "/v1/sets/own", "{\"delete\": [7]}"), 200, "\"count\":1");
    free((void *)points.pieces[1].data);
    return NULL;
}

static void two_engines_serve_several_threads(struct raysphere *engines[2])
{
    pthread_t threads[THREADS];
    for (int i = 0; i < 2; i++) CHECK(pthread_create(&threads[i], NULL, open_engine, NULL) == 0);
    for (int i = 0; i < 2; i++) CHECK(pthread_join(threads[i], (void **)&engines[i]) == 0 && engines[i]);
    expect(start_text(engines[0], "PUT", "/v1/sets/own", "{\"spheres\": [[0,0,0,1]]}"), 201, "own");
    expect(start_text(engines[1], "PUT", "/v1/sets/own", "{\"spheres\": [[0,0,0,1], [0,0,0,2]]}"), 201, "own");
    for (int i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, query_both, engines) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    expect(start_text(engines[1], "GET", "/v1/queries/100", ""), 200, "\"peer\":\"local\"");
    expect(start_text(engines[1], "GET", "/v1/queries/101", ""), 404, "not_found");
}

static void a_body_may_be_cut_anywhere(struct raysphere *engine)
{
    struct points points;
    make_points(&points, 2);
    char whole[256] = "";
    size_t size = points.pieces[0].size + points.pieces[1].size;
    memcpy(whole, points.header, points.pieces[0].size);
    const char *text = "{\"points\": [[0, 0, 0]], \"mode\": \"count\"}";
    for (size_t cut = 0; cut <= size; cut++) {
        struct raysphere_piece pieces[] = {{whole, cut}, {NULL, 0}, {whole + cut, size - cut}};
        expect_counts(start_points(engine, "/v1/sets/own/points", "count", pieces, 3), 2, 1);
        if (cut < size) expect(start_points(engine, "/v1/sets/own/points", "count", pieces, 1), 400, "bad_input");
        if (cut > strlen(text)) continue;
        struct raysphere_piece halves[] = {{text, cut}, {text + cut, strlen(text) - cut}};
        struct raysphere_request request = {"POST", "/v1/sets/own/points", .body = halves, .piece_count = 2};
        expect(raysphere_start(engine, &request), 200, "[{\"count\":1}]");
    }
    free((void *)points.pieces[1].data);
}

static void mistakes_are_named(struct raysphere *engine)
{
    struct raysphere_failure failure;
    CHECK(!raysphere_open((const char *[]){"--listen=:80", NULL}, NULL, NULL, &failure));
    CHECK(failure.status == 400 && strstr(failure.detail, "--listen applies only to the daemon"));
    CHECK(!raysphere_open((const char *[]){"--device", "63", NULL}, NULL, NULL, &failure));
    CHECK(strcmp(failure.code, "device_error") == 0);

    expect(raysphere_start(engine, &(struct raysphere_request){0}), 404, "no route");
    expect(start_text(engine, "POST", "/v1/sets", ""), 405, "takes GET");
    expect(start_text(engine, "GET", "/v1/sets", "{}"), 400, "takes no body");
    struct raysphere_request odd = {"GET", "/v1/queries", .parameters = (const char *[]){"limit", NULL}};
    expect(raysphere_start(engine, &odd), 400, "limit has no value");
}

/* Closes the engine. */
static void calls_can_be_cut_short_and_replies_outlive_the_engine(struct raysphere *engine)
{
    const size_t count = 1000000; /* Each meets the whole pile, which would take minutes on a GPU. */
    struct points points;
    make_points(&points, count);
    expect(start_text(engine, "PUT", "/v1/sets/pile", PILE), 201, "pile");
    struct raysphere_call *kept = start_points(engine, "/v1/sets/own/points", "count", points.pieces, 2);
    struct raysphere_call *unread = start_text(engine, "POST", "/v1/sets/own/points", "{\"points\": [[0, 0, 0]]}");
    while (raysphere_progress(kept) < 1 || raysphere_progress(unread) < 1) usleep(1000);

    struct raysphere_call *call = start_points(engine, "/v1/sets/pile/points", "sum", points.pieces, 2);
    while (raysphere_progress(call) == 0) CHECK(!raysphere_wait(call, 0.01));
    CHECK(raysphere_progress(call) < 1);
    raysphere_cancel(call);
    expect(call, 499, "abandoned");
    raysphere_free(start_points(engine, "/v1/sets/pile/points", "sum", points.pieces, 2));

    call = start_points(engine, "/v1/sets/pile/points", "sum", points.pieces, 2);
    raysphere_close(engine);
    free((void *)points.pieces[1].data);
    expect(call, 503, "unavailable");
    expect(unread, 200, "\"distance\":0");
    expect_counts(kept, count, 1);
}

int main(void)
{
    struct raysphere *engines[2];
    two_engines_serve_several_threads(engines);
    raysphere_close(engines[1]);
    a_body_may_be_cut_anywhere(engines[0]);
    mistakes_are_named(engines[0]);
    calls_can_be_cut_short_and_replies_outlive_the_engine(engines[0]);
    return 0;
}
