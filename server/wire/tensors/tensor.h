/* Turns one tensor of a request into a checked column. */
#pragma once

#include "base/block.h"
#include "wire/text.h"
#include "wire/values.h"

enum dtype { DTYPE_F32, DTYPE_F64, DTYPE_I32, DTYPE_U32, DTYPE_I64, DTYPE_U64, DTYPE_BOOL, NUM_DTYPES };

extern const char *const dtype_names[NUM_DTYPES];

size_t dtype_size(enum dtype dtype);

/* Those that a request may use for such rows. */
struct names dtypes_for(const struct row_type *type);

struct tensor {
    const char *name;
    const struct row_type *type;
    enum dtype dtype;
    const char *bytes; /* Not always aligned. */
    size_t rows;
    bool borrowed; /* The bytes belong to the library's caller, and so are not pinned. */
};

/* The column: the tensor's own bytes if they have the right type and alignment, else a copy in the arena. A large
 * tensor is checked on several threads. */
const void *tensor_load(const struct tensor *tensor, struct arena *arena, struct error *err);
