/* Reads spheres from a text table. */
#include "wire/table.h"

#include "wire/table_layout.h"
#include "wire/values.h"

#include <string.h>

#define SHORTEST_ROW "0,0,0,0\n"

/* Where each role's numbers go: to one part of one column of the sphere list. */
static const struct destination {
    const struct row_type *type;
    enum role column; /* The first role of that column. */
} destinations[NUM_ROLES] = {
    [ROLE_X] = {&sphere_row, ROLE_X},
    [ROLE_Y] = {&sphere_row, ROLE_X},
    [ROLE_Z] = {&sphere_row, ROLE_X},
    [ROLE_RADIUS] = {&sphere_row, ROLE_X},
    [ROLE_ID] = {&id_row, ROLE_ID},
    [ROLE_LAYERS] = {&mask_row, ROLE_LAYERS},
    [ROLE_WEIGHT] = {&weight_row, ROLE_WEIGHT},
};

struct table {
    const char *text;
    struct table_layout layout;
    void *columns[NUM_ROLES];
    size_t count;
    struct cell first_point, first_comma; /* The first number with each decimal mark. */
    bool comma_is_decimal;
};

static bool refuse_width(const struct table *table, const char *line, const struct table_row *row, struct error *err)
{
    const struct table_layout *layout = &table->layout;
    size_t number = line_number(table->text, line), wanted = layout->columns.least;
    size_t count = row->count < wanted ? row->count : row->filled;
    const char *plural = count == 1 ? "" : "s";
    struct phrase quoted = text_quote(line, line_end(line));
    if (table->count || layout->named_in_url)
        return fail(err, ERROR_BAD_INPUT, "line %zu, %s, has %zu field%s, but %s %zu", number, quoted.text, count,
                    plural, layout->named_in_url ? "columns names" : "the rows above have", wanted);
    if (layout->header)
        return fail(err, ERROR_BAD_INPUT,
                    "line %zu, %s, has %zu field%s, but the header on line %zu has %zu; mend one, or %s", number,
                    quoted.text, count, plural, line_number(table->text, layout->header), wanted, COLUMNS_HINT);
    return fail(err, ERROR_BAD_INPUT,
                "line %zu, %s, has %zu field%s, but a table without a header must be x y z r; %s%s", number,
                quoted.text, count, plural, COLUMNS_HINT, *line_end(table->text) ? "" : ONE_LINE_HINT);
}

/* As in "1,234" or "-12,500", but not "0,125", "1,5" or "1234,567". */
static bool may_set_off_thousands(struct cell cell)
{
    const char *digits = cell.text + strcspn(cell.text, "0123456789"), *comma = strchr(digits, ',');
    return *digits != '0' && comma - digits <= 3 && cell.end - comma == strlen(",234");
}

/* Where commas separate fields, one in a quoted number is taken as decimal only if some number proves it. */
static bool check_quoted_commas(const struct table *table, struct error *err)
{
    struct cell cell = table->first_comma;
    if (table->layout.separator != ',' || !cell.text || table->comma_is_decimal) return true;
    return fail(err, ERROR_BAD_INPUT,
                "line %zu has %s, whose comma may be decimal or set off thousands; write decimal points, and nothing "
                "between thousands",
                line_number(table->text, cell.text), text_quote(cell.text, cell.end).text);
}

/* Of two marks in one table, as in "1,234" and "0.5", one probably sets off thousands. */
static bool check_decimal_mark(struct table *table, struct cell cell, bool comma, struct error *err)
{
    if (comma && !table->comma_is_decimal) table->comma_is_decimal = !may_set_off_thousands(cell);
    struct cell *first = comma ? &table->first_comma : &table->first_point;
    struct cell other = comma ? table->first_point : table->first_comma;
    if (first->text || !(comma || memchr(cell.text, '.', (size_t)(cell.end - cell.text)))) return true;
    *first = cell;
    if (!other.text) return true;
    return fail(err, ERROR_BAD_INPUT,
                "line %zu has %s, but line %zu has %s; write one decimal mark, and nothing between thousands",
                line_number(table->text, cell.text), text_quote(cell.text, cell.end).text,
                line_number(table->text, other.text), text_quote(other.text, other.end).text);
}

