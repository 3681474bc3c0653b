/* Queries and their answers as plain data, whichever format they came in. */
#pragma once

#include "base/spheres.h"
#include "kernels/shared/query.h"

/* As the API spells them. */
extern const char *const kind_names[NUM_KINDS];
extern const char *const mode_names[NUM_MODES];
extern const char *const method_names[NUM_METHODS];

#define FOR_RAYS BIT(KIND_RAYS)
#define FOR_POINTS BIT(KIND_POINTS)
#define FOR_BOTH (FOR_RAYS | FOR_POINTS)

enum number_type { NUMBER_F64, NUMBER_I64, NUMBER_F32, NUMBER_BOOL };

/* What a walk does with a hit: the files of kernels/collect/. */
enum collector {
    COLLECT_NOTHING,
    COLLECT_ALL,
    COLLECT_FIRST,
    COLLECT_ONE,
    COLLECT_PATH,
    COLLECT_COUNT,
    COLLECT_SUM,
    COLLECT_BINS,
    COLLECT_SPECTRUM,
    COLLECT_KTH
};

/* What turns the walk's findings into results: the table in device/search/reducers.c. */
enum reducer {
    REDUCE_HITS,
    REDUCE_COUNTS,
    REDUCE_SUMS,
    REDUCE_INTERVALS,
    REDUCE_COVERED,
    REDUCE_PROBES,
    REDUCE_TRANSFER,
    REDUCE_PATHS,
    NUM_REDUCERS
};

struct mode_type {
    unsigned kinds;
    enum collector collector; /* Without a limit or bins. Probes may share a walk if bundles have a program for it. */
    enum reducer reducer;
    const char *list;       /* What JSON calls a probe's list. NULL: the mode has none. */
    unsigned fields;        /* Those that it gives by default, as far as the kind has them. */
    unsigned more_fields;   /* What else `fields` may name. */
    enum number_type value; /* Of FIELD_VALUE. */
    bool stops_at_any;      /* One hit settles a probe. */
    bool alone;             /* Its search takes many waits, so it is never batched. */
    bool by_gap;            /* A point meets every sphere, at the gap to its surface. */
};

struct field_type {
    const char *name;
    unsigned kinds, width;
    enum number_type number;
    const char *tensor; /* If the binary reply of mode probes has another name for it. */
};

extern const struct mode_type mode_types[NUM_MODES];
extern const struct field_type field_types[NUM_FIELDS];

static inline bool mode_has_lists(enum query_mode mode)
{
    return mode_types[mode].list;
}

/* Whether its walkers add up the terms of their hits. */
static inline bool mode_has_sums(enum query_mode mode)
{
    return mode_types[mode].collector == COLLECT_SUM || mode_types[mode].collector == COLLECT_SPECTRUM;
}

/* Whether there are bins, and they are stretches of the ray. Those of a spectrum are of velocity. */
static inline bool has_distance_bins(const struct query_options *options)
{
    return options->bins && mode_types[options->mode].collector == COLLECT_SUM;
}

/* A path has one walker, in the tree, which may be parked between launches. */
static inline bool mode_has_paths(enum query_mode mode)
{
    return mode_types[mode].collector == COLLECT_PATH;
}

/* A loop over the fields whose bits are set. */
#define EACH_FIELD(field, fields)                                                                       \
    for (unsigned rest_ = (fields), (field); rest_ && ((field) = (unsigned)__builtin_ctz(rest_), true); \
         rest_ &= rest_ - 1)

/* Every value is in range, and no direction is zero. */
struct probes {
    size_t count;
    struct probe_source source;
    bool takes_the_rest; /* No count was given. For surfaces, only the engine can fill it in. */
    struct probe_values {
        const void *rows; /* Aligned to their element size, and not owned. NULL: `shared` is the row of all. */
        size_t count;     /* Of `rows`. */
        union {
            double reals[3];
            int64_t id;
            uint8_t flag;
        } shared;
    } columns[NUM_PROBE_COLUMNS];
};

/* Bytes in a row. */
extern const size_t probe_column_sizes[NUM_PROBE_COLUMNS];

/* No probes, and the default in each column. */
extern const struct probes no_probes;

/* How many probes need a look, if only these columns matter. */
size_t probes_distinct(const struct probes *probes, unsigned columns);

/* Settles the count of made probes, whose source has `total`. Refuses a stretch that passes its end. */
bool probes_take_stretch(struct probes *probes, uint64_t total, struct error *err);

static inline const void *probe_row(const struct probes *probes, enum probe_column column, size_t index)
{
    const struct probe_values *values = &probes->columns[column];
    return values->rows ? (const char *)values->rows + index * probe_column_sizes[column]
                        : (const void *)&values->shared;
}

static inline double probe_real(const struct probes *probes, enum probe_column column, size_t index)
{
    return *(const double *)probe_row(probes, column, index);
}

/* An entry of a query's list of channels. The list has the options' names in the order of the table of keys. */
struct named_channel {
    char name[CHANNEL_NAME_SIZE];
    const char *option;
    const struct quantity *values; /* What it may hold. NULL: anything. */
};

