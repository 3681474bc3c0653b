/* The table of keys, and the options by it: how each is read, what it goes with, and how the log prints it. */
#include "wire/query_keys.h"

#include "wire/channels.h"
#include "wire/number.h"
#include "wire/wire.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <string.h>

static const char *const inside_names[] = {"hit", "skip"}, *const dtype_choices[] = {"f64", "f32"};
static const char *const sampling_names[NUM_SAMPLINGS] = {"centre", "area"};
static const char *const per_names[NUM_PERS] = {"ray", "sphere", "pair"};
static const char *const profile_names[NUM_PROFILES] = {
    "uniform",        "top_hat",     "cubic_spline", "quartic_spline",
    "quintic_spline", "wendland_c2", "wendland_c4",  "wendland_c6",
};

static const struct quantity optical_depth = {DBL_TRUE_MIN, MAX_MAGNITUDE, false, "a number above 0, up to 1e100"};
static const struct row_type length_row = {.width = 1, .parts = {&any_length}};
static const struct row_type max_distance_row = {.width = 1, .parts = {&any_length}, .endless = true};
static const struct row_type max_gap_row = {.width = 1, .parts = {&any_real}, .endless = true};
static const struct row_type edge_row = {.width = 1, .parts = {&any_real}};
static const struct row_type span_row = {.width = 2, .parts = {&any_real, &any_real}, .part_names = "low,high"};

/* Equal bins may be no narrower than this share of their edges, nor than this number. */
#define FINEST_RELATIVE_BIN 0x1p-48
#define FINEST_BIN 1e-290

static const struct quantity any_chance = {0, 1, false, "a chance from 0 to 1"};
static const struct quantity any_bounces = {0, INT32_MAX, true, "a whole number from 0 to 2^31-1"};
#define DEFAULT_BOUNCES 10000

/* Of more edges, the log keeps only the number and the ends, so that its rows stay small. */
#define MOST_LOGGED_EDGES 32

#define GET BIT(IN_GET)
#define JSON BIT(IN_JSON)
#define TENSOR BIT(IN_TENSORS)
#define TEXT (GET | BIT(IN_URL) | JSON)
#define M(name) BIT(MODE_##name)
#define SUMMING_MODES (M(SUM) | M(TRANSFER) | M(SPECTRUM))
#define COLUMN(type, index) .row = &(type), .column = (index)
#define MEMBER(name) .offset = offsetof(struct query_options, name), .size = sizeof((struct query_options){0}.name)
#define WHOLE(name, range) FORM_WHOLE, .quantity = &(range), MEMBER(name)
#define CHANCE(name) FORM_NUMBER_OR_CHANNEL, .quantity = &any_chance, .values = &any_chance, MEMBER(name)
#define CHOICE(name, table) FORM_CHOICE, .choices = {table, FIRST_BITS(COUNT_OF(table))}, MEMBER(name)

