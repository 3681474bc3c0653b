/* Finds the table in a text. The danger is a silent misreading: a damaged first row taken for a title, or a header
 * with other names taken for one, so that its diameters are read as radii. A line that may be either is refused,
 * here or in doubts.c. */
#include "wire/text_table/layout.h"

#include <string.h>

#define MOST_LINES_ABOVE 10000
#define HEADER_REACH 50 /* How many lines below a doubtful one a header may still turn it into a title. */
#define NAMES_HINT "pick columns by their names, as in ?columns=x:Xc,y:Yc,z:Zc,r:Rvir or ?columns=diameter:size"

static bool count_cell(struct census *census, struct text_cell cell)
{
    struct cell_number number;
    if (cell_read_number(cell, &number)) {
        census->numbers++;
        return true;
    }
    if (!cell_length(cell)) return false;
    census->others++;
    census->words += cell_length(word_at(cell.text)) && !cell_is_among(cell, "na n/a null none missing error");
    return false;
}

struct census census_take(const struct table_columns *columns, const char *line, char separator)
{
    struct table_row row;
    bool fits = table_row_split(columns, line, separator, &row);
    struct census census = {.separator = separator, .filled = row.filled, .fits = fits, .good = fits};
    for (size_t i = 0; i < columns->pick_count; i++) census.good &= count_cell(&census, row.cells[columns->order[i]]);

    struct cell_walk walk = {.at = line, .separator = separator};
    struct text_cell cell;
    for (size_t index = 0; index < row.filled && cell_next(&walk, &cell); index++)
        if (index >= columns->most) count_cell(&census, cell);
    return census;
}

struct census census_best(const struct table_columns *columns, const char *line)
{
    struct census best = {0};
    for (const char *separator = SEPARATORS; *separator && !best.good; separator++) {
        struct census census = census_take(columns, line, *separator);
        bool better = census.numbers != best.numbers ? census.numbers > best.numbers : census.fits > best.fits;
        if (!best.separator || census.good || better) best = census;
    }
    return best;
}

/* Past a label that starts the line, such as "Columns: " or "Box size = ". The line itself if it has none. */
static const char *skip_label(const char *line)
{
    const char *mark = line + strcspn(line, ":=,;\r\n");
    return (*mark == ':' || *mark == '=') && mark[1] == ' ' ? mark + 2 : line;
}

/* "1,2,3" and "1,NA,NA,4" do; "Packed bed, run 3", "Step 100 time 0.5" and "Box: 8 8 8" do not. */
static bool resembles_row(const char *line, struct census census)
{
    if (census.fits && census.separator != BLANK_RUNS) return census.numbers >= 2;
    return census.numbers >= 3 && census.numbers > census.others && skip_label(line) == line;
}

/* Where names would start: past a comment's mark and its label, or past the marks that some programs use instead. */
static const char *names_start(const char *line)
{
    if (line_classify(line) == LINE_COMMENT) return skip_label(line + strspn(line, "\"# \t"));
    return line + strspn(line, "%/ ");
}

/* A line as a header, by the first separator that finds all the names, or else the one that finds most. */
struct heading_line {
    const char *line, *end;
    struct table_columns names;
    bool complete;
    bool name_for_each; /* By some separator it is `width` names, known or not. */
};

static void read_heading_line(const struct table_layout *layout, const char *line, size_t width,
                              struct heading_line *best)
{
    *best = (struct heading_line){.line = line};
    for (const char *separator = SEPARATORS; *separator && !best->complete; separator++) {
        struct cell_walk walk = {.at = names_start(line), .separator = *separator};
        struct table_columns names;
        table_columns_read(&walk, &layout->wishes, &names);
        best->name_for_each |= names.least == width && names.names == width;
        best->complete = !table_columns_missing(&names, &layout->wishes).text;
        if (best->end && !best->complete && names.pick_count <= best->names.pick_count) continue;
        best->names = names;
        best->end = walk.at;
    }
}

/* What the lines above the first good row have shown so far. */
struct header_search {
    const char *stray; /* The first line that must be a row, unless a header follows it. */
    size_t lines_since_stray;
    bool plain_header;    /* There is a header, and it is not a comment. */
    size_t content_lines; /* So far, the header too unless it is a comment. */
};

/* Returns where the header ends, or NULL if the line is not one. A comment does not replace a plain header. Beside
 * columns by position, a header is a title that may still name channels. */
static const char *try_header(struct table_layout *layout, struct header_search *search, const char *line)
{
    bool comment = line_classify(line) == LINE_COMMENT;
    if (comment && search->plain_header) return NULL;
    struct heading_line candidate;
    read_heading_line(layout, line, layout->columns.least, &candidate);
    if (layout->wishes.positions) {
        if (candidate.names.least == layout->columns.least)
            table_columns_add_channels(&layout->columns, &candidate.names);
        return NULL;
    }
    if (!candidate.complete) return NULL;
    layout->columns = candidate.names;
    layout->header = line;
    *search = (struct header_search){.plain_header = !comment, .content_lines = search->content_lines + !comment};
    layout->title_lines = search->content_lines - !comment;
    return comment ? line : candidate.end;
}

/* Below a header that is a comment, the number of rows may still stand alone. */
static bool is_count(const struct header_search *search, const char *line)
{
    line += strspn(line, " \t");
    line += strspn(line, "0123456789");
    return !search->plain_header && line + strspn(line, " \t") == line_end(line);
}

