/* Reads a query: its options, and its rays or points from the URL, JSON or tensors. */
#include "wire/ray_list.h"
#include "wire/request.h"
#include "wire/safetensors.h"

#include <math.h>

/* clang-format off */
enum key {
    KEY_RAYS, KEY_POINTS,                          /* Probes in JSON; points in tensors too. */
    KEY_ORIGINS, KEY_DIRECTIONS, KEY_ENDS,         /* In tensors. */
    KEY_ORIGIN, KEY_DIRECTION, KEY_END, KEY_POINT, /* In the URL. */
    KEY_MODE, KEY_LIMIT, KEY_METHOD, KEY_MIN_DISTANCE, KEY_MAX_DISTANCE, KEY_RADIUS,
    KEY_INSIDE, KEY_LAYERS, KEY_EXCLUDE, KEY_FIELDS, KEY_PROFILE, KEY_DTYPE,
    NUM_KEYS
};

static const char *const key_names[NUM_KEYS] = {
    "rays", "points",
    "origins", "directions", "ends",
    "origin", "direction", "end", "point",
    "mode", "limit", "method", "min_distance", "max_distance", "radius",
    "inside", "layers", "exclude", "fields", "profile", "dtype",
};

static const struct row_type *const key_types[NUM_KEYS] = {
    [KEY_POINTS] = &point_row,
    [KEY_ORIGINS] = &point_row, [KEY_DIRECTIONS] = &direction_row, [KEY_ENDS] = &point_row,
    [KEY_ORIGIN] = &point_row, [KEY_DIRECTION] = &direction_row, [KEY_END] = &point_row, [KEY_POINT] = &point_row,
    [KEY_MIN_DISTANCE] = &min_distance_row, [KEY_MAX_DISTANCE] = &max_distance_row, [KEY_EXCLUDE] = &excluded_row,
};
/* clang-format on */

#define OPTION_KEYS (FIRST_BITS(NUM_KEYS) & ~FIRST_BITS(KEY_MODE))
#define RANGE_KEYS (BIT(KEY_MIN_DISTANCE) | BIT(KEY_MAX_DISTANCE))
#define POINT_FIELDS (FIELD_BIT(FIELD_ID) | FIELD_BIT(FIELD_DISTANCE))

/* What each kind of query takes, as masks. */
static const struct kind {
    unsigned json_keys, url_keys, tensors, options, modes, fields, default_fields;
} kinds[NUM_KINDS] = {
    [KIND_RAYS] = {.json_keys = BIT(KEY_RAYS),
                   .url_keys = BIT(KEY_ORIGIN) | BIT(KEY_DIRECTION) | BIT(KEY_END),
                   .tensors = BIT(KEY_ORIGINS) | BIT(KEY_DIRECTIONS) | BIT(KEY_ENDS) | RANGE_KEYS | BIT(KEY_EXCLUDE),
                   .options = OPTION_KEYS,
                   .modes = FIRST_BITS(NUM_MODES),
                   .fields = FIRST_BITS(NUM_FIELDS),
                   .default_fields = POINT_FIELDS | FIELD_BIT(FIELD_EXIT)},
    [KIND_POINTS] = {.json_keys = BIT(KEY_POINTS),
                     .url_keys = BIT(KEY_POINT),
                     .tensors = BIT(KEY_POINTS) | BIT(KEY_EXCLUDE),
                     .options = OPTION_KEYS & ~(RANGE_KEYS | BIT(KEY_INSIDE)),
                     .modes = BIT(MODE_HITS) | BIT(MODE_COUNT) | BIT(MODE_ANY) | BIT(MODE_SUM),
                     .fields = POINT_FIELDS | FIELD_BIT(FIELD_SPHERE) | FIELD_BIT(FIELD_IMAGE),
                     .default_fields = POINT_FIELDS},
};