const struct query_key query_keys[] = {
    [KEY_RAYS] = {"rays", FOR_RAYS, JSON, .form = FORM_PROBES},
    [KEY_POINTS] = {"points", FOR_POINTS, JSON | TENSOR, FORM_ROWS, COLUMN(point_row, PROBE_ORIGIN)},
    [KEY_GRID] = {"grid", FOR_BOTH, JSON, .form = FORM_PROBES},
    [KEY_SURFACES] = {"surfaces", FOR_BOTH, JSON, .form = FORM_PROBES},
    [KEY_ORIGINS] = {"origins", FOR_RAYS, TENSOR, FORM_ROWS, COLUMN(point_row, PROBE_ORIGIN)},
    [KEY_DIRECTIONS] = {"directions", FOR_RAYS, TENSOR, FORM_ROWS, COLUMN(direction_row, PROBE_VECTOR)},
    [KEY_ENDS] = {"ends", FOR_RAYS, TENSOR, FORM_ROWS, COLUMN(point_row, PROBE_VECTOR)},
    [KEY_ORIGIN] = {"origin", FOR_RAYS, GET, FORM_PROBES, COLUMN(point_row, PROBE_ORIGIN)},
    [KEY_DIRECTION] = {"direction", FOR_RAYS, GET, FORM_PROBES, COLUMN(direction_row, PROBE_VECTOR)},
    [KEY_END] = {"end", FOR_RAYS, GET, FORM_PROBES, COLUMN(point_row, PROBE_VECTOR)},
    [KEY_POINT] = {"point", FOR_POINTS, GET, FORM_PROBES, COLUMN(point_row, PROBE_ORIGIN)},
    [KEY_EXCLUDE] = {"exclude", FOR_BOTH, TEXT | TENSOR, FORM_ROWS, COLUMN(excluded_row, PROBE_EXCLUDE)},
    [KEY_RADIUS] = {"radius", FOR_BOTH, TEXT | TENSOR, FORM_REAL, COLUMN(length_row, PROBE_RADIUS)},
    [KEY_LAYERS] = {"layers", FOR_BOTH, TEXT, WHOLE(layers, any_mask)},
    [KEY_BINS] = {"bins", FOR_RAYS, TEXT, WHOLE(bins, any_limit), .modes = M(SUM) | M(SPECTRUM)},
    [KEY_EDGES] = {"edges", FOR_RAYS, TEXT | TENSOR, FORM_EDGES, M(SUM) | M(SPECTRUM), .row = &edge_row},
    [KEY_SPAN] = {"span", FOR_RAYS, TEXT, FORM_PAIR, M(SPECTRUM), .row = &span_row, MEMBER(span)},
    [KEY_ABSORPTIVITY] = {"absorptivity", FOR_RAYS, TEXT, CHANCE(absorptivity), .modes = M(PATHS)},
    [KEY_BOUNCES] = {"bounces", FOR_RAYS, TEXT, WHOLE(bounces, any_bounces), .modes = M(PATHS)},
    [KEY_FIRST] = {"first", FOR_RAYS, TEXT, WHOLE(first, any_unsigned), .modes = M(PATHS)},
    {"specular", FOR_RAYS, TEXT, CHANCE(specular), .modes = M(PATHS)},
    {"seed", FOR_RAYS, TEXT, WHOLE(seed, any_unsigned), .modes = M(PATHS)},
    {"per", FOR_RAYS, TEXT, CHOICE(per, per_names), .modes = M(PATHS)},
    {"mode", FOR_BOTH, TEXT, FORM_MODE, .choices = {mode_names, 0}, MEMBER(mode)},
    {"method", FOR_BOTH, TEXT, CHOICE(method, method_names)},
    {"limit", FOR_BOTH, TEXT, WHOLE(limit, any_limit), .modes = M(HITS) | M(NEAREST)},
    {"min_distance", FOR_RAYS, TEXT | TENSOR, FORM_REAL, ~(unsigned)M(PATHS), COLUMN(length_row, PROBE_MIN_DISTANCE)},
    {"max_distance", FOR_RAYS, TEXT | TENSOR, FORM_REAL, COLUMN(max_distance_row, PROBE_MAX_DISTANCE)},
    {"max_distance", FOR_POINTS, TEXT | TENSOR, FORM_REAL, M(NEAREST), COLUMN(max_gap_row, PROBE_MAX_DISTANCE)},
    {"inside", FOR_RAYS, TEXT, CHOICE(skip_inside, inside_names), .modes = ~(unsigned)M(PATHS)},
    {"fields", FOR_BOTH, TEXT, FORM_FIELDS, .modes = M(HITS) | M(NEAREST) | M(PATHS)},
    {"profile", FOR_BOTH, TEXT, CHOICE(profile, profile_names), .modes = SUMMING_MODES, .fields = BIT(FIELD_TERM)},
    {"channels", FOR_BOTH, TEXT, FORM_CHANNELS, MEMBER(channel_count), .modes = M(SUM) | M(SPECTRUM)},
    {"sampling", FOR_BOTH, TEXT, CHOICE(sampling, sampling_names), .modes = SUMMING_MODES},
    {"group", FOR_BOTH, TEXT, WHOLE(group, any_limit), .modes = M(COUNT) | M(ANY) | M(COVERED) | SUMMING_MODES},
    {"absorption", FOR_RAYS, TEXT, FORM_CHANNELS, M(TRANSFER), MEMBER(absorption), .values = &any_length,
     .may_repeat = true},
    {"emission", FOR_RAYS, TEXT, FORM_CHANNELS, M(TRANSFER), MEMBER(emission), .may_repeat = true},
    {"tau", FOR_RAYS, TEXT, FORM_NUMBER, M(TRANSFER), MEMBER(tau), .quantity = &optical_depth},
    {"velocity", FOR_RAYS, TEXT, FORM_CHANNELS, M(SPECTRUM), MEMBER(velocity), .may_repeat = true},
    {"width", FOR_RAYS, TEXT, FORM_NUMBER_OR_CHANNEL, M(SPECTRUM), MEMBER(width), .quantity = &any_length},
    {"hubble", FOR_RAYS, TEXT, FORM_NUMBER, M(SPECTRUM), MEMBER(hubble), .quantity = &any_real},
    {"wrap", FOR_RAYS, TEXT, FORM_BOOLEAN, M(SPECTRUM), MEMBER(wrap)},
    {"dtype", FOR_BOTH, TEXT, CHOICE(single_precision, dtype_choices)},
};

