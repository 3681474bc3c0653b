/* Warns where a table that was read has a second plausible reading. */
#include "wire/table_doubts.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define WARNING_SIZE 512
#define FIRST_ROWS 100     /* Enough to tell whether a column counts them. */
#define SUM_TOLERANCE 1e-3 /* A total may have been rounded. */

struct doubts {
    const struct table_layout *layout;
    const struct table_findings *findings;
    struct table_notes *notes;
    char (*room)[WARNING_SIZE];
};

/* The sentence starts with the number of the line that holds `at`. */
__attribute__((format(printf, 3, 4))) static void warn(struct doubts *doubts, const char *at, const char *format, ...)
{
    if (doubts->notes->warning_count == MAX_WARNINGS) return;
    char *text = doubts->room[doubts->notes->warning_count];
    int used = snprintf(text, WARNING_SIZE, "line %zu", line_number(doubts->layout->text, at));
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, WARNING_SIZE - (size_t)used, format, arguments);
    va_end(arguments);
    doubts->notes->warnings[doubts->notes->warning_count++] = text;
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

static void doubt_titles(struct doubts *doubts)
{
    const struct table_layout *layout = doubts->layout;
    if (layout->doubtful_header)
        warn(doubts, layout->doubtful_header,
             ", %s, was skipped, but may be a header with other names; say what the columns are, as in "
             "?columns=x,y,z,diameter",
             line_quote(layout->doubtful_header).text);
    for (const char *line = layout->text; line < layout->first_row; line = line_next(line)) {
        if (line_classify(line) != LINE_CONTENT || !may_be_row(layout, line)) continue;
        warn(doubts, line, ", %s, was skipped as a title, but may be a row; mend it, or start it with \"# \"",
             line_quote(line).text);
        return;
    }
}

