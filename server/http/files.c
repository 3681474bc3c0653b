/* The files inside the binary that it serves: the web page, the JavaScript client and the OpenAPI document. */
#include "base/embedded.h"
#include "http/reply.h"
#include "http/routes.h"

#include <stdio.h>
#include <string.h>

#define CONTENT_SECURITY_POLICY                                                                                \
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; form-action 'self'; " \
    "frame-ancestors 'none'"

static const struct {
    const char *suffix, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".json", "application/json"},
    {".svg", "image/svg+xml"},
};

static const char *type_of(const char *name)
{
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(types); i++)
        if (strcmp(suffix, types[i].suffix) == 0) return types[i].type;
    return "application/octet-stream";
}

static bool serve(struct request *request, const char *folder, const char *name, struct error *err)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const struct embedded_file *file = embedded_find(path);
    if (!file) return fail(err, ERROR_NOT_FOUND, "there is no file %.200s", request->path);
    if (!reply_bytes(request, MHD_HTTP_OK, type_of(name), file->data, file->size, err)) return false;
    reply_add_header(request, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    reply_add_header(request, "X-Content-Type-Options", "nosniff");
    return true;
}

bool files_page(struct request *request, struct error *err)
{
    return serve(request, "server/web", "index.html", err);
}

bool files_web(struct request *request, struct error *err)
{
    return serve(request, "server/web", request->subject, err);
}

bool files_client(struct request *request, struct error *err)
{
    return serve(request, "client/js/src", request->subject, err);
}

bool files_openapi(struct request *request, struct error *err)
{
    return serve(request, "schema", "openapi.json", err);
}