const size_t query_key_count = COUNT_OF(query_keys);
static_assert(COUNT_OF(query_keys) <= MOST_KEYS, "the masks of keys are full");

static struct names modes_of(enum query_kind kind, unsigned among)
{
    struct names modes = {mode_names, 0};
    for (enum query_mode mode = 0; mode < NUM_MODES; mode++)
        if (mode_types[mode].kinds & BIT(kind)) modes.mask |= among & BIT(mode);
    return modes;
}

static unsigned fields_of(enum query_kind kind, unsigned among)
{
    unsigned fields = 0;
    EACH_FIELD (field, among) fields |= field_types[field].kinds & BIT(kind) ? BIT(field) : 0;
    return fields;
}

static unsigned read_fields(struct reader *reader, enum query_kind kind)
{
    const char *names[NUM_FIELDS];
    for (enum field field = 0; field < NUM_FIELDS; field++) names[field] = field_types[field].name;
    struct names choices = {names, fields_of(kind, FIRST_BITS(FIELD_VALUE) | mode_types[MODE_PATHS].fields)};
    unsigned fields = 0;
    for (reader_enter_list(reader); reader_next_item(reader);) {
        int field = reader_choice(reader, choices);
        if (fields & BIT(field)) reader_fail(reader, "repeats %s", names[field]);
        fields |= BIT(field);
    }
    if (!fields) reader_fail(reader, "is empty, but must name some of %s", names_list(choices).text);
    return fields;
}

static bool names_channels(const struct query_key *key)
{
    return key->form == FORM_CHANNELS || key->form == FORM_NUMBER_OR_CHANNEL;
}

/* The member of `channels` is only the count, since its names come first. */
static struct channel_option channel_option_of(const struct query_options *options, const struct query_key *key)
{
    struct channel_option option = {0};
    memcpy(&option, (const char *)options + key->offset, key->size);
    return option;
}

static void store_channel_option(struct query_options *options, const struct query_key *key,
                                 struct channel_option option)
{
    memcpy((char *)options + key->offset, &option, key->size);
}

/* Makes the query's list anew, with the key's names in their place. */
static void list_channels(struct reader *reader, const struct query_key *key, const struct named_channel *names,
                          u32 count, struct arena *arena, struct query *query)
{
    struct query_options *options = &query->options;
    if (options->listed_channels + count > MOST_LISTED_CHANNELS)
        reader_fail(reader, "names too many; a query may name %d channels in all", MOST_LISTED_CHANNELS);
    struct named_channel *list = reader_alloc(reader, arena, (options->listed_channels + count) * sizeof *list);
    if (!list) return;
    options->listed_channels = 0;
    for (const struct query_key *other = query_keys; other < query_keys + query_key_count; other++) {
        if (!names_channels(other)) continue;
        struct channel_option option =
            other == key ? (struct channel_option){.count = count} : channel_option_of(options, other);
        if (!option.count) continue;
        memcpy(list + options->listed_channels, other == key ? names : query->channels + option.first,
               option.count * sizeof *list);
        option.first = options->listed_channels;
        options->listed_channels += option.count;
        store_channel_option(options, other, option);
    }
    query->channels = list;
}

static struct named_channel read_channel(struct reader *reader, const struct query_key *key)
{
    struct named_channel channel = {.option = key->name, .values = key->values};
    reader_channel(reader, channel.name);
    return channel;
}

