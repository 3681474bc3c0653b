/* The table of routes, and the search of it. */
#include "api/internal.h"

#include <stdio.h>
#include <string.h>

#define ARRAYS (FORMAT_BIT(FORMAT_JSON) | FORMAT_BIT(FORMAT_SAFETENSORS))
#define TABLES FORMAT_BIT(FORMAT_TABLE)
#define LOG_FILTERS "set, limit, before, since, until, status, min_ms, client, not_client"
#define QUERY(of_kind) ACCESS_READ, queries_prepare, queries_answer, .is_query = true, .kind = (of_kind)

static const struct route routes[] = {
    {"POST", "/v1/sets/{name}/rays", QUERY(KIND_RAYS), .formats = ARRAYS},
    {"POST", "/v1/sets/{name}/points", QUERY(KIND_POINTS), .formats = ARRAYS},
    {"GET", "/v1/sets/{name}/rays", QUERY(KIND_RAYS)},
    {"GET", "/v1/sets/{name}/points", QUERY(KIND_POINTS)},

    {"GET", "/v1/sets", ACCESS_READ, .answer = sets_list, .parameters = "", .slow = true},
    {"GET", "/v1/sets/{name}", ACCESS_READ, .answer = sets_describe, .parameters = ""},
    {"PUT", "/v1/sets/{name}", ACCESS_WRITE, sets_prepare_put, sets_answer_write, .formats = ARRAYS | TABLES},
    {"PATCH", "/v1/sets/{name}", ACCESS_WRITE, sets_prepare_patch, sets_answer_write, .formats = ARRAYS},
    {"DELETE", "/v1/sets/{name}", ACCESS_WRITE, sets_prepare_delete, sets_answer_write, .parameters = ""},
    {"GET", "/v1/sets/{name}/spheres", ACCESS_READ, sets_prepare_read, sets_answer_read, .parameters = "offset, limit"},

    {"GET", "/v1/queries", ACCESS_READ, .answer = log_list, .parameters = LOG_FILTERS, .slow = true},
    {"GET", "/v1/queries/{id}", ACCESS_READ, .answer = log_describe, .parameters = "", .slow = true},

    {"GET", "/v1/devices", ACCESS_READ, .answer = service_devices, .parameters = ""},
    {"GET", "/metrics", ACCESS_READ, .answer = metrics_answer},
    {"GET", "/healthz", ACCESS_OPEN, .answer = service_health},
    {"GET", "/readyz", ACCESS_OPEN, .answer = service_readiness},

    {"GET", "/", ACCESS_OPEN, .answer = files_page},
    {"GET", "/web/{file}", ACCESS_OPEN, .answer = files_web},
    {"GET", "/client/{file}", ACCESS_OPEN, .answer = files_client},
    {"GET", "/openapi.json", ACCESS_OPEN, .answer = files_openapi},
};

static bool path_matches(const char *pattern, const char *path, const char **subject, size_t *subject_size)
{
    size_t fixed = strcspn(pattern, "{");
    if (!pattern[fixed]) return strcmp(pattern, path) == 0;
    if (strncmp(pattern, path, fixed) != 0) return false;
    *subject = path + fixed;
    *subject_size = strcspn(*subject, "/");
    return *subject_size > 0 && strcmp(strchr(pattern, '}') + 1, *subject + *subject_size) == 0;
}

static void list_methods(const char *path, char methods[ALLOW_SIZE])
{
    const char *subject;
    size_t subject_size, used = 0;
    methods[0] = 0;
    for (const struct route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (!path_matches(route->path, path, &subject, &subject_size)) continue;
        const char *method = strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method;
        used += snprintf(methods + used, ALLOW_SIZE - used, "%s%s", used ? ", " : "", method);
    }
}

bool call_route(struct call *call)
{
    const char *method = strcmp(call->method, "HEAD") == 0 ? "GET" : call->method;
    for (call->route = routes; call->route < routes + COUNT_OF(routes); call->route++)
        if (strcmp(call->route->method, method) == 0 &&
            path_matches(call->route->path, call->path, &call->subject, &call->subject_size))
            return true;
    call->route = NULL;
    call->subject_size = 0;

    struct error *err = &call->job.error;
    char *methods = call->allowed_methods;
    list_methods(call->path, methods);
    if (!*methods) return fail(err, ERROR_NOT_FOUND, "there is no route %.200s; /openapi.json lists them", call->path);
    return fail(err, ERROR_METHOD_NOT_ALLOWED, "%.200s takes %s, not %.20s", call->path, methods, call->method);
}
