/* One table of options, which drives the flags, the environment variables and the help. */
#include "options.h"

#include "base/host_memory.h"
#include "wire/number.h"
#include "wire/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MAX_FILE_SIZE (128 * KIB)
#define MAX_SECONDS 1e6
#define LOG_ROWS_IN_MEMORY 100000

struct flag;

/* Stores the value of `text` in `field`, or says what is wrong with it. */
typedef bool option_reader(const struct flag *option, const char *text, void *field, struct arena *memory,
                           struct error *err);

struct flag {
    const char *name;
    const char *placeholder; /* NULL: a switch. */
    option_reader *read;
    size_t offset;
    const char *fallback; /* The default, as a user would write it. */
    const char *help;
    uint64_t most;        /* For numbers. 0: INT64_MAX. */
    uint64_t memory_each; /* The default shrinks until the process has this many bytes of memory for each unit of it. */
    bool daemon_default;  /* Neither the default nor the variable applies to the library. */
};

static option_reader read_text, read_list, read_switch, read_count, read_bytes, read_seconds, read_file, read_key,
    read_key_file;

#define AT(field) offsetof(struct options, field)

/* clang-format off */
static const struct flag table[] = {
    {"listen", "HOST:PORT", read_text, AT(http.listen), "127.0.0.1:8470",
     .help = "Address to listen on; port 0 picks a free one"},
    {"db", "FILE", read_text, AT(api.database), "raysphere.db", .daemon_default = true,
     .help = "SQLite file for the sets and the query log"},
    {"device", "DEVICE", read_text, AT(api.engine.device), "auto",
     .help = "auto, gpu, cpu, or an index from `raysphere devices`"},
    {"kernel-cache", "FOLDER", read_text, AT(api.engine.kernel_cache),
     .help = "Compiled kernels (default: raysphere in $XDG_CACHE_HOME or ~/.cache)"},
    {"demo", NULL, read_switch, AT(demo),
     .help = "Generate the set `demo` if there is none"},
    {"threads", "COUNT", read_count, AT(http.threads), .most = 256,
     .help = "HTTP threads (default: half the cores, from 2 to 16)"},
    {"api-key", "KEY", read_key, AT(http.api_key),
     .help = "Key that may read and write"},
    {"api-key-file", "FILE", read_key_file, AT(api_key_from_file),
     .help = "File that holds that key"},
    {"read-key", "KEY", read_key, AT(http.read_key),
     .help = "Key that may only read and query"},
    {"read-key-file", "FILE", read_key_file, AT(read_key_from_file),
     .help = "File that holds that key"},
    {"no-auth", NULL, read_switch, AT(http.no_auth),
     .help = "Listen beyond loopback without a key"},
    {"cors-origin", "ORIGINS", read_list, AT(http.cors_origins),
     .help = "Sites whose pages may call, separated by commas; * for all"},
    {"tls-cert", "FILE", read_file, AT(http.tls_certificate),
     .help = "Certificate chain in PEM, to serve HTTPS"},
    {"tls-key", "FILE", read_file, AT(http.tls_key),
     .help = "Its private key in PEM"},
    {"max-body", "BYTES", read_bytes, AT(http.max_body), "4G", .memory_each = 4,
     .help = "Largest request body"},
    {"max-in-flight", "BYTES", read_bytes, AT(http.max_in_flight), "16G", .memory_each = 4,
     .help = "Bodies and replies held at one time"},
    {"max-spheres", "COUNT", read_count, AT(api.engine.max_spheres), "250M",
     .help = "Spheres in one set"},
    {"max-hits", "COUNT", read_count, AT(api.engine.max_hits), "250M", .memory_each = 96,
     .help = "Hits in one reply"},
    {"max-probes", "COUNT", read_count, AT(api.engine.max_probes), "10G",
     .help = "Rays or points in one request"},
    {"max-wraps", "COUNT", read_count, AT(api.engine.max_wraps), "10K",
     .help = "Cells of a periodic set that one probe may reach"},
    {"max-queue", "COUNT", read_count, AT(api.engine.max_queue), "4096",
     .help = "Requests that wait for the device or run on it"},
    {"max-connections", "COUNT", read_count, AT(http.max_connections), "4096", .most = 1000000,
     .help = "Open connections"},
    {"max-device-memory", "BYTES", read_bytes, AT(api.engine.max_device_memory),
     .help = "Device memory for sets and scratch (default: a GPU's, or half of the host's)"},
    {"idle-timeout", "SECONDS", read_seconds, AT(http.idle_timeout), "60",
     .help = "Time that a connection may be silent"},
    {"request-timeout", "SECONDS", read_seconds, AT(http.request_timeout), "300",
     .help = "Time for a body to arrive, and for a reply to leave"},
    {"query-timeout", "SECONDS", read_seconds, AT(api.engine.query_timeout), "60", .daemon_default = true,
     .help = "Time for a query to wait and run"},
    {"log-rows", "COUNT", read_count, AT(api.log_rows), "10M",
     .help = "Rows that the query log keeps"},
};
/* clang-format on */