static void read_channels(struct reader *reader, const struct query_key *key, struct arena *arena, struct query *query)
{
    enum { MOST = MAX_CHANNELS + 1 }; /* And the weights. */
    struct named_channel names[MOST + 1];
    u32 count = 0;
    for (reader_enter_list(reader); reader_next_item(reader); count++) {
        names[count] = read_channel(reader, key);
        for (size_t i = 0; i < count && !key->may_repeat && !reader->failed; i++)
            if (strcmp(names[i].name, names[count].name) == 0) reader_fail(reader, "repeats %s", names[i].name);
        if (count == MOST) reader_fail(reader, "is one too many; a set has at most %d and the weight", MAX_CHANNELS);
    }
    if (!count) reader_fail(reader, "is empty, but must name some of the set's channels, or " WEIGHT_CHANNEL);
    list_channels(reader, key, names, count, arena, query);
}

static void read_number_or_channel(struct reader *reader, const struct query_key *key, struct arena *arena,
                                   struct query *query)
{
    if (reader_at_number(reader)) {
        store_channel_option(&query->options, key,
                             (struct channel_option){.number = reader_number(reader, key->quantity)});
        return;
    }
    struct named_channel channel = read_channel(reader, key);
    list_channels(reader, key, &channel, 1, arena, query);
}

bool options_take_edges(struct query *query, struct column edges, struct error *err)
{
    const double *values = edges.data;
    if (edges.count < 2) return fail(err, ERROR_BAD_INPUT, "edges must have two or more numbers");
    for (size_t i = 1; i < edges.count; i++)
        if (values[i] <= values[i - 1])
            return fail(err, ERROR_BAD_INPUT, "edges must rise strictly, but edges[%zu] is %.17g after %.17g", i,
                        values[i], values[i - 1]);
    query->edges = values;
    query->options.has_edges = true;
    query->options.bins = edges.count - 1;
    return true;
}

static void read_edges(struct reader *reader, const struct query_key *key, struct arena *arena, struct query *query)
{
    struct column edges = reader_column(reader, key->row, arena);
    reader->failed = reader->failed || !options_take_edges(query, edges, reader->err);
    reader->err->has_index = false; /* An edge is no query. */
}

void option_read(struct reader *reader, const struct query_key *key, struct arena *arena, struct query *query)
{
    enum query_kind kind = query->options.kind;
    uint64_t value = 0;
    double number;
    /* clang-format off */
    switch (key->form) {
    case FORM_WHOLE:    value = reader_unsigned(reader, key->quantity); break;
    case FORM_CHOICE:   value = (uint64_t)reader_choice(reader, key->choices); break;
    case FORM_MODE:     value = (uint64_t)reader_choice(reader, modes_of(kind, ~0u)); break;
    case FORM_FIELDS:   query->options.fields = read_fields(reader, kind); break;
    case FORM_NUMBER:   number = reader_number(reader, key->quantity); memcpy(&value, &number, sizeof value); break;
    case FORM_BOOLEAN:  value = reader_boolean(reader); break;
    case FORM_PAIR:     reader_row(reader, key->row, (double *)((char *)&query->options + key->offset)); return;
    case FORM_CHANNELS: read_channels(reader, key, arena, query); return;
    case FORM_NUMBER_OR_CHANNEL: read_number_or_channel(reader, key, arena, query); return;
    case FORM_EDGES:    read_edges(reader, key, arena, query); break;
    default:            *query->probes.columns[key->column].shared.reals = reader_number(reader, key->row->parts[0]);
    }
    /* clang-format on */
    memcpy((char *)&query->options + key->offset, &value, key->size); /* The host is little-endian. */
}

static bool check_mode(const struct query_options *options, const struct query_key *key, struct error *err)
{
    if (!key->modes || (key->modes & BIT(options->mode)) || (key->fields & options->fields)) return true;
    return fail(err, ERROR_BAD_INPUT, "%s applies to mode %s, not to mode %s%s%s", key->name,
                names_list(modes_of(options->kind, key->modes)).text, mode_names[options->mode],
                key->fields && options->mode == MODE_HITS ? " without the field " : "",
                key->fields && options->mode == MODE_HITS ? field_types[__builtin_ctz(key->fields)].name : "");
}

