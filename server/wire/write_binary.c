/* Safetensors replies, as a header and spans over the columns where they lie. */
#include "wire/number.h"
#include "wire/safetensors.h"
#include "wire/tensor.h"
#include "wire/write_json.h"

#include <cjson/cJSON.h>
#include <string.h>

#define HEADER_ROOM (2 * KIB)

/* Tensors must be added widest dtype first: the format allows no padding, so only that keeps each one aligned. */
struct reply {
    struct wire_spans *body;
    cJSON *header, *metadata;
    bool complete; /* False once cJSON has run out of memory. Its functions accept the NULLs that follow. */
    size_t data_size;
};

static void add_text(struct reply *reply, const char *key, const char *text)
{
    reply->complete &= cJSON_AddStringToObject(reply->metadata, key, text) != NULL;
}

static void add_number_text(struct reply *reply, const char *key, uint64_t number)
{
    char text[NUMBER_TEXT_SIZE];
    *number_print_integer(text, (int64_t)number) = '\0';
    add_text(reply, key, text);
}

static bool begin(struct reply *reply, const char *set, uint64_t version, size_t data_spans, struct arena *arena,
                  struct error *err)
{
    struct iovec *spans = arena_alloc(arena, (1 + data_spans) * sizeof *spans + HEADER_ROOM, err);
    if (!spans) return false;
    spans[0].iov_base = spans + 1 + data_spans;
    *reply->body = (struct wire_spans){spans, 1};

    reply->header = cJSON_CreateObject();
    reply->metadata = cJSON_AddObjectToObject(reply->header, SAFETENSORS_METADATA);
    reply->complete = true;
    add_text(reply, "set", set);
    add_number_text(reply, "version", version);
    return true;
}

static void add_span(struct reply *reply, const void *data, size_t size)
{
    if (size) reply->body->spans[reply->body->count++] = (struct iovec){(void *)data, size};
}

/* cJSON prints whole numbers below 1e15 exactly. */
static void add_sizes(struct reply *reply, cJSON *entry, const char *key, const double *sizes, int count)
{
    cJSON *list = cJSON_AddArrayToObject(entry, key);
    for (int i = 0; i < count; i++) reply->complete &= list && cJSON_AddItemToArray(list, cJSON_CreateNumber(sizes[i]));
}

/* Describes the next tensor, whose spans the caller adds. */
static void add_entry(struct reply *reply, const char *name, enum dtype dtype, size_t rows, size_t width)
{
    size_t start = reply->data_size;
    reply->data_size += rows * width * dtype_size(dtype);
    cJSON *entry = cJSON_AddObjectToObject(reply->header, name);
    reply->complete &= cJSON_AddStringToObject(entry, "dtype", dtype_names[dtype]) != NULL;
    add_sizes(reply, entry, "shape", (double[]){(double)rows, (double)width}, width > 1 ? 2 : 1);
    add_sizes(reply, entry, "data_offsets", (double[]){(double)start, (double)reply->data_size}, 2);
}

static bool finish(struct reply *reply, struct error *err)
{
    struct iovec *first = &reply->body->spans[0];
    char *text = (char *)first->iov_base + SAFETENSORS_PREFIX;
    bool printed = reply->complete && cJSON_PrintPreallocated(reply->header, text, HEADER_ROOM - 32, false);
    cJSON_Delete(reply->header);
    if (!printed) return fail(err, ERROR_HOST_MEMORY, "the host has no room for the reply's header");

    uint64_t length = strlen(text);
    while (length % sizeof(double)) text[length++] = ' ';
    memcpy(first->iov_base, &length, sizeof length);
    first->iov_len = SAFETENSORS_PREFIX + length;
    return true;
}

static enum dtype real_dtype(const struct query_options *options)
{
    return options->single_precision ? DTYPE_F32 : DTYPE_F64;
}

static size_t piece_rows(const struct result_piece *piece)
{
    return (size_t)(piece->offsets[piece->probe_count] - piece->offsets[0]);
}

