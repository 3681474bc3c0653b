/* The one buffer that carries a search's probes and status to the device, and its status, offsets and values back. */
#pragma once

#include "base/query.h"
#include "device/stream.h"

/* Lays the buffer out in `search`, and queues the upload. What comes back is [search->status, *end). */
cl_mem io_buffer_open(struct stream *stream, const struct query_options *options, const struct probes *probes,
                      struct search *search, size_t *end);

/* Reserves `size` bytes at the end of a buffer that is being laid out, and returns their offset. */
static inline u64 append_section(size_t *end, size_t size)
{
    size_t offset = *end;
    *end += roundup(size, 32);
    return offset;
}
