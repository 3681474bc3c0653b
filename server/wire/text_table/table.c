/* Reads spheres from a text table. */
#include "wire/text_table/table.h"

#include "wire/text_table/refusals.h"
#include "wire/values.h"

#include <stdlib.h>
#include <string.h>

#define NO_BREAK_SPACES "\u00a0\u202f"
#define PERIOD_MARK "##PERIODIC::" /* As YADE starts a periodic packing. */

/* Where a role's numbers go: row i's to element i * stride. */
struct destination {
    const struct quantity *quantity;
    enum element element;
    void *values;
    size_t stride;
};

struct decimal_mark {
    struct text_cell first; /* The first number with it. */
    bool proven;            /* It stands in some number where it cannot set off thousands. */
};

struct table_reading {
    struct table_layout layout;
    struct table_findings findings;
    struct destination destinations[MAX_ROLES];
    double radius_factor;
    size_t *lines;
    struct decimal_mark point, comma;
    bool unmarked; /* Some length has no decimal mark. */
};

static bool refuse_width(const struct table_reading *reading, const char *line, const struct table_row *row,
                         struct error *err)
{
    const struct table_layout *layout = &reading->layout;
    size_t number = line_number(layout->text, line), wanted = layout->columns.least;
    size_t count = row->count < wanted ? row->count : row->filled;
    const char *plural = count == 1 ? "" : "s";
    struct phrase quoted = line_quote(line);
    if (reading->findings.count || layout->wishes.positions)
        return fail(err, ERROR_BAD_INPUT, "line %zu, %s, has %zu field%s, but %s %zu", number, quoted.text, count,
                    plural, layout->wishes.positions ? "columns names" : "the rows above have", wanted);
    if (layout->header)
        return fail(err, ERROR_BAD_INPUT,
                    "line %zu, %s, has %zu field%s, but the header on line %zu has %zu; mend one, or " POSITIONS_HINT,
                    number, quoted.text, count, plural, line_number(layout->text, layout->header), wanted);
    return fail(err, ERROR_BAD_INPUT,
                "line %zu, %s, has %zu field%s, but a table without a header must be x y z %s; " POSITIONS_HINT "%s%s",
                number, quoted.text, count, plural, wanted == 4 ? "r" : "beside radius",
                count == 3 ? ", or give all rows one ?radius=" : "", *line_end(layout->text) ? "" : ONE_LINE_HINT);
}

/* As in "1,234" or "-12.500", but not "0,125", "1,5" or "1234,567". */
static bool may_set_off_thousands(struct text_cell cell, const char *mark)
{
    const char *digits = cell.text + strcspn(cell.text, "0123456789");
    return *digits != '0' && digits < mark && mark - digits <= 3 && cell.end - mark == strlen(",234") &&
           strspn(mark + 1, "0123456789") == 3;
}

/* Of two marks in one table, as in "1,234" and "0.5", one probably sets off thousands. */
static bool note_mark(struct table_reading *reading, size_t role, struct text_cell cell, bool comma, struct error *err)
{
    struct decimal_mark *mark = comma ? &reading->comma : &reading->point;
    if (mark->proven) return true;
    const char *at = memchr(cell.text, comma ? ',' : '.', cell_length(cell));
    reading->unmarked |= !at && role <= ROLE_RADIUS;
    if (!at) return true;
    mark->proven = !may_set_off_thousands(cell, at);
    if (!mark->first.text) mark->first = cell;
    struct text_cell other = (comma ? reading->point : reading->comma).first;
    if (!other.text) return true;
    return fail(err, ERROR_BAD_INPUT,
                "line %zu has %s, but line %zu has %s; write one decimal mark, and nothing between thousands",
                line_number(reading->layout.text, cell.text), cell_quote(cell).text,
                line_number(reading->layout.text, other.text), cell_quote(other).text);
}

/* A point is doubted only where a spreadsheet may have written it: between semicolons or tabs, beside whole numbers. */
static bool judge_marks(const struct table_reading *reading, struct error *err)
{
    char separator = reading->layout.separator;
    bool doubt_points = reading->point.first.text && reading->unmarked && (separator == ';' || separator == '\t');
    const struct decimal_mark *mark = doubt_points ? &reading->point : &reading->comma;
    if (!mark->first.text || mark->proven) return true;
    return fail(err, ERROR_BAD_INPUT,
                "line %zu has %s, whose mark may be decimal or set off thousands; add a 0 to that number if it is "
                "decimal, or else write nothing between thousands",
                line_number(reading->layout.text, mark->first.text), cell_quote(mark->first).text);
}

