/* The results of a query as a JSON reply. */
#include "wire/json/write.h"

#include "base/tallies.h"
#include "wire/number.h"

#include <assert.h>
#include <math.h>

#define LONGEST_FRAMING 64 /* Of one result, around its hits. */
#define KEY_SIZE 24

struct result_stream {
    struct wire_stream base;
    size_t row; /* The next one to print. */
    const struct query_options *options;
    const struct results *results;
    struct member {
        char key[KEY_SIZE]; /* With its quotes and colon, and what goes before it. */
        const void *column;
        size_t key_length, width;
        size_t rank, last_axis;
        enum number_type number;
    } members[NUM_FIELDS];
    size_t member_count;
    size_t result, result_count;
    /* Without lists, a result that has arrays can be too long for one step, and is printed number by number. */
    bool has_arrays;
    size_t member, number;
};

static char *print_number(char *out, const void *column, size_t index, enum number_type type)
{
    if (type == NUMBER_F64) {
        double value = ((const double *)column)[index];
        return isinf(value) ? PUT(out, "null") : number_print_double(out, value);
    }
    if (type == NUMBER_I64) return number_print_integer(out, ((const int64_t *)column)[index]);
    if (type == NUMBER_F32) {
        float value = ((const float *)column)[index];
        return isinf(value) ? PUT(out, "null") : number_print_float(out, value);
    }
    return stpcpy(out, ((const uint8_t *)column)[index] ? "true" : "false");
}

/* One number, or a list of `width` of them. */
static char *print_row(char *out, const void *column, size_t row, size_t width, enum number_type type)
{
    if (width > 1) *out++ = '[';
    for (size_t i = row * width; i < (row + 1) * width; i++) {
        if (i > row * width) *out++ = ',';
        out = print_number(out, column, i, type);
    }
    if (width > 1) *out++ = ']';
    return out;
}

static char *print_milliseconds(char *out, double milliseconds)
{
    return number_print_double(out, round(milliseconds * 1e3) / 1e3);
}

char *json_print_timing(char *out, const struct query_timing *timing)
{
    out = print_milliseconds(PUT(out, "{\"queue\":"), timing->queue);
    out = print_milliseconds(PUT(out, ",\"upload\":"), timing->upload);
    out = print_milliseconds(PUT(out, ",\"compute\":"), timing->compute);
    out = print_milliseconds(PUT(out, ",\"download\":"), timing->download);
    out = print_milliseconds(PUT(out, ",\"total\":"), timing->total);
    return PUT(out, "}");
}

char *json_begin_results(struct wire_stream *stream, const struct reply_head *head, const struct results *results)
{
    char *out = wire_stream_begin(stream, head->set, head->version);
    out = number_print_integer(PUT(out, ",\"query_id\":"), (int64_t)head->query_id);
    out = stpcpy(PUT(out, ",\"method\":\""), method_names[results->method]);
    return json_print_timing(PUT(out, "\",\"timing_ms\":"), &results->timing);
}

static char *print_result(struct wire_stream *base, char *out);

/* Moves to the next result, or ends the reply. */
static char *seek_result(struct result_stream *stream, char *out, const char *separator)
{
    bool more = stream->result < stream->result_count;
    stream->base.step = more ? print_result : NULL;
    return stpcpy(out, more ? separator : "]}");
}

static char *end_result(struct result_stream *stream, char *out)
{
    stream->result++;
    return seek_result(stream, PUT(out, "}"), ",");
}

/* The next row as an object, which is left open. */
static char *print_fields(struct result_stream *stream, char *out)
{
    for (const struct member *member = stream->members; member < stream->members + stream->member_count; member++) {
        memcpy(out, member->key, KEY_SIZE);
        out = print_row(out + member->key_length, member->column, stream->row, member->width, member->number);
    }
    stream->row++;
    return out;
}

static char *print_item(struct wire_stream *base, char *out)
{
    struct result_stream *stream = (struct result_stream *)base;
    out = print_fields(stream, out);
    bool more = (int64_t)stream->row < stream->results->offsets[stream->result + 1];
    return more ? PUT(out, "},") : end_result(stream, PUT(out, "}]"));
}

/* One number of a member that is a number, a list, or a list of lists. */
static char *print_value_part(struct wire_stream *base, char *out)
{
    struct result_stream *stream = (struct result_stream *)base;
    const struct member *member = &stream->members[stream->member];
    if (!stream->number) out = mempcpy(mempcpy(out, member->key, member->key_length), "[[", member->rank);
    out = print_number(out, member->column, stream->result * member->width + stream->number++, member->number);
    if (stream->number < member->width)
        return member->rank == 2 && stream->number % member->last_axis == 0 ? PUT(out, "],[") : PUT(out, ",");
    out = mempcpy(out, "]]", member->rank);
    stream->number = 0;
    if (++stream->member < stream->member_count) return out;
    stream->member = 0;
    return end_result(stream, out);
}

static char *print_result(struct wire_stream *base, char *out)
{
    struct result_stream *stream = (struct result_stream *)base;
    const char *list = mode_types[stream->options->mode].list;
    if (list) {
        int64_t count = stream->results->offsets[stream->result + 1] - (int64_t)stream->row;
        out = number_print_integer(PUT(out, "{\"count\":"), count);
        out = print_key(PUT(out, ","), list);
        stream->base.step = print_item;
        return count ? PUT(out, "[") : end_result(stream, PUT(out, "[]"));
    }
    if (!stream->has_arrays) return end_result(stream, print_fields(stream, out));
    stream->base.step = print_value_part;
    return out;
}

static void add_member(struct result_stream *stream, const struct row_shape *shape, const void *column)
{
    assert(strlen(shape->name) + sizeof ",\"\":" <= KEY_SIZE);
    struct member *member = &stream->members[stream->member_count];
    *member = (struct member){{stream->member_count ? ',' : '{'},
                              column,
                              .width = shape->width,
                              .rank = shape->rank,
                              .last_axis = shape->axes[1],
                              .number = shape->number};
    member->key_length = print_key(member->key + 1, shape->name) - member->key;
    stream->member_count++;
}

struct wire_stream *wire_results_json(const struct reply_head *head, const struct query *query,
                                      const struct results *results, struct arena *arena, struct error *err)
{
    if (query_has_tallies(query)) return json_tallies(head, query, results, arena, err);
    struct result_stream *stream = arena_alloc(arena, sizeof *stream, err);
    if (!stream) return NULL;
    stream->options = &query->options;
    stream->results = results;
    stream->result_count = query_result_count(query);
    stream->row = stream->result = stream->number = stream->member = stream->member_count = 0;
    stream->has_arrays = false;
    size_t row_bound = strlen("{},");
    EACH_FIELD (field, query->options.fields) {
        const struct row_shape shape = shape_of(&query->options, field);
        stream->has_arrays |= shape.rank > 0;
        add_member(stream, &shape, results->columns[field]);
        row_bound += strlen(shape.name) + strlen("\"\":[]") + shape.width * (LONGEST_NUMBER + 2 * (shape.rank / 2));
    }

    char *out = json_begin_results(&stream->base, head, results);
    stream->base.held_end = seek_result(stream, PUT(out, ",\"results\":["), "");
    stream->base.bound = (size_t)(stream->base.held_end - stream->base.held) + stream->result_count * LONGEST_FRAMING +
                         results_rows(query, results) * row_bound;
    return &stream->base;
}
