/* Lays out and fills the io buffer. */
#include "device/io_buffer.h"

#include <string.h>

cl_mem io_buffer_open(struct stream *stream, const struct query_options *options, const struct probes *probes,
                      struct search *search, size_t *end)
{
    static const struct status fresh_status;
    size_t count = probes->count;
    const struct {
        const void *data;
        size_t size;
        u64 *offset;
    } inputs[] = {
        {probes->origins, count * 3 * sizeof(double), &search->origins},
        {probes->vectors, count * 3 * sizeof(double), &search->vectors},
        {probes->segments, count, &search->segments},
        {probes->min_distances, count * sizeof(double), &search->min_distances},
        {probes->max_distances, count * sizeof(double), &search->max_distances},
        {probes->excluded, count * sizeof(int64_t), &search->excluded},
        {&fresh_status, sizeof fresh_status, &search->status},
    };
    *end = 0;
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        *inputs[i].offset = inputs[i].data ? append_section(end, inputs[i].size) : ABSENT;
    size_t upload_size = *end;
    search->offsets = append_section(end, (count + 1) * sizeof(int64_t));
    search->values = append_section(end, mode_has_lists(options->mode) ? 0 : count * value_size(options));
    cl_mem io = stream_scratch(stream, *end);

    /* A transfer costs more than copying a little does. */
    bool gather = upload_size <= STAGING_SIZE;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        if (!inputs[i].data) continue;
        if (gather)
            memcpy((char *)stream->staging + *inputs[i].offset, inputs[i].data, inputs[i].size);
        else
            stream_write(stream, io, *inputs[i].offset, inputs[i].size, inputs[i].data);
    }
    if (gather) stream_write(stream, io, 0, upload_size, stream->staging);
    return io;
}