static const char *remedy_for_cell(const struct table_reading *reading, size_t role, struct text_cell cell)
{
    struct cell_number number;
    size_t digits_and_marks = strspn(cell.text, "0123456789+-.,' " NO_BREAK_SPACES);
    if (strcspn(cell.text, "0123456789") < cell_length(cell) && digits_and_marks >= cell_length(cell) &&
        !cell_read_number(cell, &number))
        return "; write one decimal mark, and nothing between thousands";
    if (role == ROLE_RADIUS && table_is_unnamed(&reading->layout))
        return "; if the columns are not x y z r, " POSITIONS_HINT;
    if (role == ROLE_ID && reading->layout.header)
        return "; if the line is not a row, start it with #, or number the rows with ?columns=id:_";
    if (role == ROLE_LAYERS && reading->layout.header) return "; to ignore the column, add ?columns=layers:_";
    if (role == ROLE_WEIGHT && reading->layout.header) return "; to ignore the column, add ?columns=weight:_";
    return reading->findings.count ? "" : "; if the line is not a row, start it with #";
}

static bool refuse_cell(const struct table_reading *reading, size_t role, struct text_cell cell, struct error *err)
{
    const struct table_layout *layout = &reading->layout;
    const struct pick *pick = &layout->columns.picks[role];
    return fail(err, ERROR_BAD_INPUT, "line %zu, field %zu (%s) must be %s, not %s%s",
                line_number(layout->text, cell.text), pick->index + 1,
                text_excerpt(pick->heading.text, pick->heading.end).text, reading->destinations[role].quantity->wording,
                cell_length(cell) ? cell_quote(cell).text : "empty", remedy_for_cell(reading, role, cell));
}

static bool read_cell(struct table_reading *reading, size_t role, struct text_cell cell, struct error *err)
{
    const struct destination *to = &reading->destinations[role];
    struct cell_number number;
    if (!cell_read_number(cell, &number)) return refuse_cell(reading, role, cell, err);
    if (role == ROLE_RADIUS) number.value *= reading->radius_factor;
    if (!quantity_admits_text(to->quantity, number.value, number.plain.text, number.plain.end))
        return refuse_cell(reading, role, cell, err);
    element_store(to->element, to->values, reading->findings.count * to->stride, number.value);
    return note_mark(reading, role, cell, number.decimal_comma, err);
}

/* Where every cell is a number, tabs and spaces may mix. */
static char separator_of_rows(const struct table_layout *layout)
{
    for (size_t index = 0; index < layout->columns.most; index++)
        if (!table_columns_read_index(&layout->columns, index)) return layout->separator;
    return layout->separator == '\t' ? BLANK_RUNS : layout->separator;
}

static bool read_rows(struct table_reading *reading, struct error *err)
{
    const struct table_layout *layout = &reading->layout;
    struct table_findings *findings = &reading->findings;
    char separator = separator_of_rows(layout);
    size_t number = line_number(layout->text, layout->first_row);
    for (const char *line = layout->first_row; *line; line = line_next(line), number++) {
        if (line_classify(line) != LINE_CONTENT) continue;
        struct table_row row;
        bool read = table_row_split(&layout->columns, line, separator, &row) || refuse_width(reading, line, &row, err);
        for (size_t i = 0; read && i < layout->columns.pick_count; i++)
            read = read_cell(reading, layout->columns.order[i], row.cells[layout->columns.order[i]], err);
        if (!read) return error_set_index(err, findings->count);
        if (reading->lines) {
            reading->lines[findings->count] = number;
            number += line_number(line, row.end) - 1;
        }
        findings->last_rows[findings->count++ % LAST_ROWS] = line;
        line = row.end;
    }
    return judge_marks(reading, err);
}

/* The column of the set that a role's numbers go to. Those of x are all four of a sphere. */
static struct set_column column_of_role(const struct table_layout *layout, size_t role)
{
    if (role >= FIRST_CHANNEL) return column_of_channel(layout->wishes.channels.names[role - FIRST_CHANNEL]);
    return column_named(standard_columns[role == ROLE_X ? SPHERES_COLUMN : IDS_COLUMN + role - ROLE_ID].name);
}

static bool has_own_column(const struct table_layout *layout, size_t role)
{
    return role == ROLE_X || (role > ROLE_RADIUS && layout->columns.picks[role].match);
}

