/* A set's spheres as a reply, in JSON and as tensors. */
#include "wire/json/write.h"
#include "wire/number.h"
#include "wire/tensors/write.h"

#define CELL_TEXT_SIZE (9 * LONGEST_NUMBER + sizeof "[[],[],[]]")

struct sphere_stream {
    struct wire_stream base;
    const struct sphere_list *list;
    size_t column, row; /* The next to print. */
};

static char *print_reals(char *out, const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) out = number_print_double(stpcpy(out, i ? "," : "["), values[i]);
    return PUT(out, "]");
}

static char *print_period(char *out, const struct cell_edges *cell)
{
    double period[3];
    return cell_repeats(cell) && cell_is_rectangular(cell, period) ? print_reals(out, period, 3) : PUT(out, "null");
}

static char *print_edges(char *out, const struct cell_edges *cell)
{
    if (!cell_repeats(cell)) return PUT(out, "null");
    for (size_t i = 0; i < 3; i++) out = print_reals(stpcpy(out, i ? "," : "["), cell->rows[i], 3);
    return PUT(out, "]");
}

static char *print_value(char *out, const struct set_column *column, size_t row)
{
    const struct column_type *type = column->type;
    if (type->element == ELEMENT_INT64) return number_print_integer(out, ((const int64_t *)column->values)[row]);
    if (type->element == ELEMENT_UINT32) return number_print_integer(out, ((const uint32_t *)column->values)[row]);
    const double *values = (const double *)column->values + row * type->width;
    return type->width > 1 ? print_reals(out, values, type->width) : number_print_double(out, *values);
}

static char *print_rows(struct wire_stream *base, char *out);

/* The channels follow the standard columns, in an object of their own. */
static char *open_column(struct wire_stream *base, char *out)
{
    struct sphere_stream *stream = (struct sphere_stream *)base;
    bool more = stream->column < stream->list->column_count;
    base->step = more ? print_rows : NULL;
    stream->row = 0;
    if (stream->column == NUM_STANDARD_COLUMNS)
        out = PUT(out, ",\"channels\":{");
    else if (more)
        out = PUT(out, ",");
    if (!more) return PUT(out, "}}");
    const struct set_column *column = &stream->list->columns[stream->column];
    out = print_key(out, column_channel(column) ? column_channel(column) : column->name);
    return PUT(out, "[");
}

static char *print_rows(struct wire_stream *base, char *out)
{
    struct sphere_stream *stream = (struct sphere_stream *)base;
    if (stream->row == stream->list->count) {
        stream->column++;
        return open_column(base, PUT(out, "]"));
    }
    if (stream->row) *out++ = ',';
    return print_value(out, &stream->list->columns[stream->column], stream->row++);
}

struct wire_stream *wire_spheres_json(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                                      struct error *err)
{
    struct sphere_stream *stream = arena_alloc(arena, sizeof *stream, err);
    if (!stream) return NULL;
    *stream = (struct sphere_stream){.base = {.step = open_column, .bound = LONGEST_STEP}, .list = list};
    char *out = wire_stream_begin(&stream->base, info->name, info->version);
    out = print_period(PUT(out, ",\"period\":"), &info->cell);
    stream->base.held_end = print_edges(PUT(out, ",\"cell\":"), &info->cell);
    for (size_t i = 0; i < list->column_count; i++)
        stream->base.bound += COLUMN_NAME_SIZE + strlen(",\"\":[]") +
                              list->count * (strlen("[]") + list->columns[i].type->width * LONGEST_NUMBER);
    return &stream->base;
}

/* Every integer in a reply is I64, the one type that all readers of the format have. */
static const void *widened(const struct set_column *column, size_t count, struct arena *arena, struct error *err)
{
    if (column->type->element != ELEMENT_UINT32) return column->values;
    int64_t *wide = arena_alloc(arena, count * sizeof *wide, err);
    for (size_t i = 0; wide && i < count; i++) wide[i] = ((const uint32_t *)column->values)[i];
    return wide;
}

bool wire_spheres_binary(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                         struct wire_spans *body, struct error *err)
{
    const void *values[MAX_COLUMNS];
    for (size_t i = 0; i < list->column_count; i++)
        if (!(values[i] = widened(&list->columns[i], list->count, arena, err))) return false;

    struct tensor_reply reply = {.body = body};
    if (!tensors_begin(&reply, info->name, info->version, list->column_count, arena, err)) return false;
    char text[CELL_TEXT_SIZE];
    *print_period(text, &info->cell) = '\0';
    tensors_add_text(&reply, "period", text);
    *print_edges(text, &info->cell) = '\0';
    tensors_add_text(&reply, "cell", text);
    for (size_t i = 0; i < list->column_count; i++) {
        const struct column_type *type = list->columns[i].type;
        tensors_add(&reply, list->columns[i].name, type->element == ELEMENT_DOUBLE ? DTYPE_F64 : DTYPE_I64,
                    (size_t[]){list->count, type->width}, type->width > 1 ? 2 : 1, values[i]);
    }
    return tensors_finish(&reply, err);
}
