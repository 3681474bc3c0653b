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
    size_t row; /* The next one to print: of the piece's columns, or of the sphere list. */

    const struct query_options *options;
    const struct result_piece *piece;
    size_t probe; /* Within the piece. */

    const struct sphere_list *list;
    enum sphere_column column;

    /* What has been printed but not yet read: the head, or a step that might not have fitted the reader's buffer. */
    const char *held, *held_end;
    char spare[LONGEST_STEP];
};

static char *print_real_at(char *out, const void *column, size_t index, bool narrow)
{
    if (narrow) return number_print_float(out, ((const float *)column)[index]);
    return number_print_double(out, ((const double *)column)[index]);
}

/* One number, or a list of `width` of them. */
static char *print_row(char *out, const void *column, size_t row, size_t width, bool integer, bool narrow)
{
    if (width > 1) *out++ = '[';
    for (size_t i = row * width; i < (row + 1) * width; i++) {
        if (i > row * width) *out++ = ',';
        out = integer ? number_print_integer(out, ((const int64_t *)column)[i]) : print_real_at(out, column, i, narrow);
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

/* Moves to the next probe that exists, or ends the reply. */
static char *seek_probe(struct wire_stream *stream, char *out, const char *separator)
{
    while (stream->piece && stream->probe == stream->piece->probe_count) {
        stream->piece = stream->piece->next;
        stream->probe = stream->row = 0;
    }
    stream->step = stream->piece ? print_result : NULL;
    return stpcpy(out, stream->piece ? separator : "]}");
}

static char *end_result(struct wire_stream *stream, char *out)
{
    stream->probe++;
    return seek_probe(stream, PUT(out, "}"), ",");
}

static bool list_has_more(const struct wire_stream *stream)
{
    return (int64_t)stream->row < stream->piece->offsets[stream->probe + 1] - stream->piece->offsets[0];
}

static char *print_hit(struct wire_stream *stream, char *out)
{
    char opener = '{';
    for (unsigned rest = stream->options->fields; rest; rest &= rest - 1, opener = ',') {
        enum field field = (enum field)__builtin_ctz(rest);
        *out++ = opener;
        out = print_row(print_key(out, field_names[field]), stream->piece->columns[field], stream->row,
                        field_width(field), field_is_integer(field), stream->options->single_precision);
    }
    stream->row++;
    return list_has_more(stream) ? PUT(out, "},") : end_result(stream, PUT(out, "}]"));
}

static char *print_result(struct wire_stream *stream, char *out)
{
    const struct result_piece *piece = stream->piece;
    enum query_mode mode = stream->options->mode;
    if (mode_has_lists(mode)) {
        int64_t count = piece->offsets[stream->probe + 1] - piece->offsets[stream->probe];
        out = number_print_integer(PUT(out, "{\"count\":"), count);
        out = print_key(PUT(out, ","), mode_names[mode]);
        stream->step = print_hit;
        return count ? PUT(out, "[") : end_result(stream, PUT(out, "[]"));
    }
    out = print_key(PUT(out, "{"), mode_names[mode]);
    if (mode == MODE_ANY)
        out = stpcpy(out, ((const uint8_t *)piece->values)[stream->probe] ? "true" : "false");
    else
        out = print_row(out, piece->values, stream->probe, 1, mode == MODE_COUNT, stream->options->single_precision);
    return end_result(stream, out);
}

static size_t results_bound(const struct query_options *options, const struct results *results)
{
    size_t per_hit = strlen("{},"), bound = 0;
    for (enum field field = 0; field < NUM_FIELDS; field++)
        if (options->fields & FIELD_BIT(field))
            per_hit += strlen(field_names[field]) + strlen("\"\":[]") + field_width(field) * LONGEST_NUMBER;
    for (const struct result_piece *piece = results->pieces; piece; piece = piece->next) {
        bound += piece->probe_count * LONGEST_FRAMING;
        if (mode_has_lists(options->mode))
            bound += (size_t)(piece->offsets[piece->probe_count] - piece->offsets[0]) * per_hit;
    }
    return bound;
}

struct wire_stream *wire_results_json(const struct reply_head *head, const struct query *query,
                                      const struct results *results, struct arena *arena, struct error *err)
{
    char *out;
    struct wire_stream *stream = stream_new(head->set, head->version, arena, &out, err);
    if (!stream) return NULL;
    stream->options = &query->options;
    stream->piece = results->pieces;

    out = number_print_integer(PUT(out, ",\"query_id\":"), (int64_t)head->query_id);
    out = stpcpy(PUT(out, ",\"method\":\""), method_names[results->method]);
    out = json_print_timing(PUT(out, "\",\"timing_ms\":"), &results->timing);
    stream->held_end = seek_probe(stream, PUT(out, ",\"results\":["), "");
    stream->bound = (size_t)(stream->held_end - stream->held) + results_bound(&query->options, results);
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
    if (stream->column == COLUMN_SPHERES) return print_row(out, list->spheres, row, 4, false, false);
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
