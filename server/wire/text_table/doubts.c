/* Refuses a table that was read, if it has a second plausible reading. */
#include "wire/text_table/refusals.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define FIRST_ROWS 100     /* Enough to tell whether a column counts them. */
#define SUM_TOLERANCE 1e-3 /* A total may have been rounded. */
#define SUMMARY_DOUBT "may sum up the others, or be a sphere; start it with \"# \" to skip it, or to keep it, "

static bool refuse_line(const struct table_layout *layout, const char *line, const char *doubt, struct error *err)
{
    return fail(err, ERROR_BAD_INPUT, "line %zu, %s, %s", line_number(layout->text, line), line_quote(line).text,
                doubt);
}

/* "NA,NA,NA,0.75" and "1.5 2.5" may; above a header, only a good row. */
static bool may_be_row(const struct table_layout *layout, const char *line)
{
    if (layout->header) return line < layout->header && census_best(&layout->columns, line).good;
    struct census census = census_take(&layout->columns, line, layout->separator);
    if (!census.words) return census.numbers + census.others + census.fits > 1;
    return census.fits && census.filled >= layout->columns.least &&
           census.numbers >= (layout->separator == BLANK_RUNS ? census.words : 1);
}

static bool check_titles(const struct table_layout *layout, struct error *err)
{
    for (const char *line = layout->text; line < layout->first_row; line = line_next(line))
        if (line_classify(line) == LINE_CONTENT && may_be_row(layout, line))
            return refuse_line(layout, line,
                               "may be a title, or a row that is damaged or out of place; start a title with \"# \", "
                               "or mend the row",
                               err);
    return true;
}

/* Such as "#ff8800,1,2,3,4" where the first column is a colour. */
static bool check_comments(const struct table_layout *layout, size_t row_count, struct error *err)
{
    const char *top = layout->header ? line_next(layout->header) : layout->text;
    for (const char *mark = strchr(top, '#'); mark; mark = strchr(line_end(mark), '#')) {
        const char *line = mark;
        while (line > top && (line[-1] == ' ' || line[-1] == '\t')) line--;
        bool starts_line = line == top || line[-1] == '\n' || line[-1] == '\r';
        bool plainly_comment = row_count && (mark[1] == ' ' || mark[1] == '\t');
        if (!starts_line || plainly_comment || line_classify(line) != LINE_COMMENT) continue;
        struct census census = census_best(&layout->columns, line);
        if (!census.good && (row_count || !census.fits || census.numbers < 3)) continue;
        return refuse_line(layout, line,
                           "may be a comment or a row; put a blank after a comment's #, or a row's first field in "
                           "double quotes",
                           err);
    }
    return true;
}

/* As pandas heads the columns of a bare array, after an empty field if it writes its index. */
static bool numbers_the_columns(const char *line, char separator)
{
    struct cell_walk walk = {.at = line, .separator = separator};
    size_t count = 0;
    for (struct text_cell cell; cell_next(&walk, &cell);) {
        if (!cell_length(cell)) continue;
        char wanted[CELL_NUMBER_SIZE];
        if (!cell_equals(cell, (struct text_cell){wanted, wanted + snprintf(wanted, sizeof wanted, "%zu", count++)}))
            return false;
    }
    return true;
}

/* Whether the first values are whole numbers that all differ, and either rise by one or stand beside fractions. The
 * spheres of a chain along x are no case for it. */
static bool first_column_counts(const double *spheres, size_t count)
{
    bool consecutive = true, fractions = false, chain = true;
    for (const double *row = spheres; row < spheres + 4 * MIN(count, FIRST_ROWS); row += 4) {
        if (row[0] < 0 || row[0] != floor(row[0])) return false;
        for (const double *above = spheres; above < row; above += 4)
            if (above[0] == row[0]) return false;
        consecutive &= row == spheres || row[0] == row[-4] + 1;
        fractions |= row[1] != floor(row[1]);
        chain &= row[1] == spheres[1] && row[2] == spheres[2];
    }
    return count >= 3 && !chain && (consecutive || fractions);
}

static bool check_positions(const struct table_layout *layout, const struct table_findings *findings, struct error *err)
{
    if (!layout->header && findings->count > 1 && numbers_the_columns(layout->first_row, layout->separator))
        return refuse_line(layout, layout->first_row,
                           "may be a header that numbers the columns, or a row; pick columns by the header, as in "
                           "?columns=x:0,y:1,z:2,r:3, or write the row's 0 as 0e0",
                           err);
    if (table_is_unnamed(layout) && layout->columns.most == 4 &&
        first_column_counts(findings->spheres, findings->count))
        return refuse_line(layout, layout->first_row,
                           "and those below may start with x or with an id; say which, with ?columns=x,y,z,r or as in "
                           "?columns=id,x,y,z&radius=0.5",
                           err);
    return true;
}

static bool has_summary_label(const struct table_layout *layout, const char *line)
{
    struct cell_walk walk = {.at = line, .separator = layout->separator};
    struct text_cell cell;
    for (size_t index = 0; index < layout->columns.most && cell_next(&walk, &cell); index++) {
        struct text_cell word = word_at(cell.text);
        if (!is_digit(*word.end) && *word.end != '_' &&
            cell_is_among(word, "total subtotal grand sum summe gesamt mean average avg mittelwert median min minimum "
                                "max maximum std stdev count"))
            return true;
    }
    return false;
}

