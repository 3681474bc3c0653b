/* Finds and joins ranges of a body that is in pieces. */
#include "wire/pieces.h"

#include <string.h>

/* The piece with the byte at `offset`, which becomes its place in that piece. */
static const struct iovec *seek(const struct iovec *piece, size_t *offset)
{
    for (; *offset >= piece->iov_len; piece++) *offset -= piece->iov_len;
    return piece;
}

const char *pieces_copy(const struct iovec *pieces, size_t offset, size_t size, struct arena *arena, struct error *err)
{
    char *copy = arena_alloc(arena, size + 1, err);
    if (!copy) return NULL;
    for (size_t copied = 0, part; copied < size; copied += part, offset += part) {
        pieces = seek(pieces, &offset);
        part = MIN(size - copied, pieces->iov_len - offset);
        memcpy(copy + copied, (const char *)pieces->iov_base + offset, part);
    }
    copy[size] = '\0';
    return copy;
}

const char *pieces_view(const struct iovec *pieces, size_t offset, size_t size, struct arena *arena, struct error *err)
{
    if (size) {
        pieces = seek(pieces, &offset);
        if (size <= pieces->iov_len - offset) return (const char *)pieces->iov_base + offset;
    }
    return pieces_copy(pieces, offset, size, arena, err);
}
