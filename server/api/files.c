/* The files inside the binary that it serves: the web page, the JavaScript client and the OpenAPI document. */
#include "api/internal.h"
#include "api/reply.h"
#include "base/embedded.h"

#include <stdio.h>
#include <string.h>

#define CONTENT_SECURITY_POLICY                                                                                \
    "default-src 'self'; img-src 'self' blob: data:; object-src 'none'; base-uri 'none'; form-action 'self'; " \
    "frame-ancestors 'none'"

/* Stands in the OpenAPI document where the daemon gives its own version. */
#define BLANK_VERSION "0.0.0"

static const struct {
    const char *suffix, *type;
} types[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

static const char *type_of(const char *name)
{
    const char *suffix = strrchr(name, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(types); i++)
        if (strcmp(suffix, types[i].suffix) == 0) return types[i].type;
    return "application/octet-stream";
}

static bool serve(struct call *call, const char *folder, const char *name, struct error *err)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    const struct embedded_file *file = embedded_find(path);
    if (!file) return fail(err, ERROR_NOT_FOUND, "there is no file %.200s", call->path);
    reply_bytes(call, 200, type_of(name), file->data, file->size);
    reply_add_header(call, "Content-Security-Policy", CONTENT_SECURITY_POLICY);
    reply_add_header(call, "X-Content-Type-Options", "nosniff");
    return true;
}

bool files_page(struct call *call, struct error *err)
{
    return serve(call, "server/web", "index.html", err);
}

bool files_web(struct call *call, struct error *err)
{
    return serve(call, "server/web", call->subject, err);
}

bool files_client(struct call *call, struct error *err)
{
    return serve(call, "client/js/src", call->subject, err);
}

bool files_openapi(struct call *call, struct error *err)
{
    const char *text = embedded_find("schema/openapi.json")->data, *blank = strstr(text, BLANK_VERSION);
    char *document;
    if (asprintf(&document, "%.*s" RAYSPHERE_VERSION "%s", (int)(blank - text), text, blank + strlen(BLANK_VERSION)) <
        0)
        document = NULL;
    return reply_text(call, 200, JSON_TYPE, document, err);
}