static bool allocate_columns(struct table_reading *reading, size_t text_size, struct arena *arena, struct error *err)
{
    const struct table_layout *layout = &reading->layout;
    size_t shortest_row = layout->columns.least + 1; /* Its separators, a digit and a line end. */
    size_t capacity = 0, most = text_size / shortest_row + 1;
    for (const char *line = layout->first_row; *line && capacity < most; line = line_next(line)) capacity++;
    for (size_t role = 0; role < MAX_ROLES; role++) {
        if (!has_own_column(layout, role)) continue;
        const struct column_type *type = column_of_role(layout, role).type;
        const struct quantity *quantity = role == ROLE_ID ? &any_id : role == ROLE_LAYERS ? &any_mask : &any_real;
        void *values = arena_alloc(arena, capacity * column_size(type), err);
        if (!values) return false;
        reading->destinations[role] = (struct destination){quantity, type->element, values, type->width};
    }
    double *spheres = reading->destinations[ROLE_X].values;
    for (size_t role = ROLE_Y; role <= ROLE_RADIUS; role++)
        reading->destinations[role] = (struct destination){sphere_row.parts[role], ELEMENT_DOUBLE, spheres + role, 4};
    reading->findings.spheres = spheres;
    if (!layout->columns.picks[ROLE_ID].match) return true;
    reading->lines = arena_alloc(arena, capacity * sizeof(size_t), err);
    return reading->lines;
}

static bool list_columns(const struct table_reading *reading, struct arena *arena, struct sphere_list *list,
                         struct error *err)
{
    list->count = reading->findings.count;
    for (size_t role = 0; role < MAX_ROLES; role++) {
        if (!has_own_column(&reading->layout, role)) continue;
        if (!sphere_list_add(list, column_of_role(&reading->layout, role), reading->destinations[role].values, arena,
                             err))
            return false;
    }
    return true;
}

static void read_stated_period(const struct table_layout *layout, struct cell_edges *edges)
{
    const char *mark =
        memmem(layout->text, (size_t)(layout->first_row - layout->text), PERIOD_MARK, strlen(PERIOD_MARK));
    if (!mark) return;
    struct cell_walk walk = {.at = mark + strlen(PERIOD_MARK), .separator = BLANK_RUNS};
    double lengths[3];
    for (size_t axis = 0; axis < 3; axis++) {
        struct text_cell cell;
        struct cell_number number;
        if (!cell_next(&walk, &cell) || !cell_read_number(cell, &number) || !quantity_admits(&any_length, number.value))
            return;
        lengths[axis] = number.value;
    }
    *edges = cell_of_period(lengths);
}

static bool read_table(struct table_reading *reading, size_t size, const struct table_options *options,
                       struct arena *arena, struct set_write *write, struct error *err)
{
    const struct table_layout *layout = &reading->layout;
    reading->radius_factor = options->has_radius_factor ? options->radius_factor : 1;
    if (layout->columns.picks[ROLE_RADIUS].diameter) reading->radius_factor /= 2;
    if (!allocate_columns(reading, size, arena, err) || !read_rows(reading, err)) return false;
    double *radii = reading->destinations[ROLE_RADIUS].values;
    for (size_t i = 0; options->has_radius && i < reading->findings.count; i++) radii[4 * i] = options->radius;

    if (!options->has_cell) read_stated_period(layout, &write->cell);
    write->notes = (struct table_notes){.skipped_lines = layout->title_lines, .lines = reading->lines};
    return table_refuse_doubts(layout, options, &reading->findings, err) &&
           list_columns(reading, arena, &write->list, err);
}

bool table_read(const struct wire_request *request, const struct table_options *options, struct arena *arena,
                struct set_write *write, struct error *err)
{
    const char *end = request->body + request->body_size, *text = text_skip_mark(request->body, end);
    if (options->has_radius && options->has_radius_factor)
        return fail(err, ERROR_BAD_INPUT, "radius_factor scales a column of radii, so it does not go with radius");
    if (!table_refuse_other_data(text, end, err)) return false;
    struct table_reading reading = {0};
    const struct table_layout *layout = &reading.layout;
    if (table_layout_find(text, options, &reading.layout, err) &&
        read_table(&reading, request->body_size, options, arena, write, err))
        return table_refuse_other_format(layout, options, err);
    bool unlike_a_table = layout->first_row && table_is_unnamed(layout) && !reading.findings.count;
    if (err->code == ERROR_BAD_INPUT) table_advise_on_format(text, end, unlike_a_table, err);
    return false;
}
