/* Reads the safetensors layout: the header's length in 8 bytes, a JSON header, and little-endian arrays. */
#pragma once

#include "wire/cell.h"
#include "wire/channels.h"
#include "wire/wire.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "tensors are used and sent as they lie in memory");

#define SAFETENSORS_PREFIX sizeof(uint64_t)
#define SAFETENSORS_METADATA "__metadata__"

/* Whether the bytes start as such a body does. No JSON text does. */
bool safetensors_likely(const char *body, size_t size);

/* Reads and checks the tensors, each of which must have one of the names or, unless `channels` is NULL, be a channel.
 * `types` and `columns` are indexed as the table of names is; the columns of absent tensors are left alone. Unless
 * `cell` is NULL, it gets what the metadata state. */
bool safetensors_read_set(const struct wire_request *request, struct names names, const struct row_type *const *types,
                          struct arena *arena, struct column *columns, struct channel_columns *channels,
                          struct stated_cell *cell, struct error *err);

static inline bool safetensors_read(const struct wire_request *request, struct names names,
                                    const struct row_type *const *types, struct arena *arena, struct column *columns,
                                    struct error *err)
{
    return safetensors_read_set(request, names, types, arena, columns, NULL, NULL, err);
}