/* Returns whether the line is a good row, which ends the search. */
static bool try_row(struct table_layout *layout, struct header_search *search, const char *line)
{
    struct census census = census_best(&layout->columns, line);
    search->content_lines++;
    if (search->stray) {
        search->lines_since_stray++;
    } else if (census.good || (layout->header && !is_count(search, line)) || resembles_row(line, census)) {
        search->stray = line;
        layout->separator = census.separator;
    } else {
        layout->title_lines++;
    }
    return census.good;
}

/* Returns the line at which the search stopped. */
static const char *search_lines(struct table_layout *layout, struct header_search *search)
{
    const char *line = layout->text;
    for (size_t looked_at = 0; *line && looked_at < MOST_LINES_ABOVE; line = line_next(line)) {
        enum line_kind kind = line_classify(line);
        if (kind == LINE_EMPTY) continue;
        looked_at++;
        const char *header_end = try_header(layout, search, line);
        if (header_end)
            line = header_end;
        else if (kind == LINE_CONTENT && (try_row(layout, search, line) || search->lines_since_stray == HEADER_REACH))
            break;
    }
    return line;
}

/* Finds the line above the rows that is most like a header, though it lacks a name: "x,y,z,d", "# id x y z" or, with a
 * word for each column, "# px py pz dia". If the table is `doomed` as it is, two known names are enough. */
static void find_false_header(const struct table_layout *layout, size_t width, bool doomed, struct heading_line *best)
{
    *best = (struct heading_line){0};
    for (const char *line = layout->text; line < layout->first_row; line = line_next(line)) {
        if (line_classify(line) == LINE_EMPTY) continue;
        struct heading_line candidate;
        read_heading_line(layout, line, width, &candidate);
        const struct pick *picks = candidate.names.picks;
        bool axes = picks[ROLE_X].match && picks[ROLE_Y].match && picks[ROLE_Z].match;
        if ((axes || candidate.name_for_each || (doomed && candidate.names.pick_count >= 2)) &&
            candidate.names.pick_count >= best->names.pick_count)
            *best = candidate;
    }
}

/* Without a header, the columns go by position: if the request allows it, and no line says otherwise. */
static bool check_without_header(const struct table_layout *layout, bool has_rows, struct error *err)
{
    struct text_cell missing = table_columns_missing(&layout->columns, &layout->wishes);
    for (size_t role = 0; role <= ROLE_RADIUS; role++)
        if (layout->wishes.headings[role].text) missing = layout->wishes.headings[role];
    struct census first = {.filled = layout->columns.least};
    if (has_rows) first = census_take(&layout->columns, layout->first_row, layout->separator);
    struct heading_line header = {0};
    if (!layout->wishes.positions) find_false_header(layout, first.filled, missing.text || !first.fits, &header);
    if (header.line) {
        missing = table_columns_missing(&header.names, &layout->wishes);
        return fail(err, ERROR_BAD_INPUT,
                    "line %zu, %s, looks like a header but has no column %s; " NAMES_HINT
                    ", or give all rows one ?radius=. If it is a title, " POSITIONS_HINT,
                    line_number(layout->text, header.line), line_quote(header.line).text,
                    text_excerpt(missing.text, missing.end).text);
    }
    if (!missing.text) return true;
    return fail(err, ERROR_BAD_INPUT, "the table has no header with the column %s; add one, or " POSITIONS_HINT,
                text_excerpt(missing.text, missing.end).text);
}

static bool check_units(const struct table_layout *layout, bool radius_is_scaled, struct error *err)
{
    struct text_cell first = {0};
    for (size_t role = 0; role <= (radius_is_scaled ? ROLE_Z : ROLE_RADIUS); role++) {
        struct text_cell unit = layout->columns.picks[role].unit;
        if (!cell_length(first)) first = unit;
        if (cell_length(unit) && !cell_equals(unit, first))
            return fail(err, ERROR_BAD_INPUT, "line %zu: the lengths have different units, %s and %s; %s",
                        line_number(layout->text, layout->header), cell_quote(first).text, cell_quote(unit).text,
                        role == ROLE_RADIUS ? "convert the radii with ?radius_factor=" : "convert them to one");
    }
    return true;
}

static bool check_header(const struct table_layout *layout, const struct table_options *options, struct error *err)
{
    struct text_cell rival = table_columns_rival(&layout->columns);
    if (!rival.text) return check_units(layout, options->has_radius_factor, err);
    return fail(err, ERROR_BAD_INPUT,
                "line %zu: the column %s repeats an earlier one; choose by name, as in ?columns=r:radius, "
                "or " POSITIONS_HINT,
                line_number(layout->text, layout->header), cell_quote(rival).text);
}

bool table_layout_find(const char *text, const struct table_options *options, struct table_layout *layout,
                       struct error *err)
{
    *layout = (struct table_layout){.text = text};
    if (!table_wishes_read(options, &layout->wishes, err) ||
        !table_columns_by_position(&layout->wishes, &layout->columns, err))
        return false;
    if (!*text) return fail(err, ERROR_BAD_INPUT, "the body is empty; a table needs at least its header");
    struct header_search search = {0};
    const char *stop = search_lines(layout, &search);
    layout->first_row = search.stray ? search.stray : stop;

    if (!*line_end(text) && !search.stray && strpbrk(text, "0123456789"))
        return fail(err, ERROR_BAD_INPUT, "the table has no row of numbers" ONE_LINE_HINT);
    if (!(layout->header ? check_header(layout, options, err) : check_without_header(layout, search.stray, err)))
        return false;
    if (search.stray || (layout->header && !*stop)) return true;
    return fail(err, ERROR_BAD_INPUT,
                "lines 1 to %zu have no row of numbers outside comments; give the table a header with x, y, z and r, "
                "or " POSITIONS_HINT,
                line_number(text, stop - 1));
}
