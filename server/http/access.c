/* Keys, and the rules that keep other sites' pages away from a daemon that has none. */
#include "api/input.h"
#include "api/reply.h"
#include "http/request.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>

static bool has_keys(const struct http_config *config)
{
    return config->api_key || config->read_key;
}

static bool check_origins(const char *origins, struct error *err)
{
    for (struct token origin; input_next_entry(&origins, &origin);) {
        const char *end = origin.text + origin.size, *mark = memmem(origin.text, origin.size, "://", 3);
        if (input_token_is(origin, "*") || (mark && mark + 3 < end && !memchr(mark + 3, '/', end - mark - 3))) continue;
        return fail(err, ERROR_BAD_INPUT,
                    "--cors-origin must be * or a scheme and host, such as https://example.org:8443, with no slash "
                    "after it; not \"%.*s\"",
                    (int)origin.size, origin.text);
    }
    return true;
}

bool access_check_config(const struct http_config *config, bool loopback, struct error *err)
{
    if (has_keys(config) && config->no_auth) return fail(err, ERROR_BAD_INPUT, "give a key or --no-auth, not both");
    if (!has_keys(config) && !config->no_auth && !loopback)
        return fail(err, ERROR_BAD_INPUT,
                    "%s is beyond loopback: give --api-key (RAYSPHERE_API_KEY), or --no-auth to let in anyone",
                    config->listen);
    if (config->api_key && config->read_key && strcmp(config->api_key, config->read_key) == 0)
        return fail(err, ERROR_BAD_INPUT, "--read-key must differ from --api-key");
    if (!config->tls_certificate != !config->tls_key)
        return fail(err, ERROR_BAD_INPUT, "--tls-cert and --tls-key go together");
    return check_origins(config->cors_origins, err);
}

static bool is_local(const char *host)
{
    struct token name = {host, *host == '[' ? strcspn(host, "]") + 1 : strcspn(host, ":")};
    if (input_token_is(name, "localhost") || input_token_is(name, "[::1]")) return true;

    char text[INET_ADDRSTRLEN] = "";
    struct in_addr address;
    if (name.size < sizeof text) memcpy(text, name.text, strnlen(name.text, name.size));
    return inet_pton(AF_INET, text, &address) == 1 && ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* The scheme is left out, since a proxy may have ended TLS. */
static bool is_own_page(const char *origin, const char *host)
{
    const char *mark = strstr(origin, "://");
    return host && mark && strcasecmp(mark + 3, host) == 0;
}

/* Checks Host and Origin, and fills in request->allowed_origin. */
static bool check_site(struct request *request, struct error *err)
{
    const struct http *http = request->http;
    const char *host = request_header(request, MHD_HTTP_HEADER_HOST);
    /* Another site can point its own name at loopback, and its pages then pass for ours. */
    if (host && http->listener.loopback && !has_keys(&http->config) && !is_local(host))
        return fail(err, ERROR_FORBIDDEN, "Host %.80s is not local: call localhost, or give the daemon --api-key",
                    host);

    const char *origin = request_header(request, MHD_HTTP_HEADER_ORIGIN), *allowed = http->config.cors_origins;
    if (!origin || is_own_page(origin, host)) return true;
    for (struct token entry; input_next_entry(&allowed, &entry);) {
        if (!input_token_is(entry, "*") && !input_token_is(entry, origin)) continue;
        request->allowed_origin = origin;
        return true;
    }
    return fail(err, ERROR_FORBIDDEN, "Origin %.80s is another site, and --cors-origin does not list it", origin);
}

/* The time taken does not depend on how much of the key was guessed. */
static bool is_key(struct token given, const char *key)
{
    if (!key) return false;
    size_t size = strlen(key);
    volatile size_t difference = size ^ given.size;
    for (size_t i = 0; i < given.size; i++) difference |= (unsigned char)(given.text[i] ^ key[i % size]);
    return difference == 0;
}

static bool check_key(const struct request *request, enum access needed, struct error *err)
{
    static const char scheme[] = "Bearer ";
    const struct http_config *config = &request->http->config;
    if (needed == ACCESS_OPEN || !has_keys(config)) return true;

    const char *header = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    if (!header || strncasecmp(header, scheme, strlen(scheme)) != 0)
        return fail(err, ERROR_UNAUTHORIZED, "this daemon needs a key: send Authorization: Bearer KEY");
    header += strlen(scheme);
    header += strspn(header, " ");
    struct token given = {header, strcspn(header, " \t")};

    bool may_write = is_key(given, config->api_key), may_read = is_key(given, config->read_key);
    if (may_write || (may_read && needed == ACCESS_READ)) return true;
    if (may_read) return fail(err, ERROR_FORBIDDEN, "this key may only read: a write needs the key of --api-key");
    return fail(err, ERROR_UNAUTHORIZED, "the key in Authorization is not valid");
}

static bool answer_preflight(struct call *call, struct error *err)
{
    (void)err;
    reply_no_content(call);
    reply_add_header(call, "Access-Control-Allow-Methods", "GET, HEAD, POST, PUT, PATCH, DELETE");
    reply_add_header(call, "Access-Control-Allow-Headers",
                     "Accept, Authorization, Content-Type, If-Match, If-None-Match, X-Client-Name");
    reply_add_header(call, "Access-Control-Max-Age", "600");
    return true;
}

/* A browser asks this of any path before another site's page may call it, and sends no key. */
static const struct route preflight = {"OPTIONS", "", ACCESS_OPEN, .answer = answer_preflight};

bool access_route(struct request *request)
{
    struct call *call = &request->call;
    if (!check_site(request, &call->job.error)) return false;
    if (request->allowed_origin && strcmp(call->method, preflight.method) == 0) {
        call->route = &preflight;
        return true;
    }
    /* Without a key, one does not learn which routes /v1 has. */
    enum access needed = strncmp(call->path, "/v1/", 4) == 0 ? ACCESS_READ : ACCESS_OPEN;
    if (call_route(call)) needed = call->route->access;
    request->key_refused = !check_key(request, needed, &call->job.error);
    if (request->key_refused) call->route = NULL;
    return call->route != NULL;
}
