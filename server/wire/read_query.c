/* Reads a query from the URL, JSON or tensors, and puts its probes together. */
#include "wire/json/ray_list.h"
#include "wire/json/token.h"
#include "wire/probe_source.h"
#include "wire/query_keys.h"
#include "wire/request.h"
#include "wire/tensors/read.h"

#include <string.h>

#define SOURCE_KEYS (BIT(KEY_RAYS) | BIT(KEY_POINTS) | BIT(KEY_GRID) | BIT(KEY_SURFACES))
#define CUTTING_KEYS (BIT(KEY_BINS) | BIT(KEY_EDGES))
#define END_KEYS (BIT(KEY_END) | BIT(KEY_ENDS))
#define VECTOR_KEYS (BIT(KEY_DIRECTION) | BIT(KEY_DIRECTIONS) | END_KEYS)

struct reading {
    const struct wire_request *request;
    struct arena *arena;
    struct query *query;
    const char *names[MOST_KEYS];
    const struct row_type *types[MOST_KEYS];
    uint64_t allowed[NUM_PLACES], given;
    struct column columns[MOST_KEYS]; /* Of the keys that came as rows. */
};

static void list_keys(struct reading *reading)
{
    for (size_t key = 0; key < query_key_count; key++) {
        reading->names[key] = query_keys[key].name;
        reading->types[key] = query_keys[key].row;
        if (!(query_keys[key].kinds & BIT(reading->query->options.kind))) continue;
        for (enum key_place place = 0; place < NUM_PLACES; place++)
            reading->allowed[place] |= query_keys[key].places & BIT(place) ? BIT(key) : 0;
    }
}

/* Refuses a key beside one of the others that do the same job. */
static bool has_no_rival(const struct reading *reading, size_t key, struct error *err)
{
    uint64_t alike = BIT(key) & SOURCE_KEYS ? SOURCE_KEYS : BIT(key) & CUTTING_KEYS ? CUTTING_KEYS : 0;
    uint64_t rivals = reading->given & alike & ~BIT(key);
    return !rivals || fail(err, ERROR_BAD_INPUT, "%s cannot stand beside %s; give only one", reading->names[key],
                           reading->names[__builtin_ctzll(rivals)]);
}

static bool list_follows(const struct reader *reader)
{
    return !reader->bare && *json_skip_blanks(reader->at, reader->end) == '[';
}

/* Reads the URL and a JSON body. */
static bool read_text(struct reading *reading, struct error *err)
{
    struct query *query = reading->query;
    struct request_walk walk = {.request = reading->request,
                                .names = reading->names,
                                .in_url = reading->allowed[reading->request->body ? IN_URL : IN_GET],
                                .in_json = reading->allowed[IN_JSON]};
    struct reader *reader = &walk.reader;
    struct ray_list rays = {0};
    for (int index; (index = request_next(&walk, err)) >= 0;) {
        const struct query_key *key = &query_keys[index];
        reading->given = walk.given;
        if (!has_no_rival(reading, (size_t)index, err)) return false;
        if (index == KEY_RAYS) {
            ray_list_read(reader, reading->arena, &rays);
        } else if (index == KEY_GRID) {
            grid_read(reader, query->options.kind, &query->probes);
        } else if (index == KEY_SURFACES) {
            surfaces_read(reader, &query->probes);
        } else if (key->form == FORM_PROBES) {
            reader_row(reader, key->row, query->probes.columns[key->column].shared.reals);
        } else if (key->form == FORM_ROWS || (index == KEY_RADIUS && list_follows(reader))) {
            reading->columns[index] = reader_column(reader, key->row, reading->arena);
        } else {
            option_read(reader, key, reading->arena, query);
            query->logged |= reader->failed ? 0 : BIT(index);
        }
    }
    if (reader->failed) return false;
    if (walk.given & BIT(KEY_RAYS)) ray_list_settle(&rays, &query->probes);
    return true;
}

