/* Which columns of a text table mean what. */
#include "wire/text_table/columns.h"

#include "wire/channels.h"

#include <string.h>

#define LONGEST_UNIT 4 /* In words. */
#define ROLE_NAMES "x, y, z, r, radius, diameter, id, layers, weight"

static const struct usual_name {
    const char *text;
    size_t role;
    enum match match;
    bool diameter;
} usual_names[] = {
    {"x", ROLE_X, MATCH_EXACT, false},
    {"y", ROLE_Y, MATCH_EXACT, false},
    {"z", ROLE_Z, MATCH_EXACT, false},
    {"radius", ROLE_RADIUS, MATCH_EXACT, false}, /* Up to here in the order of the roles. */
    {"r", ROLE_RADIUS, MATCH_EXACT, false},
    {"diameter", ROLE_RADIUS, MATCH_EXACT, true},
    {"id", ROLE_ID, MATCH_EXACT, false},
    {"layers", ROLE_LAYERS, MATCH_EXACT, false},
    {"weight", ROLE_WEIGHT, MATCH_EXACT, false},
    {"radii", ROLE_RADIUS, MATCH_LOOSE, false},
    {"diam", ROLE_RADIUS, MATCH_LOOSE, true},
    {"diameters", ROLE_RADIUS, MATCH_LOOSE, true},
    {"ids", ROLE_ID, MATCH_LOOSE, false},
    {"weights", ROLE_WEIGHT, MATCH_LOOSE, false},
    {"xc", ROLE_X, MATCH_HALO, false}, /* As AHF names them. */
    {"yc", ROLE_Y, MATCH_HALO, false},
    {"zc", ROLE_Z, MATCH_HALO, false},
    {"rvir", ROLE_RADIUS, MATCH_HALO, false},
};

static struct text_cell cell_of(const char *text)
{
    return (struct text_cell){text, strchr(text, '\0')};
}

static bool spells(struct text_cell cell, const char *name)
{
    return cell_equals(cell, cell_of(name));
}

static const struct usual_name *find_usual_name(struct text_cell name)
{
    for (size_t i = 0; i < COUNT_OF(usual_names); i++)
        if (spells(name, usual_names[i].text)) return &usual_names[i];
    return NULL;
}

/* Cuts "key:heading" down to its key, and returns the heading. Without a colon, the two are the same. */
static struct text_cell cut_heading(struct text_cell *item)
{
    struct text_cell whole = *item;
    const char *colon = memchr(whole.text, ':', cell_length(whole));
    if (!colon) return whole;
    *item = cell_trim((struct text_cell){whole.text, colon});
    return cell_trim((struct text_cell){colon + 1, whole.end});
}

static bool wish_role(struct table_wishes *wishes, struct text_cell item, struct error *err)
{
    struct text_cell key = item, heading = cut_heading(&key);
    const struct usual_name *name = find_usual_name(key);
    if (!name || heading.text == key.text || !cell_length(heading))
        return fail(err, ERROR_BAD_INPUT,
                    "columns has %s, but with colons each item is a role and a header's name, as in r:Rvir; the roles "
                    "are " ROLE_NAMES,
                    cell_quote(item).text);
    if (wishes->headings[name->role].text || wishes->unwanted & BIT(name->role))
        return fail(err, ERROR_BAD_INPUT, "columns has %s, but the request already says where that comes from",
                    cell_quote(item).text);
    wishes->diameter |= name->diameter;
    if (name->role > ROLE_RADIUS && spells(heading, "_"))
        wishes->unwanted |= BIT(name->role);
    else
        wishes->headings[name->role] = heading;
    return true;
}

bool table_wishes_read(const struct table_options *options, struct table_wishes *wishes, struct error *err)
{
    bool by_name = options->columns && strchr(options->columns, ':');
    *wishes = (struct table_wishes){.unwanted = options->has_radius ? BIT(ROLE_RADIUS) : 0,
                                    .positions = by_name ? NULL : options->columns};
    struct text_cell item;
    for (struct cell_walk walk = {options->columns, ',', !by_name}; cell_next(&walk, &item);)
        if (!wish_role(wishes, item, err)) return false;
    for (struct cell_walk walk = {options->channels, ',', !options->channels}; cell_next(&walk, &item);) {
        struct text_cell heading = cut_heading(&item);
        if (!channel_names_add(&wishes->channels, item.text, item.end, err)) return false;
        wishes->headings[FIRST_CHANNEL + wishes->channels.count - 1] = heading;
    }
    return true;
}