/* The options that belong to one mode. */
static const struct {
    enum key key;
    enum query_mode mode;
} mode_options[] = {{KEY_LIMIT, MODE_HITS}, {KEY_FIELDS, MODE_HITS}, {KEY_PROFILE, MODE_SUM}};

/* The names under which a source of columns gives its probes. */
struct probe_keys {
    enum key point, origin, direction, end;
};

static const struct probe_keys url_probe = {KEY_POINT, KEY_ORIGIN, KEY_DIRECTION, KEY_END};
static const struct probe_keys body_probes = {KEY_POINTS, KEY_ORIGINS, KEY_DIRECTIONS, KEY_ENDS};

static unsigned read_fields(struct reader *reader, unsigned known)
{
    struct names choices = {field_names, known};
    unsigned fields = 0;
    for (reader_enter_list(reader); reader_next_item(reader);) {
        int field = reader_choice(reader, choices);
        if (fields & FIELD_BIT(field)) reader_fail(reader, "repeats %s", field_names[field]);
        fields |= FIELD_BIT(field);
    }
    if (!fields) reader_fail(reader, "is empty, but must name some of %s", names_list(choices).text);
    return fields;
}

static void read_option(struct reader *reader, enum key key, struct query *query)
{
    static const char *const inside_names[] = {"hit", "skip"}, *const real_names[] = {"f64", "f32"};
    struct query_options *options = &query->options;
    const struct kind *kind = &kinds[options->kind];

    /* clang-format off */
    switch (key) {
    case KEY_MODE:         options->mode = reader_choice(reader, (struct names){mode_names, kind->modes}); break;
    case KEY_LIMIT:        options->limit = reader_unsigned(reader, &any_limit); break;
    case KEY_METHOD:       options->method = reader_choice(reader, ALL_NAMES(method_names)); break;
    case KEY_MIN_DISTANCE: query->probes.min_distance = reader_number(reader, &any_length); break;
    case KEY_MAX_DISTANCE: query->probes.max_distance = reader_number(reader, &any_length); break;
    case KEY_RADIUS:       options->radius = reader_number(reader, &any_length); break;
    case KEY_INSIDE:       options->skip_inside = reader_choice(reader, ALL_NAMES(inside_names)); break;
    case KEY_LAYERS:       options->layers = (uint32_t)reader_number(reader, &any_mask); break;
    case KEY_FIELDS:       options->fields = read_fields(reader, kind->fields); break;
    case KEY_PROFILE:      options->profile = reader_choice(reader, ALL_NAMES(profile_names)); break;
    case KEY_DTYPE:        options->single_precision = reader_choice(reader, ALL_NAMES(real_names)); break;
    default:               break;
    }
    /* clang-format on */
}

static bool settle_options(struct query_options *options, unsigned given, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(mode_options); i++)
        if ((given & BIT(mode_options[i].key)) && options->mode != mode_options[i].mode)
            return fail(err, ERROR_BAD_INPUT, "%s applies to mode %s, not to mode %s", key_names[mode_options[i].key],
                        mode_names[mode_options[i].mode], mode_names[options->mode]);
    options->filter_layers = given & BIT(KEY_LAYERS);
    if (options->mode == MODE_HITS && !options->fields) options->fields = kinds[options->kind].default_fields;
    if (options->mode == MODE_INTERVALS) options->fields = FIELD_BIT(FIELD_DISTANCE) | FIELD_BIT(FIELD_EXIT);
    return true;
}

static struct column read_single_row(struct reader *reader, const struct row_type *type, struct arena *arena)
{
    double *row = reader_alloc(reader, arena, row_size(type));
    if (row) reader_row(reader, type, row);
    return (struct column){row, 1};
}

static bool refuse_missing(enum key key, struct error *err)
{
    return fail(err, ERROR_BAD_INPUT, "%s is missing", key_names[key]);
}

