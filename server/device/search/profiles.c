/* Tabulates and uploads. */
#include "device/search/profiles.h"

#include <string.h>

static cl_mem upload(struct stream *stream, enum query_profile name, bool with_octants)
{
    size_t size = with_octants ? sizeof(struct profile) : offsetof(struct profile, octants);
    struct profile *profile = block_new(size, &stream->error);
    if (!profile) return NULL;
    profile_tabulate(name, with_octants, memset(profile, 0, size));
    cl_mem buffer = stream_keep(stream, size);
    stream_write(stream, buffer, 0, size, profile);
    bool uploaded = stream_wait(stream);
    block_free(profile);
    if (uploaded) return buffer;
    memory_give(&stream->device->memory, buffer, LONG_LIVED);
    return NULL;
}

cl_mem profile_for(struct stream *stream, const struct query_options *options)
{
    bool has_terms = mode_has_sums(options->mode) || options->fields & BIT(FIELD_TERM);
    if (!has_terms || profile_is_flat(options->profile) || stream_failed(stream)) return NULL;
    bool means = options->sampling == SAMPLING_AREA;
    _Atomic(cl_mem) *kept = &stream->device->profiles[options->profile][means];
    if (*kept) return *kept;
    cl_mem none = NULL, made = upload(stream, options->profile, means);
    if (!atomic_compare_exchange_strong(kept, &none, made)) memory_give(&stream->device->memory, made, LONG_LIVED);
    return *kept;
}