static bool ends_in_bracket(struct text_cell cell)
{
    return cell.text < cell.end && (cell.end[-1] == ')' || cell.end[-1] == ']');
}

/* Between blanks, a unit in brackets stays with its name. */
static void join_unit(struct cell_walk *walk, struct text_cell *heading)
{
    if (walk->separator != BLANK_RUNS || (*walk->at != '(' && *walk->at != '[')) return;
    struct cell_walk ahead = *walk;
    struct text_cell word;
    for (size_t i = 0; i < LONGEST_UNIT && cell_next(&ahead, &word); i++) {
        if (!ends_in_bracket(word)) continue;
        heading->end = word.end;
        *walk = ahead;
        return;
    }
}

/* What is in brackets is the unit, unless it numbers the column, as in "Xc(6)". */
static struct pick parse_heading(struct text_cell heading, size_t index)
{
    struct pick pick = {.index = index, .heading = heading, .name = heading};
    while (pick.name.text < heading.end && (*pick.name.text == '#' || *pick.name.text == ' ')) pick.name.text++;
    if (!ends_in_bracket(heading)) return pick;
    const char *bracket = pick.name.text;
    while (bracket < heading.end && *bracket != '(' && *bracket != '[') bracket++;
    if (bracket == heading.end) return pick;
    pick.name = cell_trim((struct text_cell){pick.name.text, bracket});
    if (bracket + 1 + strspn(bracket + 1, "0123456789") < heading.end - 1)
        pick.unit = cell_trim((struct text_cell){bracket + 1, heading.end - 1});
    return pick;
}

static void offer(struct pick *holder, struct pick candidate, enum match match, bool diameter)
{
    if (match == holder->match && !holder->rival.text) holder->rival = candidate.heading;
    if (match <= holder->match) return;
    *holder = candidate;
    holder->match = match;
    holder->diameter = diameter;
}

static bool is_name(struct text_cell heading)
{
    struct cell_number number;
    return cell_length(heading) && !cell_starts_as_number(heading) && !cell_read_number(heading, &number);
}

static void add_column(struct table_columns *columns, const struct table_wishes *wishes, struct text_cell heading)
{
    struct pick pick = parse_heading(heading, columns->most++);
    if (cell_length(heading)) columns->least = columns->most;
    const struct usual_name *usual = NULL;
    if (is_name(heading)) {
        usual = find_usual_name(pick.name);
        columns->names++;
        columns->green |= cell_is_among(pick.name, "g green");
        columns->blue |= cell_is_among(pick.name, "b blue");
        columns->halo |= spells(pick.name, "xc");
    }

    size_t first_wish = MAX_ROLES;
    for (size_t role = 0; role < FIRST_CHANNEL + wishes->channels.count && cell_length(heading); role++) {
        struct text_cell wish = wishes->headings[role];
        if (!wish.text || !(cell_equals(heading, wish) || cell_equals(pick.name, wish))) continue;
        offer(&columns->picks[role], pick, cell_equals(heading, wish) ? MATCH_EXACT : MATCH_LOOSE,
              role == ROLE_RADIUS && wishes->diameter);
        first_wish = MIN(first_wish, role);
    }
    if (!usual && first_wish == MAX_ROLES && !columns->unknown.text && !spells(heading, "_"))
        columns->unknown = heading;
    if (!usual || first_wish < FIRST_CHANNEL || wishes->headings[usual->role].text ||
        wishes->unwanted & BIT(usual->role))
        return;
    enum match best = cell_equals(heading, pick.name) ? MATCH_EXACT : MATCH_LOOSE;
    offer(&columns->picks[usual->role], pick, MIN(usual->match, best), usual->diameter);
}

