/* Stores two spheres and asks for the nearest hit of a ray, with no daemon.
 *
 *     cc nearest_hit.c $(pkg-config --cflags --libs raysphere) -o nearest_hit */
#include <raysphere.h>

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

static void print_notice(void *context, const char *text)
{
    fprintf(context, "raysphere: %s\n", text);
}

/* Sends JSON, and prints the JSON that comes back. */
static bool ask(struct raysphere *engine, const char *method, const char *path, const char *json)
{
    struct raysphere_piece body = {json, strlen(json)};
    struct raysphere_request request = {.method = method, .path = path, .body = &body, .piece_count = 1};
    struct raysphere_call *call = raysphere_start(engine, &request);
    if (!call) return false;

    const struct raysphere_reply *reply = raysphere_wait(call, -1);
    bool succeeded = reply->status < 400;
    if (reply->piece_count) fprintf(succeeded ? stdout : stderr, "%s\n", (const char *)reply->body[0].data);
    raysphere_free(call);
    return succeeded;
}

int main(void)
{
    struct raysphere_failure failure;
    struct raysphere *engine = raysphere_open(NULL, print_notice, stderr, &failure);
    if (!engine) {
        print_notice(stderr, failure.detail);
        return 1;
    }
    bool succeeded = ask(engine, "PUT", "/v1/sets/pair", "{\"spheres\": [[3, 0, 0, 1], [6, 0, 0, 1]]}") &&
                     ask(engine, "POST", "/v1/sets/pair/rays",
                         "{\"rays\": [{\"origin\": [0, 0, 0], \"direction\": [1, 0, 0]}], \"limit\": 1}");
    raysphere_close(engine);
    return succeeded ? 0 : 1;
}
