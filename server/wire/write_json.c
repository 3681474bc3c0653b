/* JSON replies, printed a short step at a time. Set names need no escaping, and the engine gives only finite reals. */
#include "wire/write_json.h"

#include "wire/number.h"
#include "wire/wire.h"

#include <math.h>
#include <string.h>

#define LONGEST_STEP 1024  /* A reply's head, or one hit with every field. */
#define LONGEST_NUMBER 25  /* "-2.2250738585072014e-308" and a comma. */
#define LONGEST_FRAMING 64 /* Of one result, around its hits. */

/* Appends a string literal. */
#define PUT(out, literal) ((char *)mempcpy(out, literal, sizeof(literal) - 1))

enum sphere_column { COLUMN_SPHERES, COLUMN_IDS, COLUMN_LAYERS, COLUMN_WEIGHTS, NUM_COLUMNS };

struct wire_stream {
    /* Prints the next step and returns its end. NULL after the last. */
    char *(*step)(struct wire_stream *stream, char *out);
    size_t bound;
    size_t row; /* The next one to print: of the results' columns, or of the sphere list. */

    const struct query_options *options;
    const struct results *results;
    struct row_shape shapes[NUM_FIELDS];
    size_t result, result_count;
    size_t number; /* Within a row of values, which can be too long for one step. */

    const struct sphere_list *list;
    enum sphere_column column;

    /* What has been printed but not yet read: the head, or a step that might not have fitted the reader's buffer. */
    const char *held, *held_end;
    char spare[LONGEST_STEP];
};

