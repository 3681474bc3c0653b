/* The frame of a safetensors reply: a header, and spans over the columns where they lie. */
#pragma once

#include "wire/tensors/tensor.h"
#include "wire/wire.h"

#include <cjson/cJSON.h>

/* The caller fills in `body` and zeroes the rest. */
struct tensor_reply {
    struct wire_spans *body;
    cJSON *header, *metadata;
    bool complete; /* False once cJSON has run out of memory. Its functions accept the NULLs that follow. */
    size_t header_room, data_size;
};

/* Unless it fails, tensors_finish must follow. */
bool tensors_begin(struct tensor_reply *reply, const char *set, uint64_t version, size_t most_tensors,
                   struct arena *arena, struct error *err);

/* These add to the metadata. */
void tensors_add_text(struct tensor_reply *reply, const char *key, const char *text);
void tensors_add_number(struct tensor_reply *reply, const char *key, uint64_t number);

/* Add the widest dtype first: the format allows no padding, so only that keeps each tensor aligned. */
void tensors_add(struct tensor_reply *reply, const char *name, enum dtype dtype, const size_t *shape, size_t rank,
                 const void *data);

bool tensors_finish(struct tensor_reply *reply, struct error *err);