/* Such as "#ff8800,1,2,3,4" where the first column is a colour. */
static void doubt_comments(struct doubts *doubts)
{
    const struct table_layout *layout = doubts->layout;
    const char *top = layout->header ? line_next(layout->header) : layout->text;
    for (const char *mark = strchr(top, '#'); mark; mark = strchr(line_end(mark), '#')) {
        const char *line = mark;
        while (line > top && (line[-1] == ' ' || line[-1] == '\t')) line--;
        bool starts_line = line == top || line[-1] == '\n' || line[-1] == '\r';
        bool plainly_comment = doubts->findings->count && (mark[1] == ' ' || mark[1] == '\t');
        if (!starts_line || plainly_comment || line_classify(line) != LINE_COMMENT) continue;
        struct census census = census_best(&layout->columns, line);
        if (!census.good && (doubts->findings->count || !census.fits || census.numbers < 3)) continue;
        warn(doubts, line,
             ", %s, and any like it were skipped as comments, but may be rows; put a row's first field in double "
             "quotes, or a blank after a comment's #",
             line_quote(line).text);
        return;
    }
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

static void doubt_positions(struct doubts *doubts)
{
    const struct table_layout *layout = doubts->layout;
    const struct table_findings *findings = doubts->findings;
    if (!layout->header && findings->count > 1 && numbers_the_columns(layout->first_row, layout->separator))
        warn(doubts, layout->first_row,
             ", %s, was read as a sphere, but may be a header that numbers the columns; if so, pick them by it, as in "
             "?columns=x:0,y:1,z:2,r:3",
             line_quote(layout->first_row).text);
    else if (table_is_unnamed(layout) && layout->columns.most == 4 &&
             first_column_counts(findings->spheres, findings->count))
        warn(doubts, layout->first_row,
             " and those below were read as x y z r, but their first column may be an id; say which, with "
             "?columns=x,y,z,r or as in ?columns=id,x,y,z&radius=0.5");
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

static void doubt_last_rows(struct doubts *doubts)
{
    const struct table_findings *findings = doubts->findings;
    for (size_t row = findings->count - MIN(findings->count, LAST_ROWS); row < findings->count; row++) {
        const char *line = findings->last_rows[row % LAST_ROWS];
        if (!has_summary_label(doubts->layout, line) &&
            !(row == findings->count - 1 && ends_with_sums(findings->spheres, findings->count)))
            continue;
        warn(doubts, line, ", %s, was read as a sphere, but may sum up the others; if so, start it with \"# \"",
             line_quote(line).text);
        return;
    }
}

static void doubt_values(struct doubts *doubts)
{
    const struct table_layout *layout = doubts->layout;
    const struct table_columns *columns = &layout->columns;
    struct text_cell number = doubts->findings->doubtful_mark;
    if (number.text)
        warn(doubts, number.text,
             " has %s, whose mark was read as decimal, but may set off thousands; if it does, save the numbers without",
             cell_quote(number).text);
    for (size_t role = 0; role < FIRST_CHANNEL; role++) {
        struct text_cell cell = doubts->findings->ignored[role];
        if (cell.text)
            warn(doubts, cell.text, " has %s, which does not suit the column %s, so that column was ignored",
                 cell_quote(cell).text, cell_quote(columns->picks[role].heading).text);
    }
    if (layout->header && !layout->wishes.headings[ROLE_RADIUS].text && columns->green && columns->blue &&
        cell_is_among(columns->picks[ROLE_RADIUS].name, "r"))
        warn(doubts, layout->header,
             ": r was read as the radius, but beside g and b may be a colour; name the radius, as in ?columns=r:size, "
             "or give all rows one ?radius=");
}

enum subject { POSITIONS, RADII, NO_SUBJECT };

static enum subject subject_of(const struct table_layout *layout, struct text_cell word)
{
    if (cell_is_among(word, "x y z pos position coordinate centre center")) return POSITIONS;
    bool heads_radii = cell_equals(word, layout->columns.picks[ROLE_RADIUS].name);
    return heads_radii || cell_is_among(word, "r radius radii diameter") ? RADII : NO_SUBJECT;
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
 * "radii mm", but not "radius m", which may be two headings. */
static void find_stated_units(const struct table_layout *layout, struct text_cell stated[NO_SUBJECT])
{
    enum subject subject = NO_SUBJECT;
    bool announced = false, after_subject = false;
    for (const char *at = layout->text; at < layout->first_row;) {
        struct text_cell word = word_at(at);
        if (!cell_length(word)) {
            if (strchr(",;\t\r\n", *at)) subject = NO_SUBJECT;
            announced |= strchr("([_/:=", *at++) != NULL;
            continue;
        }
        enum subject named = subject_of(layout, word);
        if (named != NO_SUBJECT)
            subject = named;
        else if (subject != NO_SUBJECT && !stated[subject].text &&
                 (announced || (after_subject && cell_length(word) > 1)) && find_unit(word))
            stated[subject] = word;
        announced = cell_is_among(word, "in");
        after_subject = named != NO_SUBJECT && cell_length(word) > 1;
        at = word.end;
    }
}

static void doubt_units(struct doubts *doubts)
{
    struct text_cell stated[NO_SUBJECT] = {0};
    find_stated_units(doubts->layout, stated);
    if (stated[POSITIONS].text && stated[RADII].text && find_unit(stated[POSITIONS]) != find_unit(stated[RADII]))
        warn(doubts, stated[RADII].text,
             " gives the radii the unit %s, but the positions have %s; convert the radii with ?radius_factor=",
             cell_quote(stated[RADII]).text, cell_quote(stated[POSITIONS]).text);
}

bool table_doubts_note(const struct table_layout *layout, const struct table_options *options,
                       const struct table_findings *findings, struct arena *arena, struct table_notes *notes,
                       struct error *err)
{
    struct doubts doubts = {layout, findings, notes, arena_alloc(arena, (size_t)MAX_WARNINGS * WARNING_SIZE, err)};
    if (!doubts.room) return false;
    doubt_titles(&doubts);
    doubt_comments(&doubts);
    doubt_positions(&doubts);
    doubt_last_rows(&doubts);
    doubt_values(&doubts);
    if (!options->has_radius && !options->has_radius_factor) doubt_units(&doubts);
    return true;
}