static bool settle_transfer(struct query_options *options, struct error *err)
{
    u32 absorptions = options->absorption.count, emissions = options->emission.count;
    if (!absorptions)
        return fail(err, ERROR_BAD_INPUT,
                    "mode transfer needs absorption: some of the set's channels, or " WEIGHT_CHANNEL);
    if (emissions && absorptions > 1 && emissions != absorptions)
        return fail(
            err, ERROR_BAD_INPUT,
            "emission names %u and absorption %u channels; name one absorption for each emission, or one for all",
            emissions, absorptions);
    if (options->group && options->tau > 0)
        return fail(err, ERROR_BAD_INPUT, "group does not go with tau, since depths do not add up");
    options->fields |= (emissions ? BIT(FIELD_INTENSITY) : 0) | (options->tau > 0 ? BIT(FIELD_DEPTH) : 0);
    return true;
}

static bool settle_spectrum(struct query *query, uint64_t given, struct error *err)
{
    struct query_options *options = &query->options;
    double *span = options->span;
    if (options->velocity.count == 2 || options->velocity.count > 3)
        return fail(err, ERROR_BAD_INPUT,
                    "velocity names %u channels; name three for a vector, or one for the part along the ray",
                    options->velocity.count);
    if (options->has_edges) {
        span[0] = query->edges[0];
        span[1] = query->edges[options->bins];
        return !(given & BIT(KEY_SPAN)) || fail(err, ERROR_BAD_INPUT, "span goes with bins, not with edges");
    }
    if (!options->bins || !(given & BIT(KEY_SPAN)))
        return fail(err, ERROR_BAD_INPUT, "mode spectrum needs bins with span=low,high, or edges");
    if (span[0] >= span[1])
        return fail(err, ERROR_BAD_INPUT, "span must rise, but goes from %.17g to %.17g", span[0], span[1]);
    double finest = fmax(FINEST_RELATIVE_BIN * fmax(fabs(span[0]), fabs(span[1])), FINEST_BIN);
    /* Far too many bins are left to the limit on the reply, whose refusal says more. */
    return (span[1] - span[0]) / (double)MIN(options->bins, UINT32_MAX) >= finest ||
           fail(err, ERROR_BAD_INPUT,
                "span is too narrow for so many bins: double precision cannot tell their edges apart");
}

static bool settle_paths(struct query *query, uint64_t given, struct error *err)
{
    struct query_options *options = &query->options;
    const struct probes *probes = &query->probes;
    const struct probe_source *source = &probes->source;
    if (!(given & BIT(KEY_ABSORPTIVITY))) options->absorptivity.number = 1;
    if (!(given & BIT(KEY_BOUNCES))) options->bounces = DEFAULT_BOUNCES;
    if (probes->columns[PROBE_MIN_DISTANCE].rows)
        return fail(err, ERROR_BAD_INPUT, "min_distance does not apply to mode paths; move the ray's origin instead");
    if (given & BIT(KEY_FIRST) && source->kind != SOURCE_SENT)
        return fail(err, ERROR_BAD_INPUT,
                    "first applies to rays that were sent; a grid or surfaces has a first of its own");
    if (options->fields && options->per != PER_RAY)
        return fail(err, ERROR_BAD_INPUT, "fields applies to per=ray, not to per=%s", per_names[options->per]);
    if (options->per != PER_PAIR) return true;
    if (source->kind != SOURCE_SURFACES)
        return fail(err, ERROR_BAD_INPUT, "per=pair needs surfaces, whose spheres are the sources");
    return !(source->first % source->samples || probes->count % source->samples) ||
           fail(
               err, ERROR_BAD_INPUT,
               "per=pair needs whole spheres: surfaces.first and surfaces.count must be multiples of surfaces.samples");
}