static bool read_tensors(struct reading *reading, struct error *err)
{
    struct column tensors[MOST_KEYS] = {0};
    struct names known = {reading->names, reading->allowed[IN_TENSORS]};
    if (!safetensors_read(reading->request, known, reading->types, reading->arena, tensors, err)) return false;
    for (size_t key = 0; key < query_key_count; key++) {
        if (!tensors[key].data) continue;
        /* A range may be in both, as in JSON, where a ray's own wins. */
        if (reading->given & BIT(key) & (BIT(KEY_EXCLUDE) | BIT(KEY_RADIUS) | BIT(KEY_EDGES)))
            return fail(err, ERROR_BAD_INPUT, "%s is in both the URL and the body; give it once", reading->names[key]);
        if (!has_no_rival(reading, key, err)) return false;
        reading->given |= BIT(key);
        if (key != KEY_EDGES) reading->columns[key] = tensors[key];
    }
    if (!tensors[KEY_EDGES].data) return true;
    if (!options_take_edges(reading->query, tensors[KEY_EDGES], err)) return false;
    reading->query->logged |= BIT(KEY_EDGES);
    return true;
}

/* Finds the key that says how many probes were sent, and sets their count. */
static bool count_probes(struct reading *reading, size_t *key, struct error *err)
{
    const struct wire_request *request = reading->request;
    struct probes *probes = &reading->query->probes;
    bool rays = reading->query->options.kind == KIND_RAYS, json = request->body && request->format == FORMAT_JSON;
    *key = !request->body ? (rays ? KEY_ORIGIN : KEY_POINT) : !rays ? KEY_POINTS : json ? KEY_RAYS : KEY_ORIGINS;
    if (!(reading->given & BIT(*key))) return fail(err, ERROR_BAD_INPUT, "%s is missing", reading->names[*key]);
    if (*key == KEY_RAYS) return true;
    probes->count = request->body ? reading->columns[*key].count : 1;
    if (!rays) return true;

    if (__builtin_popcountll(reading->given & VECTOR_KEYS) != 1)
        return fail(err, ERROR_BAD_INPUT, "%s needs either %s or %s, and not both", reading->names[*key],
                    reading->names[*key + 1], reading->names[*key + 2]);
    probes->columns[PROBE_SEGMENT].shared.flag = (reading->given & END_KEYS) != 0;
    if (request->body && probes->count == 1) {
        *key = (size_t)__builtin_ctzll(reading->given & VECTOR_KEYS);
        probes->count = reading->columns[*key].count;
    }
    return true;
}

static bool settle_probes(struct reading *reading, struct error *err)
{
    struct query *query = reading->query;
    struct probes *probes = &query->probes;
    bool surfaces = probes->source.kind == SOURCE_SURFACES;
    size_t counted = KEY_GRID;
    if (probes->source.kind == SOURCE_SENT && !count_probes(reading, &counted, err)) return false;
    if (probes->source.kind == SOURCE_SENT && query->options.mode == MODE_PROBES)
        return fail(err, ERROR_BAD_INPUT, "mode probes applies to a grid or surfaces, not to probes that were sent");
    if (surfaces && (reading->given & BIT(KEY_EXCLUDE)))
        return fail(err, ERROR_BAD_INPUT,
                    "exclude cannot stand beside surfaces, whose probes exclude their own spheres");
    if (surfaces && query->options.mode == MODE_PROBES) query->options.fields |= BIT(FIELD_EXCLUDE);

    for (size_t key = 0; key < query_key_count; key++) {
        struct column rows = reading->columns[key];
        if (!rows.data) continue;
        enum probe_column column = query_keys[key].column;
        if (rows.count == 1 && (column == PROBE_ORIGIN || column == PROBE_VECTOR)) {
            memcpy(&probes->columns[column].shared, rows.data, probe_column_sizes[column]);
            continue;
        }
        if (!surfaces && !request_check_length(rows, reading->names[key], probes->count, reading->names[counted], err))
            return false;
        probes->columns[column].rows = rows.data;
        probes->columns[column].count = rows.count;
    }
    return true;
}

bool wire_read_query(const struct wire_request *request, enum query_kind kind, struct arena *arena, struct query *query,
                     struct error *err)
{
    *query = (struct query){.options.kind = kind, .probes = no_probes};
    struct reading reading = {.request = request, .arena = arena, .query = query};
    list_keys(&reading);
    if (!request_refuse_table(request, err) || !read_text(&reading, err)) return false;
    if (request->body && request->format == FORMAT_SAFETENSORS && !read_tensors(&reading, err)) return false;
    return options_settle(query, reading.given, err) && settle_probes(&reading, err) && grid_check_sampling(query, err);
}
