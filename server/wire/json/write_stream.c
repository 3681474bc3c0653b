/* Hands out a JSON reply as its steps print it. */
#include "wire/json/write.h"

#include "wire/number.h"

char *wire_stream_begin(struct wire_stream *stream, const char *set, uint64_t version)
{
    stream->held = stream->spare;
    char *out = stpcpy(PUT(stream->spare, "{\"set\":\""), set);
    return number_print_integer(PUT(out, "\",\"version\":"), (int64_t)version);
}

size_t wire_stream_bound(const struct wire_stream *stream)
{
    return stream->bound;
}

size_t wire_stream_read(struct wire_stream *stream, char *buffer, size_t size)
{
    char *out = buffer, *end = buffer + size;
    for (;;) {
        size_t taken = (size_t)MIN(stream->held_end - stream->held, end - out);
        out = mempcpy(out, stream->held, taken);
        stream->held += taken;
        while (stream->step && end - out >= LONGEST_STEP) out = stream->step(stream, out);
        if (out == end || !stream->step) return (size_t)(out - buffer);
        stream->held = stream->spare;
        stream->held_end = stream->step(stream, stream->spare);
    }
}