bool options_settle(struct query *query, uint64_t given, struct error *err)
{
    struct query_options *options = &query->options;
    const struct mode_type *mode = &mode_types[options->mode];
    for (uint64_t rest = given; rest; rest &= rest - 1)
        if (!check_mode(options, &query_keys[__builtin_ctzll(rest)], err)) return false;
    EACH_FIELD (field, options->fields & ~(mode->fields | mode->more_fields))
        return fail(err, ERROR_BAD_INPUT, "fields has %s, which mode %s does not give", field_types[field].name,
                    mode_names[options->mode]);

    if (has_distance_bins(options) && options->has_edges && query->edges[0] < 0)
        return fail(err, ERROR_BAD_INPUT, "edges[0] must be %s, since the edges of a sum are distances",
                    any_length.wording);
    if (options->mode == MODE_SPECTRUM && !settle_spectrum(query, given, err)) return false;

    options->filter_layers = (given & BIT(KEY_LAYERS)) != 0;
    if (options->mode == MODE_NEAREST && !options->limit) options->limit = 1;
    if (options->mode == MODE_PATHS && !settle_paths(query, given, err)) return false;
    if (!options->fields && options->per == PER_RAY) options->fields = fields_of(options->kind, mode->fields);
    return options->mode != MODE_TRANSFER || settle_transfer(options, err);
}

static char *print_name(char *out, const char *name)
{
    return stpcpy(stpcpy(stpcpy(out, "\""), name), "\",");
}

static char *print_edge_summary(char *out, const struct query *query)
{
    out = number_print_unsigned(stpcpy(out, "{\"count\":"), query->options.bins + 1);
    out = number_print_double(stpcpy(out, ",\"first\":"), query->edges[0]);
    out = number_print_double(stpcpy(out, ",\"last\":"), query->edges[query->options.bins]);
    return stpcpy(out, "},");
}

static char *print_channels(char *out, const struct query_key *key, const struct query *query)
{
    struct channel_option option = channel_option_of(&query->options, key);
    if (!option.count) return stpcpy(number_print_double(out, option.number), ",");
    if (key->form == FORM_NUMBER_OR_CHANNEL) return print_name(out, query->channels[option.first].name);
    *out++ = '[';
    for (size_t i = 0; i < option.count; i++) out = print_name(out, query->channels[option.first + i].name);
    return stpcpy(out - 1, "],");
}

/* Follows each value with a comma. */
static char *print_option(char *out, const struct query_key *key, const struct query *query)
{
    const struct query_options *options = &query->options;
    if (names_channels(key)) return print_channels(out, key, query);
    union {
        uint64_t whole;
        double real, pair[2];
    } value = {0};
    memcpy(&value, (const char *)options + key->offset, key->size);
    if (key->choices.table) return print_name(out, key->choices.table[value.whole]);
    if (key->form == FORM_WHOLE) return stpcpy(number_print_unsigned(out, value.whole), ",");
    if (key->form == FORM_NUMBER) return stpcpy(number_print_double(out, value.real), ",");
    if (key->form == FORM_BOOLEAN) return stpcpy(out, value.whole ? "true," : "false,");
    if (key->form == FORM_REAL)
        return stpcpy(number_print_double(out, *query->probes.columns[key->column].shared.reals), ",");
    if (key->form == FORM_EDGES && options->bins >= MOST_LOGGED_EDGES) return print_edge_summary(out, query);

    *out++ = '[';
    EACH_FIELD (field, key->form == FORM_FIELDS ? options->fields : 0) out = print_name(out, field_types[field].name);
    for (size_t i = 0; key->form == FORM_PAIR && i < 2; i++) out = stpcpy(number_print_double(out, value.pair[i]), ",");
    for (size_t i = 0; key->form == FORM_EDGES && i <= options->bins; i++)
        out = stpcpy(number_print_double(out, query->edges[i]), ",");
    return stpcpy(out - 1, "],");
}

const char *wire_query_options(const struct query *query, struct arena *arena)
{
    const struct query_options *options = &query->options;
    size_t values = 1 + 2 * (size_t)__builtin_popcountll(query->logged) + (size_t)__builtin_popcount(options->fields) +
                    2 * (size_t)options->listed_channels +
                    (options->has_edges ? MOST_LOGGED_EDGES : COUNT_OF(options->span));
    struct error ignored;
    char *text = arena_alloc(arena, values * NUMBER_TEXT_SIZE, &ignored), *out = text;
    if (!text) return NULL;
    *out++ = '{';
    for (uint64_t rest = query->logged; rest; rest &= rest - 1) {
        const struct query_key *key = &query_keys[__builtin_ctzll(rest)];
        out = print_name(out, key->name);
        out[-1] = ':';
        out = print_option(out, key, query);
    }
    stpcpy(query->logged ? out - 1 : out, "}");
    return text;
}
