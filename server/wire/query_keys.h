/* The table of all that a query may name: its probes, and its options. */
#pragma once

#include "base/query.h"
#include "wire/json/reader.h"

/* The keys that code refers to. The options that the table alone describes follow them. */
enum {
    KEY_RAYS,
    KEY_POINTS,
    KEY_GRID,
    KEY_SURFACES,
    KEY_ORIGINS,
    KEY_DIRECTIONS,
    KEY_ENDS,
    KEY_ORIGIN,
    KEY_DIRECTION,
    KEY_END,
    KEY_POINT,
    KEY_EXCLUDE,
    KEY_RADIUS,
    KEY_LAYERS,
    KEY_BINS,
    KEY_EDGES,
    KEY_SPAN,
    KEY_ABSORPTIVITY,
    KEY_BOUNCES,
    KEY_FIRST,
    MOST_KEYS = 62 /* A mask has a bit for each, and two for what else a binary body may hold. */
};

enum key_place { IN_GET, IN_URL, IN_JSON, IN_TENSORS, NUM_PLACES };

/* How the value is written. */
enum key_form {
    FORM_PROBES, /* The reader of probes knows. */
    FORM_ROWS,   /* A row for each probe. */
    FORM_REAL,   /* One for all probes, or as a tensor one for each. */
    FORM_WHOLE,
    FORM_CHOICE,
    FORM_MODE,
    FORM_FIELDS,
    FORM_CHANNELS,          /* A list of names, for a struct channel_option. */
    FORM_NUMBER_OR_CHANNEL, /* Likewise, but one name or one number. */
    FORM_NUMBER,            /* One real for the whole query. */
    FORM_PAIR,              /* Two reals. */
    FORM_BOOLEAN,
    FORM_EDGES,
};

struct query_key {
    const char *name;
    unsigned kinds, places; /* As bits. What any URL may hold, that of a GET may too. */
    enum key_form form;
    unsigned modes, fields; /* It applies to these modes, or to all; and beside these fields. */

    const struct row_type *row; /* Of rows, a real or a tensor. */
    enum probe_column column;

    const struct quantity *quantity; /* What a number may be. */
    const struct quantity *values;   /* What its channels may hold, or NULL. The range includes 0. */
    bool may_repeat;                 /* A channel. */
    struct names choices;
    size_t offset, size; /* Of its member of struct query_options. */
};

extern const struct query_key query_keys[];
extern const size_t query_key_count;

/* Reads the value of any key after FORM_ROWS into the query. */
void option_read(struct reader *reader, const struct query_key *key, struct arena *arena, struct query *query);

/* Takes the edges of a list or a tensor. */
bool options_take_edges(struct query *query, struct column edges, struct error *err);

/* Once all is read: refuses options that do not go together, and fills in defaults. */
bool options_settle(struct query *query, uint64_t given, struct error *err);