static bool join(const char **joined, const char *first, const char *second, const char *third, struct arena *memory,
                 struct error *err)
{
    size_t size = strlen(first) + strlen(second) + strlen(third) + 1;
    char *text = arena_alloc(memory, size, err);
    if (!text) return false;
    snprintf(text, size, "%s%s%s", first, second, third);
    *joined = text;
    return true;
}

/* The readers share a signature, of which each needs a part. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

static bool read_text(const struct flag *option, const char *text, void *field, struct arena *memory, struct error *err)
{
    return join(field, text, "", "", memory, err);
}

/* A repeated flag adds to the list. */
static bool read_list(const struct flag *option, const char *text, void *field, struct arena *memory, struct error *err)
{
    const char **list = field;
    return join(list, *list ? *list : "", ",", text, memory, err);
}

static bool read_switch(const struct flag *option, const char *text, void *field, struct arena *memory,
                        struct error *err)
{
    static const char *const words[] = {"0", "1", "false", "true", "no", "yes", "off", "on"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) != 0) continue;
        *(bool *)field = i % 2;
        return true;
    }
    return fail(err, ERROR_BAD_INPUT, "must be true or false, not \"%s\"", text);
}

/* A whole number, with an optional K, M or G for a power of `kilo`. */
static bool read_scaled(const struct flag *option, const char *text, uint64_t kilo, uint64_t *value, struct error *err)
{
    static const char suffixes[] = "KMG";
    char *end;
    uint64_t number = strtoull(text, &end, 10), scale = 1;
    const char *suffix = *end ? strchr(suffixes, toupper((unsigned char)*end)) : NULL;
    if (!isdigit((unsigned char)*text) || end[suffix != NULL] || number == 0)
        return fail(err, ERROR_BAD_INPUT, "must be a whole number above 0, such as 500 or 64M, not \"%s\"", text);
    for (const char *step = suffixes; suffix && step <= suffix; step++) scale *= kilo;

    uint64_t most = option->most ? option->most : INT64_MAX;
    if (number > most / scale) return fail(err, ERROR_BAD_INPUT, "must be at most %ju, not %s", (uintmax_t)most, text);
    *value = number * scale;
    return true;
}

static bool read_count(const struct flag *option, const char *text, void *field, struct arena *memory,
                       struct error *err)
{
    return read_scaled(option, text, 1000, field, err);
}

static bool read_bytes(const struct flag *option, const char *text, void *field, struct arena *memory,
                       struct error *err)
{
    return read_scaled(option, text, KIB, field, err);
}

static bool read_seconds(const struct flag *option, const char *text, void *field, struct arena *memory,
                         struct error *err)
{
    double seconds = 0;
    const char *end = number_parse(text, strchr(text, '\0'), &seconds);
    *(double *)field = seconds;
    if (!*end && seconds > 0 && seconds <= MAX_SECONDS) return true;
    return fail(err, ERROR_BAD_INPUT, "must be seconds above 0 and up to %.0f, not \"%s\"", MAX_SECONDS, text);
}