static bool ends_with_sums(const double *spheres, size_t count)
{
    if (count < 3 || spheres[4 * count - 1] == 0) return false;
    for (size_t part = 4; part--;) {
        double sum = 0, size = 0;
        for (size_t i = 0; i < count - 1; i++) {
            sum += spheres[4 * i + part];
            size += fabs(spheres[4 * i + part]);
        }
        if (fabs(spheres[4 * (count - 1) + part] - sum) > SUM_TOLERANCE * size) return false;
    }
    return true;
}

static bool check_last_rows(const struct table_layout *layout, const struct table_findings *findings, struct error *err)
{
    const char *line = NULL;
    for (size_t row = findings->count - MIN(findings->count, LAST_ROWS); row < findings->count; row++) {
        line = findings->last_rows[row % LAST_ROWS];
        if (has_summary_label(layout, line)) return refuse_line(layout, line, SUMMARY_DOUBT "change its label", err);
    }
    return !line || !ends_with_sums(findings->spheres, findings->count) ||
           refuse_line(layout, line, SUMMARY_DOUBT "move it up", err);
}

static bool check_colour(const struct table_layout *layout, struct error *err)
{
    const struct table_columns *columns = &layout->columns;
    if (!layout->header || layout->wishes.headings[ROLE_RADIUS].text || !columns->green || !columns->blue ||
        !cell_is_among(columns->picks[ROLE_RADIUS].name, "r"))
        return true;
    return refuse_line(layout, layout->header,
                       "has an r that may be the radius or, beside g and b, a colour; name the radius, as in "
                       "?columns=r:r or ?columns=r:size, or give all rows one ?radius=",
                       err);
}

enum subject { POSITIONS, RADII, NUM_SUBJECTS };

/* As a mask, which is 0 for most words. */
static unsigned subject_of(const struct table_layout *layout, struct text_cell word)
{
    const struct pick *picks = layout->columns.picks;
    if (cell_equals(word, picks[ROLE_X].name) ||
        cell_is_among(word, "x y z xc px pos position coordinate centre center"))
        return BIT(POSITIONS);
    bool radii = cell_equals(word, picks[ROLE_RADIUS].name) || cell_is_among(word, "r rad rvir radius radii diameter");
    return radii ? BIT(RADII) : 0;
}

/* Each entry has the spellings of one unit. */
static const char *find_unit(struct text_cell word)
{
    static const char *const units[] = {
        "pm",
        "angstrom Å å",
        "nm nanometre nanometer",
        "um µm μm micron micrometre micrometer",
        "mm millimetre millimeter",
        "cm centimetre centimeter",
        "m metre meter",
        "km kilometre kilometer",
        "inch inche",
        "ft feet",
        "pixel voxel",
        "au",
        "pc",
        "kpc ckpc pkpc",
        "mpc cmpc pmpc",
        "gpc",
    };
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (cell_is_among(word, units[i])) return units[i];
    return NULL;
}

/* The first unit that the lines above the rows give each subject: "Radii in kpc", "position (Mpc/h)", "r_um" or
 * "radii mm", but not "radius m", which may be two headings, nor "radius 2 mm". One unit serves a list, as in
 * "x y z r (mm)" and "x, y, z and r in mm", unless it touches its name. */
static void find_stated_units(const struct table_layout *layout, struct text_cell stated[NUM_SUBJECTS])
{
    unsigned in_cell = 0, in_line = 0; /* The subjects that wait for a unit. */
    bool announced = false, after_in = false, after_subject = false;
    for (const char *at = layout->text; at < layout->first_row;) {
        struct text_cell word = word_at(at);
        if (!cell_length(word)) {
            if (strchr(",;\t\r\n", *at)) in_cell = 0;
            if (strchr("\r\n", *at)) in_line = 0;
            if (is_digit(*at)) announced = after_in = after_subject = false;
            announced |= strchr("([_/:=", *at++) != NULL;
            continue;
        }
        unsigned named = subject_of(layout, word);
        if (named) {
            in_cell = *word.end && strchr("([_", *word.end) ? named : in_cell | named;
            in_line |= named;
        } else if (in_cell && (announced || after_in || (after_subject && cell_length(word) > 1)) && find_unit(word)) {
            for (enum subject subject = 0; subject < NUM_SUBJECTS; subject++)
                if ((after_in ? in_line : in_cell) & BIT(subject) && !stated[subject].text) stated[subject] = word;
            in_cell = in_line = 0;
        }
        announced = false;
        after_in = cell_is_among(word, "in");
        after_subject = named && cell_length(word) > 1;
        at = word.end;
    }
}

static bool check_stated_units(const struct table_layout *layout, struct error *err)
{
    struct text_cell stated[NUM_SUBJECTS] = {0};
    find_stated_units(layout, stated);
    struct text_cell positions = stated[POSITIONS], radii = stated[RADII];
    if (!radii.text || (positions.text && find_unit(positions) == find_unit(radii))) return true;
    return fail(err, ERROR_BAD_INPUT,
                "line %zu gives the radii the unit %s, but the positions have %s; convert the radii with "
                "?radius_factor=, which is 1 if the units are the same",
                line_number(layout->text, radii.text), cell_quote(radii).text,
                positions.text ? cell_quote(positions).text : "none");
}

bool table_refuse_doubts(const struct table_layout *layout, const struct table_options *options,
                         const struct table_findings *findings, struct error *err)
{
    return check_titles(layout, err) && check_comments(layout, findings->count, err) &&
           check_positions(layout, findings, err) && check_last_rows(layout, findings, err) &&
           check_colour(layout, err) &&
           (options->has_radius || options->has_radius_factor || check_stated_units(layout, err));
}
