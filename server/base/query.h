/* Queries and their answers as plain data, whichever format they came in. */
#pragma once

#include "base/block.h"
#include "base/common.h"

enum query_kind { KIND_RAYS, KIND_POINTS, NUM_KINDS };
enum query_mode { MODE_HITS, MODE_COUNT, MODE_ANY, MODE_SUM, MODE_INTERVALS, MODE_COVERED, NUM_MODES };
enum query_method { METHOD_AUTO, METHOD_FLAT, METHOD_TREE, NUM_METHODS };
enum query_profile { PROFILE_UNIFORM, PROFILE_CUBIC_SPLINE, PROFILE_WENDLAND_C2, NUM_PROFILES };
enum field {
    FIELD_ID,
    FIELD_DISTANCE,
    FIELD_EXIT,
    FIELD_SPHERE,
    FIELD_POSITION,
    FIELD_APPROACH,
    FIELD_IMPACT,
    FIELD_IMAGE,
    NUM_FIELDS
};

#define FIELD_BIT(field) (1u << (field))

/* As the API spells them. */
extern const char *const kind_names[NUM_KINDS];
extern const char *const mode_names[NUM_MODES];
extern const char *const method_names[NUM_METHODS];
extern const char *const profile_names[NUM_PROFILES];
extern const char *const field_names[NUM_FIELDS];

struct query_options {
    enum query_kind kind;
    enum query_mode mode;
    enum query_method method;
    enum query_profile profile;
    uint64_t limit; /* 0: none. */
    double radius;
    uint32_t layers;
    bool filter_layers; /* Whether `layers` was given. */
    bool skip_inside;
    bool single_precision; /* Reals leave as float, not double. */
    unsigned fields; /* FIELD_BITs, defaults filled in. For `intervals`, distance and exit; 0 in modes without lists. */
};

/* The rays or points of a query: columns of `count` rows, aligned to their element size and not owned. Every value
 * is in range, and no direction is zero. */
struct probes {
    size_t count;
    const double *origins;       /* x, y, z. For points, the only geometry. */
    const double *vectors;       /* x, y, z of a direction, or of a segment's end. */
    const uint8_t *segments;     /* 1 where `vectors` holds an end. NULL: `all_segments` says. */
    const double *min_distances; /* NULL: `min_distance` for all. */
    const double *max_distances; /* NULL: `max_distance` for all. INFINITY for no end. */
    const int64_t *excluded;     /* An id, or -1. NULL: none. */
    bool all_segments;
    double min_distance, max_distance;
};

struct query {
    struct query_options options;
    struct probes probes;
};

/* In milliseconds. */
struct query_timing {
    double queue, upload, compute, download, total;
};

/* The answers to consecutive probes. */
struct result_piece {
    struct result_piece *next;
    size_t probe_count;
    /* Modes with lists: probe_count + 1 offsets into the whole answer, so row 0 of `columns` is row offsets[0]. */
    int64_t *offsets;
    void *columns[NUM_FIELDS]; /* Those in `fields`; see field_width. */
    void *values;              /* Other modes, one for each probe: int64_t count, uint8_t any, else a real. */
};

struct results {
    struct result_piece *pieces; /* In order. NULL for an empty batch. */
    uint64_t hit_count;          /* Rows of the lists; in other modes, the hits that went into the values. */
    enum query_method method;    /* The one that ran. */
    struct query_timing timing;
    struct arena memory; /* Owns the pieces. */
};

static inline bool mode_has_lists(enum query_mode mode)
{
    return mode == MODE_HITS || mode == MODE_INTERVALS;
}

/* Integer fields are int64_t; the others are reals. */
static inline bool field_is_integer(enum field field)
{
    return field == FIELD_ID || field == FIELD_IMAGE;
}

/* Numbers in one row of the field's column. */
static inline size_t field_width(enum field field)
{
    if (field == FIELD_SPHERE) return 4;
    return field == FIELD_POSITION || field == FIELD_IMAGE ? 3 : 1;
}

/* Bytes in one row of the field's column. */
size_t field_size(const struct query_options *options, enum field field);

/* Bytes in one of a piece's `values`. */
size_t value_size(const struct query_options *options);