/* The text of a small file, without a byte order mark or surrounding blanks. */
static bool read_file(const struct flag *option, const char *text, void *field, struct arena *memory, struct error *err)
{
    char *content = arena_alloc(memory, MAX_FILE_SIZE, err);
    if (!content) return false;
    FILE *file = fopen(text, "re");
    if (!file) return fail(err, ERROR_BAD_INPUT, "names %s, which cannot be opened: %m", text);
    size_t size = fread(content, 1, MAX_FILE_SIZE, file);
    bool readable = !ferror(file) || fail(err, ERROR_BAD_INPUT, "names %s, which cannot be read: %m", text);
    fclose(file);
    if (!readable) return false;
    if (size == MAX_FILE_SIZE || memchr(content, 0, size))
        return fail(err, ERROR_BAD_INPUT, "names %s, which is not a short text file in ASCII or UTF-8", text);

    while (size && isspace((unsigned char)content[size - 1])) size--;
    content[size] = 0;
    const char *start = text_skip_mark(content, content + size);
    start += strspn(start, " \t\r\n");
    *(const char **)field = start;
    return *start || fail(err, ERROR_BAD_INPUT, "names %s, which is empty", text);
}

/* The message never quotes the key. */
static bool read_key(const struct flag *option, const char *text, void *field, struct arena *memory, struct error *err)
{
    for (const char *c = text; *c; c++)
        if (!isgraph((unsigned char)*c))
            return fail(err, ERROR_BAD_INPUT, "must give one key of printable ASCII, with no blanks in it");
    *(const char **)field = text;
    return true;
}

static bool read_key_file(const struct flag *option, const char *text, void *field, struct arena *memory,
                          struct error *err)
{
    const char *key;
    return read_file(option, text, &key, memory, err) && read_key(option, key, field, memory, err);
}

/* `source` is the flag or the variable, for the message. */
static bool apply(struct options *options, const struct flag *option, const char *source, const char *text,
                  struct error *err)
{
    struct error cause = {0};
    if (!text || !*text) return fail(err, ERROR_BAD_INPUT, "%s needs a value", source);
    if (option->read(option, text, (char *)options + option->offset, &options->memory, &cause)) return true;
    return fail(err, cause.code, "%s %s", source, cause.detail);
}

static bool applies(const struct flag *option, enum options_use use)
{
    return use == FOR_DAEMON || (option->offset >= AT(api) && option->offset < AT(api) + sizeof(struct api_config));
}

static const struct flag *find_option(const char *name, size_t length)
{
    for (const struct flag *option = table; option < table + COUNT_OF(table); option++)
        if (strlen(option->name) == length && strncmp(option->name, name, length) == 0) return option;
    return NULL;
}

static bool read_flags(struct options *options, const char *const *arguments, enum options_use use, bool *given,
                       struct error *err)
{
    for (; *arguments; arguments++) {
        const char *argument = *arguments;
        if (strncmp(argument, "--", 2) != 0)
            return fail(err, ERROR_BAD_INPUT, "%s takes only options, which begin with --",
                        use == FOR_DAEMON ? "serve" : "the library");
        size_t length = strcspn(argument, "=");
        char flag[64];
        snprintf(flag, sizeof flag, "%.*s", (int)length, argument);
        const struct flag *option = find_option(argument + 2, length - 2);
        if (!option) return fail(err, ERROR_BAD_INPUT, "there is no option %s", flag);
        if (!applies(option, use)) return fail(err, ERROR_BAD_INPUT, "%s applies only to the daemon", flag);
        if (given[option - table] && option->read != read_list)
            return fail(err, ERROR_BAD_INPUT, "%s is given twice, but takes one value", flag);

        const char *text = option->placeholder ? NULL : "true";
        if (argument[length])
            text = argument + length + 1;
        else if (!text && arguments[1] && strncmp(arguments[1], "--", 2) != 0)
            text = *++arguments;
        if (!apply(options, option, flag, text, err)) return false;
        given[option - table] = true;
    }
    return true;
}

