/* Bytes that lie in several places. Ranges count through the pieces, one after another, and must lie within them. */
#pragma once

#include "base/block.h"

#include <sys/uio.h>

/* A copy in `arena`, followed by a NUL. */
const char *pieces_copy(const struct iovec *pieces, size_t offset, size_t size, struct arena *arena, struct error *err);

/* The bytes where they lie if one piece has them all, and else a copy. */
const char *pieces_view(const struct iovec *pieces, size_t offset, size_t size, struct arena *arena, struct error *err);