static char *print_number(char *out, const void *column, size_t index, enum number_type type)
{
    if (type == NUMBER_F64) return number_print_double(out, ((const double *)column)[index]);
    if (type == NUMBER_I64) return number_print_integer(out, ((const int64_t *)column)[index]);
    if (type == NUMBER_F32) return number_print_float(out, ((const float *)column)[index]);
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

static char *print_key(char *out, const char *key)
{
    *out++ = '"';
    out = stpcpy(out, key);
    return PUT(out, "\":");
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

/* Makes a stream that holds the members with which every reply starts. */
static struct wire_stream *stream_new(const char *set, uint64_t version, struct arena *arena, char **out,
                                      struct error *err)
{
    struct wire_stream *stream = arena_alloc(arena, sizeof *stream, err);
    if (!stream) return NULL;
    memset(stream, 0, offsetof(struct wire_stream, spare));
    stream->held = stream->spare;
    *out = stpcpy(PUT(stream->spare, "{\"set\":\""), set);
    *out = number_print_integer(PUT(*out, "\",\"version\":"), (int64_t)version);
    return stream;
}

static char *print_result(struct wire_stream *stream, char *out);

/* Moves to the next result, or ends the reply. */
static char *seek_result(struct wire_stream *stream, char *out, const char *separator)
{
    bool more = stream->result < stream->result_count;
    stream->step = more ? print_result : NULL;
    return stpcpy(out, more ? separator : "]}");
}

static char *end_result(struct wire_stream *stream, char *out)
{
    stream->result++;
    return seek_result(stream, PUT(out, "}"), ",");
}

/* The next row as an object, which is left open. */
static char *print_fields(struct wire_stream *stream, char *out)
{
    char opener = '{';
    EACH_FIELD (field, stream->options->fields) {
        const struct row_shape *shape = &stream->shapes[field];
        *out++ = opener;
        out = print_row(print_key(out, shape->name), stream->results->columns[field], stream->row, shape->width,
                        shape->number);
        opener = ',';
    }
    stream->row++;
    return out;
}

static char *print_item(struct wire_stream *stream, char *out)
{
    out = print_fields(stream, out);
    bool more = (int64_t)stream->row < stream->results->offsets[stream->result + 1];
    return more ? PUT(out, "},") : end_result(stream, PUT(out, "}]"));
}

/* One number of a value that is a list, or a list of lists. */
static char *print_value_part(struct wire_stream *stream, char *out)
{
    const struct row_shape *shape = &stream->shapes[FIELD_VALUE];
    size_t index = stream->result * shape->width + stream->number++;
    out = print_number(out, stream->results->columns[FIELD_VALUE], index, shape->number);
    if (stream->number < shape->width)
        return shape->rank == 2 && stream->number % shape->axes[1] == 0 ? PUT(out, "],[") : PUT(out, ",");
    stream->number = 0;
    return end_result(stream, mempcpy(out, "]]", shape->rank));
}

static char *print_result(struct wire_stream *stream, char *out)
{
    const char *list = mode_types[stream->options->mode].list;
    if (list) {
        int64_t count = stream->results->offsets[stream->result + 1] - (int64_t)stream->row;
        out = number_print_integer(PUT(out, "{\"count\":"), count);
        out = print_key(PUT(out, ","), list);
        stream->step = print_item;
        return count ? PUT(out, "[") : end_result(stream, PUT(out, "[]"));
    }
    const struct row_shape *value = &stream->shapes[FIELD_VALUE];
    if (!value->rank) return end_result(stream, print_fields(stream, out));
    stream->step = print_value_part;
    return mempcpy(print_key(PUT(out, "{"), value->name), "[[", value->rank);
}

struct wire_stream *wire_results_json(const struct reply_head *head, const struct query *query,
                                      const struct results *results, struct arena *arena, struct error *err)
{
    char *out;
    struct wire_stream *stream = stream_new(head->set, head->version, arena, &out, err);
    if (!stream) return NULL;
    stream->options = &query->options;
    stream->results = results;
    stream->result_count = query_result_count(query);
    size_t row_bound = strlen("{},");
    EACH_FIELD (field, query->options.fields) {
        const struct row_shape shape = stream->shapes[field] = shape_of(&query->options, field);
        row_bound += strlen(shape.name) + strlen("\"\":[]") + shape.width * (LONGEST_NUMBER + 2 * (shape.rank / 2));
    }

    out = number_print_integer(PUT(out, ",\"query_id\":"), (int64_t)head->query_id);
    out = stpcpy(PUT(out, ",\"method\":\""), method_names[results->method]);
    out = json_print_timing(PUT(out, "\",\"timing_ms\":"), &results->timing);
    stream->held_end = seek_result(stream, PUT(out, ",\"results\":["), "");
    stream->bound = (size_t)(stream->held_end - stream->held) + stream->result_count * LONGEST_FRAMING +
                    results_rows(query, results) * row_bound;
    return stream;
}

static char *print_sphere_column(struct wire_stream *stream, char *out)
{
    static const char *const sequels[NUM_COLUMNS] = {"],\"ids\":[", "],\"layers\":[", "],\"weights\":[", "]}"};
    const struct sphere_list *list = stream->list;
    if (stream->row == list->count) {
        out = stpcpy(out, sequels[stream->column++]);
        stream->row = 0;
        if (stream->column == NUM_COLUMNS) stream->step = NULL;
        return out;
    }
    size_t row = stream->row++;
    if (row) *out++ = ',';
    if (stream->column == COLUMN_SPHERES) return print_row(out, list->spheres, row, 4, NUMBER_F64);
    if (stream->column == COLUMN_WEIGHTS) return number_print_double(out, list->weights[row]);
    return number_print_integer(out, stream->column == COLUMN_IDS ? list->ids[row] : list->layers[row]);
}

struct wire_stream *wire_spheres_json(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                                      struct error *err)
{
    char *out;
    struct wire_stream *stream = stream_new(info->name, info->version, arena, &out, err);
    if (!stream) return NULL;
    stream->list = list;
    stream->step = print_sphere_column;
    stream->held_end = PUT(out, ",\"spheres\":[");
    stream->bound = LONGEST_STEP + list->count * (strlen("[]") + (size_t)7 * LONGEST_NUMBER);
    return stream;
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
