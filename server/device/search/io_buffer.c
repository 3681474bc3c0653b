/* Lays out and fills the io buffer. */
#include "device/search/io_buffer.h"

#include "base/tallies.h"
#include "device/search/boxes.h"
#include "device/search/paths.h"

#include <string.h>

#define MOST_INPUTS (NUM_PROBE_COLUMNS + 11)

/* Keeps the status, which all walkers write, off the cache lines of the shared rows, which they all read. */
#define SECTION_ALIGNMENT 128

struct inputs {
    struct input {
        const void *data; /* NULL: the device fills it. */
        size_t size;
        u64 *offset;
    } all[MOST_INPUTS];
    size_t count, size;
};

static u64 append_section(size_t *end, size_t size)
{
    size_t offset = *end;
    *end += roundup(size, SECTION_ALIGNMENT);
    return offset;
}

void lay_out_fields(struct search *search, size_t rows, size_t *end)
{
    for (enum field field = 0; field < NUM_FIELDS; field++) search->columns[field] = ABSENT;
    EACH_FIELD (field, search->options.fields)
        search->columns[field] = append_section(end, rows * shape_of(&search->options, field).size);
}

static void add_input(struct inputs *inputs, const void *data, size_t size, u64 *offset)
{
    *offset = ABSENT;
    if (!size) return;
    inputs->all[inputs->count++] = (struct input){data, size, offset};
    append_section(&inputs->size, size);
}

static void add_probes(struct inputs *inputs, const struct search_request *request, struct search *search)
{
    const struct probes *probes = &request->query->probes;
    unsigned made_columns = query_made_columns(request->query);
    for (enum probe_column column = 0; column < NUM_PROBE_COLUMNS; column++) {
        bool made = made_columns & BIT(column), each = made || probes->columns[column].rows;
        size_t size = probe_column_sizes[column];
        search->probes[column].stride = each ? (u32)size : 0;
        add_input(inputs, made ? NULL : probe_row(probes, column, request->first), size * (each ? request->count : 1),
                  &search->probes[column].offset);
    }
}

/* A transfer costs more than copying a little does, so small inputs travel together. */
static bool is_gathered(const struct inputs *inputs, const struct input *input)
{
    return input->data && (inputs->size <= STAGING_SIZE || input->size <= STAGING_SIZE / MOST_INPUTS / 2);
}

size_t expected_rows(const struct search_request *request, const struct search *search)
{
    return search->one_slot_each ? search->probe_count : request->expected_hits;
}

cl_mem io_buffer_open(struct stream *stream, const struct search_request *request, const struct results *results,
                      struct search_plan *plan, size_t *end)
{
    static const struct status fresh_status;
    struct search *search = &plan->search;
    const struct query_options *options = &search->options;
    u64 channels[MOST_CHANNEL_OFFSETS];
    size_t channel_count = list_channel_offsets(request, channels);

    bool means = options->sampling == SAMPLING_AREA;
    struct boxes boxes = means ? boxes_for(request) : (struct boxes){0};
    bool paths = mode_has_paths(options->mode);
    struct path_rules rules = paths ? path_rules_for(request) : (struct path_rules){0};

    struct inputs inputs = {0};
    add_probes(&inputs, request, search);
    add_input(&inputs, request->query->edges, options->has_edges ? (options->bins + 1) * sizeof(double) : 0,
              &search->edges);
    add_input(&inputs, &boxes, means ? sizeof boxes : 0, &search->boxes);
    add_input(&inputs, &rules, paths ? sizeof rules : 0, &search->path_rules);
    add_input(&inputs, NULL, query_has_tallies(request->query) ? request->count * sizeof(u32) : 0, &search->outcomes);
    add_input(&inputs, channels, channel_count * sizeof *channels, &search->channels);
    add_input(&inputs, results->carry, plan->continues_group ? fields_width(options) * sizeof(double) : 0,
              &search->carry);
    add_input(&inputs, NULL, options->mode == MODE_TRANSFER ? request->count * 2 * sizeof(double) : 0, &plan->slabs);
    add_input(&inputs, &fresh_status, sizeof fresh_status, &search->status);

    *end = 0;
    const struct input *last = inputs.all + inputs.count;
    for (const struct input *input = inputs.all; input < last; input++)
        if (!is_gathered(&inputs, input)) *input->offset = append_section(end, input->size);
    size_t first_gathered = *end;
    for (const struct input *input = inputs.all; input < last; input++)
        if (is_gathered(&inputs, input)) *input->offset = append_section(end, input->size);
    search->range_starts = search->probes[PROBE_MIN_DISTANCE];
    bool lists = mode_has_lists(options->mode);
    search->offsets =
        lists || request->expected_hits ? append_section(end, (request->count + 1) * sizeof(int64_t)) : ABSENT;
    if (!lists) lay_out_fields(search, request->count / search->group, end);
    if (lists && request->expected_hits) lay_out_fields(search, expected_rows(request, search), end);
    cl_mem io = stream_scratch(stream, *end);

    for (const struct input *input = inputs.all; input < last; input++) {
        if (is_gathered(&inputs, input))
            memcpy((char *)stream->staging + (*input->offset - first_gathered), input->data, input->size);
        else if (input->data)
            stream_write(stream, io, *input->offset, input->size, input->data);
    }
    stream_write(stream, io, first_gathered, inputs.size - first_gathered, stream->staging);
    return io;
}

struct status io_buffer_status(struct stream *stream, cl_mem io, const struct search *search)
{
    struct status status = {0};
    stream_read(stream, io, search->status, sizeof status, stream->staging);
    if (stream_wait(stream)) memcpy(&status, stream->staging, sizeof status);
    return status;
}
