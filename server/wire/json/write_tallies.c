/* The tallies of paths as a JSON reply, in which each array is a key. */
#include "base/tallies.h"
#include "wire/json/write.h"
#include "wire/number.h"

#define LONGEST_FRAMING 32 /* Of one array. */

struct tally_stream {
    struct wire_stream base;
    struct tally_array arrays[NUM_TALLIES];
    size_t array_count, array, row;
};

static char *print_array_key(struct wire_stream *base, char *out);

static char *print_array_row(struct wire_stream *base, char *out)
{
    struct tally_stream *stream = (struct tally_stream *)base;
    const struct tally_array *array = &stream->arrays[stream->array];
    if (stream->row == array->shape[0]) {
        base->step = ++stream->array < stream->array_count ? print_array_key : NULL;
        return stpcpy(out, base->step ? "]" : "]}");
    }
    const int64_t *row = array->values + stream->row * array->shape[1];
    if (stream->row++) *out++ = ',';
    if (array->rank == 1) return number_print_integer(out, *row);
    for (size_t i = 0; i < array->shape[1]; i++) out = number_print_integer(stpcpy(out, i ? "," : "["), row[i]);
    return PUT(out, "]");
}

static char *print_array_key(struct wire_stream *base, char *out)
{
    struct tally_stream *stream = (struct tally_stream *)base;
    stream->row = 0;
    base->step = print_array_row;
    return PUT(print_key(PUT(out, ","), stream->arrays[stream->array].name), "[");
}

struct wire_stream *json_tallies(const struct reply_head *head, const struct query *query,
                                 const struct results *results, struct arena *arena, struct error *err)
{
    struct tally_stream *stream = arena_alloc(arena, sizeof *stream, err);
    if (!stream) return NULL;
    stream->array_count = tallies_list(query, results, stream->arrays);
    stream->array = 0;
    stream->base.held_end = json_begin_results(&stream->base, head, results);
    stream->base.step = print_array_key;
    stream->base.bound = (size_t)(stream->base.held_end - stream->base.held) + stream->array_count * LONGEST_FRAMING +
                         results_size(query, results) / sizeof(int64_t) * LONGEST_NUMBER;
    return &stream->base;
}
