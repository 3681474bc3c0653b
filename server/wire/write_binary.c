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

/* cJSON prints whole numbers below 1e15 exactly. */
static void add_sizes(struct reply *reply, cJSON *entry, const char *key, const size_t *sizes, size_t count)
{
    cJSON *list = cJSON_AddArrayToObject(entry, key);
    for (size_t i = 0; i < count; i++)
        reply->complete &= list && cJSON_AddItemToArray(list, cJSON_CreateNumber((double)sizes[i]));
}

static void add_tensor(struct reply *reply, const char *name, enum dtype dtype, const size_t *shape, size_t rank,
                       const void *data)
{
    size_t size = dtype_size(dtype);
    for (size_t axis = 0; axis < rank; axis++) size *= shape[axis];
    cJSON *entry = cJSON_AddObjectToObject(reply->header, name);
    reply->complete &= cJSON_AddStringToObject(entry, "dtype", dtype_names[dtype]) != NULL;
    add_sizes(reply, entry, "shape", shape, rank);
    add_sizes(reply, entry, "data_offsets", (size_t[]){reply->data_size, reply->data_size + size}, 2);
    reply->data_size += size;
    if (size) reply->body->spans[reply->body->count++] = (struct iovec){(void *)data, size};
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

static void add_field(struct reply *reply, const struct row_shape *shape, size_t rows, const void *data)
{
    static const enum dtype dtypes[] = {
        [NUMBER_F64] = DTYPE_F64, [NUMBER_I64] = DTYPE_I64, [NUMBER_F32] = DTYPE_F32, [NUMBER_BOOL] = DTYPE_BOOL};
    add_tensor(reply, shape->tensor, dtypes[shape->number], (size_t[]){rows, shape->axes[0], shape->axes[1]},
               1 + shape->rank, data);
}

bool wire_results_binary(const struct reply_head *head, const struct query *query, const struct results *results,
                         struct arena *arena, struct wire_spans *body, struct error *err)
{
    bool lists = mode_has_lists(query->options.mode);
    int64_t *offsets = results->offsets;
    if (lists && !query->probes.count) {
        if (!(offsets = arena_alloc(arena, sizeof *offsets, err))) return false;
        *offsets = 0;
    }
    struct reply reply = {.body = body};
    if (!begin(&reply, head->set, head->version, 1 + NUM_FIELDS, arena, err)) return false;

    char timing[TIMING_TEXT_SIZE];
    *json_print_timing(timing, &results->timing) = '\0';
    add_number_text(&reply, "query_id", head->query_id);
    add_text(&reply, "method", method_names[results->method]);
    add_text(&reply, "timing_ms", timing);

    if (lists) add_tensor(&reply, "offsets", DTYPE_I64, (size_t[]){query->probes.count + 1}, 1, offsets);
    for (int integers = 1; integers >= 0; integers--) {
        EACH_FIELD (field, query->options.fields) {
            struct row_shape shape = shape_of(&query->options, field);
            if ((shape.number == NUMBER_I64) == integers)
                add_field(&reply, &shape, results_rows(query, results), results->columns[field]);
        }
    }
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
    for (size_t i = 0; i < COUNT_OF(tensors); i++)
        add_tensor(&reply, tensors[i].name, tensors[i].dtype, (size_t[]){list->count, tensors[i].width},
                   tensors[i].width > 1 ? 2 : 1, tensors[i].data);
    return finish(&reply, err);
}