static bool read_cell(struct table *table, const struct pick *pick, struct cell cell, struct error *err)
{
    const struct destination *destination = &destinations[pick->name->role];
    size_t part = pick->name->role - destination->column;
    const struct quantity *quantity = pick->name->diameter ? &any_length : destination->type->parts[part];
    struct cell_number number;
    if (!cell_read_number(cell, &number) ||
        !quantity_admits_text(quantity, number.value, number.plain.text, number.plain.end))
        return fail(err, ERROR_BAD_INPUT, "line %zu, field %zu (%s) must be %s, not %s%s",
                    line_number(table->text, cell.text), pick->index + 1, pick->name->text, quantity->wording,
                    cell.text < cell.end ? text_quote(cell.text, cell.end).text : "empty",
                    table->count ? "" : "; if the line is not a row, start it with #");
    element_store(destination->type->element, table->columns[destination->column],
                  table->count * destination->type->width + part,
                  pick->name->diameter ? number.value / 2 : number.value);
    return check_decimal_mark(table, cell, number.decimal_comma, err);
}

static bool read_rows(struct table *table, struct error *err)
{
    const struct table_columns *columns = &table->layout.columns;
    for (const char *line = table->layout.first_row; *line; line = line_next(line)) {
        if (line_classify(line) != LINE_CONTENT) continue;
        struct table_row row;
        if (!table_row_split(columns, line, table->layout.separator, &row)) return refuse_width(table, line, &row, err);
        for (size_t i = 0; i < columns->pick_count; i++)
            if (!read_cell(table, &columns->picks[i], row.cells[i], err)) return false;
        table->count++;
        line = row.end;
    }
    return check_quoted_commas(table, err);
}

static bool allocate_columns(struct table *table, size_t text_size, struct arena *arena, struct error *err)
{
    size_t capacity = 0, most = text_size / strlen(SHORTEST_ROW) + 1;
    for (const char *line = table->layout.first_row; *line && capacity < most; line = line_next(line)) capacity++;
    for (enum role role = 0; role < NUM_ROLES; role++) {
        if (destinations[role].column != role || !(table->layout.columns.roles & BIT(role))) continue;
        table->columns[role] = arena_alloc(arena, capacity * row_size(destinations[role].type), err);
        if (!table->columns[role]) return false;
    }
    return true;
}

bool table_read(const struct wire_request *request, const char *names, struct arena *arena, struct sphere_list *list,
                size_t *title_lines, struct error *err)
{
    const char *end = request->body + request->body_size;
    struct table table = {.text = text_skip_mark(request->body, end)};
    if (strlen(request->body) < request->body_size)
        return fail(err, ERROR_BAD_INPUT,
                    "the body is not UTF-8 text: line %zu has a zero byte, as UTF-16, workbooks and archives do; "
                    "save it as CSV in UTF-8",
                    line_number(table.text, strchr(table.text, '\0')));
    if (*table.text == '{' && wire_is_json(table.text, (size_t)(end - table.text)))
        return fail(err, ERROR_BAD_INPUT, "the body is JSON, not a table; send Content-Type: application/json");

    if (!table_layout_find(table.text, names, &table.layout, err) ||
        !allocate_columns(&table, request->body_size, arena, err) || !read_rows(&table, err))
        return false;
    *list = (struct sphere_list){.count = table.count,
                                 .spheres = table.columns[ROLE_X],
                                 .ids = table.columns[ROLE_ID],
                                 .layers = table.columns[ROLE_LAYERS],
                                 .weights = table.columns[ROLE_WEIGHT]};
    *title_lines = table.layout.title_lines;
    return true;
}
