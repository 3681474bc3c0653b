/* What a query asks, in the one form that the parser, the engine and the kernels all use. */
#ifndef KERNELS_QUERY_H
#define KERNELS_QUERY_H

#include "kernels/shared/language.h"

enum query_kind { KIND_RAYS, KIND_POINTS, NUM_KINDS };
enum query_method { METHOD_AUTO, METHOD_FLAT, METHOD_TREE, NUM_METHODS };
enum query_per { PER_RAY, PER_SPHERE, PER_PAIR, NUM_PERS };
enum query_sampling { SAMPLING_CENTRE, SAMPLING_AREA, NUM_SAMPLINGS };

enum query_mode {
    MODE_HITS,
    MODE_COUNT,
    MODE_ANY,
    MODE_SUM,
    MODE_INTERVALS,
    MODE_COVERED,
    MODE_NEAREST,
    MODE_PROBES,
    MODE_PATHS,
    MODE_TRANSFER,
    MODE_SPECTRUM,
    NUM_MODES
};

enum query_profile {
    PROFILE_UNIFORM,
    PROFILE_TOP_HAT,
    PROFILE_CUBIC_SPLINE,
    PROFILE_QUARTIC_SPLINE,
    PROFILE_QUINTIC_SPLINE,
    PROFILE_WENDLAND_C2,
    PROFILE_WENDLAND_C4,
    PROFILE_WENDLAND_C6,
    NUM_PROFILES
};

/* The columns of the probes. */
enum probe_column {
    PROBE_ORIGIN,  /* Three doubles. For a point, the point. */
    PROBE_VECTOR,  /* Three doubles: a direction that is not zero, or a segment's end. */
    PROBE_SEGMENT, /* A byte: 1 if the vector is an end. */
    PROBE_MIN_DISTANCE,
    PROBE_MAX_DISTANCE, /* INFINITY for no end. For a point, the largest gap. */
    PROBE_RADIUS,
    PROBE_EXCLUDE, /* A 64-bit id, or -1. */
    NUM_PROBE_COLUMNS
};

/* The columns of the results. */
enum field {
    /* A row for each item of a list. */
    FIELD_ID,
    FIELD_ROW, /* As users count: a place in the set's order. */
    FIELD_GAP,
    FIELD_DISTANCE,
    FIELD_EXIT,
    FIELD_SPHERE,
    FIELD_POSITION,
    FIELD_APPROACH,
    FIELD_IMPACT,
    FIELD_IMAGE,
    FIELD_TERM,
    FIELD_NORMAL,
    /* A row for each probe, or group of probes. */
    FIELD_VALUE,
    FIELD_TRANSMISSION,
    FIELD_INTENSITY,
    FIELD_DEPTH,
    FIELD_POINT,
    FIELD_ORIGIN,
    FIELD_DIRECTION,
    FIELD_EXCLUDE,
    FIELD_FATE,
    FIELD_BOUNCES,
    NUM_FIELDS
};

/* An option that names a stretch of the query's list of channels or, if `count` is 0, gives one number for all spheres.
 */
struct channel_option {
    u32 count, first;
    double number;
};

/* What holds for all the probes of a query. Zero stands for an option that was not given. Requests are merged when
 * their records have the same bytes, so there is no padding. */
struct query_options {
    u64 limit, group;
    u64 bins; /* Equal ones, or those between the edges. */
    u64 seed, first;
    struct channel_option absorptivity, specular;
    u32 bounces, per;
    struct channel_option absorption, emission;
    double tau;
    struct channel_option velocity, width;
    double span[2]; /* Of a spectrum's bins, also if they have edges. */
    double hubble;
    u32 kind, mode, method, profile, sampling;
    u32 fields;          /* A bit for each column of the results. */
    u32 channel_count;   /* Those that `channels` names, with which the query's list of channels begins. */
    u32 listed_channels; /* All of that list. */
    u32 wrap;
    u32 layers, filter_layers;
    u32 skip_inside;
    u32 single_precision; /* Reals leave as float, not double. */
    u32 has_edges;
};

enum source_kind { SOURCE_SENT, SOURCE_GRID, SOURCE_SURFACES };

/* How the device makes probes. A query takes the stretch of them that begins at `first`. */
struct probe_source {
    /* A grid has three axes: those that were not given have a step of zero and a size of one. */
    double origin[3], steps[3][3];
    u64 shape[3];

    double offset; /* Of surfaces. */
    u64 samples, seed;

    /* Unless 0, how long a ray may stay within a slab's bounds, and how far from its origin. */
    double longest, farthest;

    u64 first;
    u32 kind;
    u32 from_eye; /* A grid's rays share their origin, and not their direction. */
};

#endif