static bool probes_from_columns(const struct column *columns, const struct probe_keys *keys, struct query *query,
                                struct error *err)
{
    struct probes *probes = &query->probes;
    enum key first = query->options.kind == KIND_RAYS ? keys->origin : keys->point;
    if (!columns[first].data) return refuse_missing(first, err);
    probes->origins = columns[first].data;
    probes->count = columns[first].count;
    if (query->options.kind == KIND_POINTS) return true;

    if (!columns[keys->direction].data == !columns[keys->end].data)
        return fail(err, ERROR_BAD_INPUT, "%s needs either %s or %s, and not both", key_names[first],
                    key_names[keys->direction], key_names[keys->end]);
    probes->all_segments = columns[keys->end].data;
    probes->vectors = columns[probes->all_segments ? keys->end : keys->direction].data;
    probes->min_distances = columns[KEY_MIN_DISTANCE].data;
    probes->max_distances = columns[KEY_MAX_DISTANCE].data;
    return true;
}

/* Reads the URL and a JSON body. Rays in JSON go straight to the query; other probes go to `columns`. */
static bool read_keys(const struct wire_request *request, struct arena *arena, struct query *query,
                      struct column *columns, struct error *err)
{
    const struct kind *kind = &kinds[query->options.kind];
    struct request_walk walk = {.request = request,
                                .names = key_names,
                                .in_url = kind->options | (request->body ? 0 : kind->url_keys),
                                .in_json = kind->options | kind->json_keys};
    struct ray_list rays = {0};
    for (int key; (key = request_next(&walk, err)) >= 0;) {
        if (key == KEY_RAYS)
            ray_list_read(&walk.reader, arena, &rays);
        else if (key == KEY_POINTS || key == KEY_EXCLUDE)
            columns[key] = reader_column(&walk.reader, key_types[key], arena);
        else if (kind->url_keys & BIT(key))
            columns[key] = read_single_row(&walk.reader, key_types[key], arena);
        else
            read_option(&walk.reader, key, query);
    }
    if (walk.reader.failed) return false;
    if (walk.given & BIT(KEY_RAYS)) ray_list_settle(&rays, &query->probes);
    return settle_options(&query->options, walk.given, err);
}

static bool read_tensors(const struct wire_request *request, enum query_kind kind, struct arena *arena,
                         struct column *columns, struct error *err)
{
    const void *excluded_in_url = columns[KEY_EXCLUDE].data;
    if (!safetensors_read(request, (struct names){key_names, kinds[kind].tensors}, key_types, arena, columns, err))
        return false;
    if (excluded_in_url && excluded_in_url != columns[KEY_EXCLUDE].data)
        return fail(err, ERROR_BAD_INPUT, "exclude is in both the URL and the body; give it once");
    return true;
}

bool wire_read_query(const struct wire_request *request, enum query_kind kind, struct arena *arena, struct query *query,
                     struct error *err)
{
    *query = (struct query){.options.kind = kind, .probes.max_distance = INFINITY};
    struct column columns[NUM_KEYS] = {0};
    bool binary = request->body && request->format == FORMAT_SAFETENSORS;
    if (!request_refuse_table(request, err) || !read_keys(request, arena, query, columns, err)) return false;
    if (binary && !read_tensors(request, kind, arena, columns, err)) return false;

    bool json_rays = request->body && !binary && kind == KIND_RAYS;
    if (json_rays && !query->probes.origins) return refuse_missing(KEY_RAYS, err);
    if (!json_rays && !probes_from_columns(columns, request->body ? &body_probes : &url_probe, query, err))
        return false;

    query->probes.excluded = columns[KEY_EXCLUDE].data;
    const char *batch = binary && kind == KIND_RAYS ? key_names[KEY_ORIGINS] : kind_names[kind];
    for (size_t key = 0; key < NUM_KEYS; key++)
        if (!request_check_length(columns[key], key_names[key], query->probes.count, batch, err)) return false;
    return true;
}