static void order_picks(struct table_columns *columns)
{
    columns->pick_count = 0;
    for (size_t role = 0; role < MAX_ROLES; role++) {
        if (!columns->picks[role].match) continue;
        size_t at = columns->pick_count++;
        for (; at && columns->picks[columns->order[at - 1]].index > columns->picks[role].index; at--)
            columns->order[at] = columns->order[at - 1];
        columns->order[at] = (uint8_t)role;
    }
}

void table_columns_read(struct cell_walk *walk, const struct table_wishes *wishes, struct table_columns *columns)
{
    *columns = (struct table_columns){0};
    for (struct text_cell heading; cell_next(walk, &heading);) {
        join_unit(walk, &heading);
        add_column(columns, wishes, heading);
    }
    /* Other halo finders than AHF give Rvir another unit than the centre. */
    struct pick *radius = &columns->picks[ROLE_RADIUS];
    if (radius->match == MATCH_HALO && !columns->halo) *radius = (struct pick){0};
    order_picks(columns);
}

bool table_columns_by_position(const struct table_wishes *wishes, struct table_columns *columns, struct error *err)
{
    if (!wishes->positions) {
        const char *names = wishes->unwanted & BIT(ROLE_RADIUS) ? "x,y,z" : "x,y,z,r";
        table_columns_read(&(struct cell_walk){.at = names, .separator = ','}, &(struct table_wishes){0}, columns);
        return true;
    }
    table_columns_read(&(struct cell_walk){.at = wishes->positions, .separator = ','}, wishes, columns);
    if (columns->unknown.text)
        return fail(err, ERROR_BAD_INPUT,
                    "columns has the unknown name %s; it takes " ROLE_NAMES
                    ", the names in channels, and _ to skip a column",
                    cell_quote(columns->unknown).text);
    if (table_columns_rival(columns).text)
        return fail(err, ERROR_BAD_INPUT, "columns has %s, which repeats an earlier column; skip one of them with _",
                    cell_quote(table_columns_rival(columns)).text);
    struct text_cell missing = table_columns_missing(columns, &(struct table_wishes){.unwanted = wishes->unwanted});
    return !missing.text || fail(err, ERROR_BAD_INPUT, "columns has no %s", missing.text);
}

void table_columns_add_channels(struct table_columns *columns, const struct table_columns *header)
{
    for (size_t role = FIRST_CHANNEL; role < MAX_ROLES; role++)
        if (!columns->picks[role].match) columns->picks[role] = header->picks[role];
    order_picks(columns);
}

struct text_cell table_columns_missing(const struct table_columns *columns, const struct table_wishes *wishes)
{
    for (size_t role = 0; role < MAX_ROLES; role++) {
        if (columns->picks[role].match) continue;
        if (wishes->headings[role].text) return wishes->headings[role];
        if (role <= ROLE_RADIUS && !(wishes->unwanted & BIT(role))) return cell_of(usual_names[role].text);
    }
    return (struct text_cell){0};
}

struct text_cell table_columns_rival(const struct table_columns *columns)
{
    for (size_t role = 0; role < MAX_ROLES; role++)
        if (columns->picks[role].rival.text) return columns->picks[role].rival;
    return (struct text_cell){0};
}

bool table_columns_read_index(const struct table_columns *columns, size_t index)
{
    for (size_t i = 0; i < columns->pick_count; i++)
        if (columns->picks[columns->order[i]].index == index) return true;
    return false;
}

bool table_row_split(const struct table_columns *columns, const char *line, char separator, struct table_row *row)
{
    struct cell_walk walk = {.at = line, .separator = separator};
    const uint8_t *role = columns->order, *last = role + columns->pick_count;
    row->count = row->filled = 0;
    for (struct text_cell cell; cell_next(&walk, &cell); row->count++) {
        if (separator == BLANK_RUNS && row->count == columns->most && *cell.text == '#') break; /* A comment. */
        while (role < last && columns->picks[*role].index == row->count) row->cells[*role++] = cell;
        if (cell.text < cell.end) row->filled = row->count + 1;
    }
    while (role < last) row->cells[*role++] = (struct text_cell){walk.at, walk.at};
    row->end = walk.at;
    return row->count >= columns->least && row->filled <= columns->most;
}