static void add_field(struct reply *reply, const struct query_options *options, const struct result_piece *pieces,
                      enum field field)
{
    size_t rows = 0;
    for (const struct result_piece *piece = pieces; piece; piece = piece->next) {
        add_span(reply, piece->columns[field], piece_rows(piece) * field_size(options, field));
        rows += piece_rows(piece);
    }
    add_entry(reply, field_names[field], field_is_integer(field) ? DTYPE_I64 : real_dtype(options), rows,
              field_width(field));
}

static void add_lists(struct reply *reply, const struct query *query, const struct result_piece *pieces)
{
    static const int64_t first_offset = 0;
    add_entry(reply, "offsets", DTYPE_I64, query->probes.count + 1, 1);
    add_span(reply, &first_offset, sizeof first_offset);
    for (const struct result_piece *piece = pieces; piece; piece = piece->next)
        add_span(reply, piece->offsets + 1, piece->probe_count * sizeof *piece->offsets);

    for (int integers = 1; integers >= 0; integers--)
        for (enum field field = 0; field < NUM_FIELDS; field++)
            if ((query->options.fields & FIELD_BIT(field)) && field_is_integer(field) == integers)
                add_field(reply, &query->options, pieces, field);
}

static void add_values(struct reply *reply, const struct query *query, const struct result_piece *pieces)
{
    const struct query_options *options = &query->options;
    enum dtype dtype = real_dtype(options);
    if (options->mode == MODE_COUNT) dtype = DTYPE_I64;
    if (options->mode == MODE_ANY) dtype = DTYPE_BOOL;
    add_entry(reply, mode_names[options->mode], dtype, query->probes.count, 1);
    for (const struct result_piece *piece = pieces; piece; piece = piece->next)
        add_span(reply, piece->values, piece->probe_count * value_size(options));
}

bool wire_results_binary(const struct reply_head *head, const struct query *query, const struct results *results,
                         struct arena *arena, struct wire_spans *body, struct error *err)
{
    size_t spans = 1;
    for (const struct result_piece *piece = results->pieces; piece; piece = piece->next) spans += 1 + NUM_FIELDS;
    struct reply reply = {.body = body};
    if (!begin(&reply, head->set, head->version, spans, arena, err)) return false;

    char timing[TIMING_TEXT_SIZE];
    *json_print_timing(timing, &results->timing) = '\0';
    add_number_text(&reply, "query_id", head->query_id);
    add_text(&reply, "method", method_names[results->method]);
    add_text(&reply, "timing_ms", timing);

    if (mode_has_lists(query->options.mode))
        add_lists(&reply, query, results->pieces);
    else
        add_values(&reply, query, results->pieces);
    return finish(&reply, err);
}

bool wire_spheres_binary(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                         struct wire_spans *body, struct error *err)
{
    /* Every integer in a reply is I64, the one type that all readers of the format have. */
    int64_t *layers = arena_alloc(arena, list->count * sizeof *layers, err);
    if (!layers) return false;
    for (size_t i = 0; i < list->count; i++) layers[i] = list->layers[i];

    const struct {
        const char *name;
        enum dtype dtype;
        size_t width;
        const void *data;
    } tensors[] = {{"spheres", DTYPE_F64, 4, list->spheres},
                   {"ids", DTYPE_I64, 1, list->ids},
                   {"layers", DTYPE_I64, 1, layers},
                   {"weights", DTYPE_F64, 1, list->weights}};
    struct reply reply = {.body = body};
    if (!begin(&reply, info->name, info->version, COUNT_OF(tensors), arena, err)) return false;
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        add_entry(&reply, tensors[i].name, tensors[i].dtype, list->count, tensors[i].width);
        add_span(&reply, tensors[i].data, list->count * tensors[i].width * dtype_size(tensors[i].dtype));
    }
    return finish(&reply, err);
}