struct query {
    struct query_options options;
    struct probes probes;
    const double *edges;                  /* options.bins + 1 of them, if options.has_edges. */
    const struct named_channel *channels; /* options.listed_channels of them. */
    uint64_t logged; /* A bit for each key of wire/query_keys.h that was read as an option for all probes. */
};

/* What a query calls the weights, among its channels. */
#define WEIGHT_CHANNEL "weight"

/* The most entries in a query's list: two options that each name all that a set has, or one and a few more. */
#define MOST_LISTED_CHANNELS (2 * (MAX_CHANNELS + 1))

/* A bit for each column of the probes that the device fills. */
unsigned query_made_columns(const struct query *query);

bool query_options_match(const struct query_options *options, const struct query_options *other);

/* Whether one search can answer both. */
bool query_can_merge(const struct query *query, const struct query *other);

/* One for each probe, or each group. */
static inline size_t query_result_count(const struct query *query)
{
    return query->probes.count / MAX(query->options.group, 1);
}

/* UINT64_MAX if it is more. */
static inline uint64_t saturated_product(uint64_t a, uint64_t b)
{
    return b && a > UINT64_MAX / b ? UINT64_MAX : a * b;
}

/* One row of a field's column, as the options make it. */
struct row_shape {
    const char *name, *tensor;
    enum number_type number;
    size_t rank, axes[2];
    size_t width, size; /* Its numbers, and its bytes. */
};

/* Inline, since a small request asks a dozen times, and mostly for the size alone. */
static inline struct row_shape shape_of(const struct query_options *options, enum field field)
{
    static const size_t sizes[] = {[NUMBER_F64] = 8, [NUMBER_I64] = 8, [NUMBER_F32] = 4, [NUMBER_BOOL] = 1};
    const struct field_type *type = &field_types[field];
    struct row_shape shape = {type->name, type->tensor, type->number, type->width > 1, {type->width}, .width = 1};
    if (field == FIELD_VALUE) {
        shape.name = mode_names[options->mode];
        shape.number = mode_types[options->mode].value;
        if (shape.number == NUMBER_BOOL && options->group) shape.number = NUMBER_I64;
        if (options->bins) shape.axes[shape.rank++] = options->bins;
        if (options->channel_count) shape.axes[shape.rank++] = options->channel_count;
    }
    if (field == FIELD_TRANSMISSION) shape.axes[shape.rank++] = options->absorption.count;
    if (field == FIELD_INTENSITY) shape.axes[shape.rank++] = options->emission.count;
    if (!shape.tensor || options->mode != MODE_PROBES) shape.tensor = shape.name;
    if (shape.number == NUMBER_F64 && options->single_precision) shape.number = NUMBER_F32;
    for (size_t axis = 0; axis < shape.rank; axis++) shape.width = saturated_product(shape.width, shape.axes[axis]);
    shape.size = shape.width * sizes[shape.number];
    return shape;
}

/* Of one row of all the fields together. */
size_t fields_width(const struct query_options *options);
size_t fields_size(const struct query_options *options);

/* In milliseconds. */
struct query_timing {
    double queue, upload, compute, download, total;
};

/* See base/tallies.h. */
enum tally_kind {
    TALLY_ABSORBED,
    TALLY_OFFSETS,
    TALLY_ROW,
    TALLY_COUNT,
    TALLY_ESCAPED,
    TALLY_UNFINISHED,
    TALLY_BURIED,
    NUM_TALLIES
};

struct results {
    /* In modes with lists, probe i has the rows from offsets[i] to offsets[i + 1]. In the others a row is a result. */
    int64_t *offsets;
    void *columns[NUM_FIELDS];     /* Those in `fields`. All are NULL for an empty batch. */
    size_t capacity;               /* Rows that the columns have room for. */
    void *carry;                   /* The totals so far of a group that takes several searches, field after field. */
    uint64_t hit_count;            /* Rows of the lists; in other modes, the hits that went into the values. */
    enum query_method method;      /* The one that ran. */
    int64_t *tallies[NUM_TALLIES]; /* In place of the columns. The capacity is then for pairs. */
    size_t tallied_spheres, pair_count;
    struct query_timing timing;
    struct arena memory; /* Owns all of the above. */
};

static inline size_t results_rows(const struct query *query, const struct results *results)
{
    return mode_has_lists(query->options.mode) ? results->hit_count : query_result_count(query);
}

/* The bytes that finished results hold. */
uint64_t results_size(const struct query *query, const struct results *results);

/* Makes room for `capacity` rows, and for offsets if asked. Keeps the answers to the first `answered` probes. */
bool results_reserve(const struct query *query, struct results *results, size_t answered, size_t capacity,
                     bool with_offsets, struct error *err);

/* Copies a query's answers out of those to a merged batch, in which its probes begin at `first`. */
bool results_extract(const struct query *query, struct results *results, const struct results *batch, size_t first,
                     struct error *err);