/* The options above this one in the table have been read. */
static void fit_default(struct options *options, const struct flag *option)
{
    if (option->offset == AT(api.log_rows) && !options->api.database) options->api.log_rows = LOG_ROWS_IN_MEMORY;
    if (!option->memory_each) return;
    uint64_t *limit = (void *)((char *)options + option->offset);
    uint64_t affordable = host_memory_bytes() / option->memory_each;
    /* Or else a --max-body that the user chose would be overruled. */
    uint64_t least = option->offset == AT(http.max_in_flight) ? options->http.max_body : 1;
    *limit = MIN(*limit, MAX(affordable, least));
}

/* For an option without a flag: its variable, unless that is empty, or else its default. */
static bool read_fallback(struct options *options, const struct flag *option, struct error *err)
{
    char variable[64];
    snprintf(variable, sizeof variable, "RAYSPHERE_%s", option->name);
    for (char *c = variable; *c; c++) *c = (char)(*c == '-' ? '_' : toupper((unsigned char)*c));
    const char *text = getenv(variable);
    if (text && *text) return apply(options, option, variable, text, err);
    if (option->fallback && !apply(options, option, variable, option->fallback, err)) return false;
    fit_default(options, option);
    return true;
}

static bool take_key(const char **key, const char *from_file, const char *flag, struct error *err)
{
    if (*key && from_file) return fail(err, ERROR_BAD_INPUT, "give %s or %s-file, not both", flag, flag);
    if (from_file) *key = from_file;
    return true;
}

static bool default_kernel_cache(struct options *options, struct error *err)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    const char **folder = &options->api.engine.kernel_cache;
    if (cache && *cache) return join(folder, cache, "", "/raysphere", &options->memory, err);
    return !home || !*home || join(folder, home, "/.cache", "/raysphere", &options->memory, err);
}

/* The other half of the cores is for the engine, the log and the clients. */
static uint64_t default_threads(void)
{
    size_t half = core_count() / 2;
    return MIN(MAX(half, 2), 16);
}

bool options_read(struct options *options, const char *const *arguments, enum options_use use, struct error *err)
{
    bool given[COUNT_OF(table)] = {0};
    *options = (struct options){.http.threads = default_threads()};
    if (!default_kernel_cache(options, err) || !read_flags(options, arguments, use, given, err)) return false;
    for (const struct flag *option = table; option < table + COUNT_OF(table); option++) {
        if (given[option - table] || !applies(option, use) || (use == FOR_LIBRARY && option->daemon_default)) continue;
        if (!read_fallback(options, option, err)) return false;
    }
    return take_key(&options->http.api_key, options->api_key_from_file, "--api-key", err) &&
           take_key(&options->http.read_key, options->read_key_from_file, "--read-key", err);
}

void options_print_help(FILE *out)
{
    fputs("raysphere answers ray and point queries on sets of spheres, on a GPU, over HTTP.\n\n"
          "Usage:\n"
          "  raysphere serve [OPTIONS]   Run the daemon\n"
          "  raysphere devices           List the OpenCL devices\n"
          "  raysphere --help | --version\n\n"
          "Options:\n",
          out);
    for (const struct flag *option = table; option < table + COUNT_OF(table); option++) {
        int width = fprintf(out, "  --%s %s", option->name, option->placeholder ? option->placeholder : "");
        fprintf(out, "%*s%s", 30 - width, "", option->help);
        if (option->fallback) fprintf(out, " (default: %s)", option->fallback);
        fputc('\n', out);
    }
    fputs("\nEach option is also a variable of the environment: --max-body is RAYSPHERE_MAX_BODY.\n"
          "K, M and G are powers of 1024 after BYTES, and of 1000 after a COUNT.\n"
          "The defaults of --max-body, --max-in-flight and --max-hits shrink to fit the memory.\n",
          out);
}
