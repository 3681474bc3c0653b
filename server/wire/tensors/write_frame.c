/* Prints the header of a safetensors reply. */
#include "wire/tensors/write.h"

#include "wire/number.h"
#include "wire/tensors/read.h"

#include <string.h>

#define METADATA_ROOM KIB
#define ENTRY_ROOM 160

void tensors_add_text(struct tensor_reply *reply, const char *key, const char *text)
{
    reply->complete &= cJSON_AddStringToObject(reply->metadata, key, text) != NULL;
}

void tensors_add_number(struct tensor_reply *reply, const char *key, uint64_t number)
{
    char text[NUMBER_TEXT_SIZE];
    *number_print_integer(text, (int64_t)number) = '\0';
    tensors_add_text(reply, key, text);
}

bool tensors_begin(struct tensor_reply *reply, const char *set, uint64_t version, size_t most_tensors,
                   struct arena *arena, struct error *err)
{
    reply->header_room = METADATA_ROOM + most_tensors * ENTRY_ROOM;
    struct iovec *spans = arena_alloc(arena, (1 + most_tensors) * sizeof *spans + reply->header_room, err);
    if (!spans) return false;
    spans[0].iov_base = spans + 1 + most_tensors;
    *reply->body = (struct wire_spans){spans, 1};

    reply->header = cJSON_CreateObject();
    reply->metadata = cJSON_AddObjectToObject(reply->header, SAFETENSORS_METADATA);
    reply->complete = true;
    tensors_add_text(reply, "set", set);
    tensors_add_number(reply, "version", version);
    return true;
}

/* cJSON prints whole numbers below 1e15 exactly. */
static void add_sizes(struct tensor_reply *reply, cJSON *entry, const char *key, const size_t *sizes, size_t count)
{
    cJSON *list = cJSON_AddArrayToObject(entry, key);
    for (size_t i = 0; i < count; i++)
        reply->complete &= list && cJSON_AddItemToArray(list, cJSON_CreateNumber((double)sizes[i]));
}

void tensors_add(struct tensor_reply *reply, const char *name, enum dtype dtype, const size_t *shape, size_t rank,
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

bool tensors_finish(struct tensor_reply *reply, struct error *err)
{
    struct iovec *first = &reply->body->spans[0];
    char *text = (char *)first->iov_base + SAFETENSORS_PREFIX;
    bool printed = reply->complete && cJSON_PrintPreallocated(reply->header, text, (int)reply->header_room - 32, false);
    cJSON_Delete(reply->header);
    if (!printed) return fail(err, ERROR_HOST_MEMORY, "the host has no room for the reply's header");

    uint64_t length = strlen(text);
    while (length % sizeof(double)) text[length++] = ' ';
    memcpy(first->iov_base, &length, sizeof length);
    first->iov_len = SAFETENSORS_PREFIX + length;
    return true;
}
