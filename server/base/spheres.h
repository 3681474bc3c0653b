/* Sets and writes to them as plain data, whichever format they came in. */
#pragma once

#include "base/block.h"
#include "base/cell.h"

#define SET_NAME_SIZE 65 /* With the NUL. */
#define MAX_ID ((INT64_C(1) << 53) - 1)
#define MAX_MAGNITUDE 1e100
#define MAX_NEIGHBOURS 256

#define MAX_CHANNELS 64
#define CHANNEL_NAME_SIZE 33 /* With the NUL. */
#define CHANNEL_PREFIX "channels."
#define COLUMN_NAME_SIZE (sizeof CHANNEL_PREFIX - 1 + CHANNEL_NAME_SIZE)

enum element { ELEMENT_DOUBLE, ELEMENT_INT64, ELEMENT_UINT32 };

struct column_type {
    const char *name; /* As requests, replies and the database spell it. */
    enum element element;
    size_t width;
    double fallback; /* What a sphere has that was never given a value. The fallback of an id is the row number. */
};

/* The columns that every set has, stored or as fallbacks. Those after the ids are attributes, and so are channels. */
enum { SPHERES_COLUMN, IDS_COLUMN, LAYERS_COLUMN, WEIGHTS_COLUMN, NUM_STANDARD_COLUMNS };
extern const struct column_type standard_columns[NUM_STANDARD_COLUMNS], channel_column;

#define MAX_COLUMNS (NUM_STANDARD_COLUMNS + MAX_CHANNELS)

struct set_column {
    char name[COLUMN_NAME_SIZE]; /* A channel's starts with CHANNEL_PREFIX. */
    const struct column_type *type;
    const void *values; /* Aligned to their element size, and not owned. */
};

/* The standard column of that name, or else a channel. `name` has its prefix. */
struct set_column column_named(const char *name);

/* `channel` is without the prefix. */
struct set_column column_of_channel(const char *channel);

/* Without the prefix. NULL if the column is no channel. */
const char *column_channel(const struct set_column *column);

/* The spheres and their ids, which a tree rests on, and the other columns. */
enum set_part { GEOMETRY = 1, ATTRIBUTES = 2, WHOLE_SET = GEOMETRY | ATTRIBUTES };

enum set_part column_part(const struct set_column *column);

/* Writes one element of what the row has if it was never given a value. */
void column_fallback(const struct column_type *type, size_t row, void *element);

/* Of one row. */
static inline size_t column_size(const struct column_type *type)
{
    return type->width * (type->element == ELEMENT_UINT32 ? sizeof(uint32_t) : sizeof(double));
}

/* Columns of `count` rows: the standard ones in their order, and then channels by name. One that is left out holds
 * fallbacks, or in a patch what the sphere had. Starts zeroed. */
struct sphere_list {
    size_t count, column_count;
    struct set_column *columns;
};

/* Adds the column with these values, in place of any of its name. `arena` holds the list itself. */
bool sphere_list_add(struct sphere_list *list, struct set_column column, const void *values, struct arena *arena,
                     struct error *err);

/* These are NULL if the list has no such column. */
const struct set_column *sphere_list_find(const struct sphere_list *list, const char *name);
const void *sphere_list_values(const struct sphere_list *list, const char *name);

static inline const int64_t *sphere_list_ids(const struct sphere_list *list)
{
    return sphere_list_values(list, "ids");
}

/* Of all columns together. */
size_t sphere_list_row_size(const struct sphere_list *list);

/* A closed range of numbers. */
struct quantity {
    double low, high;
    bool whole;
    const char *wording; /* Completes "must be". */
};

struct channel_names {
    size_t count;
    char names[MAX_CHANNELS][CHANNEL_NAME_SIZE];
};

bool channel_names_have(const struct channel_names *channels, const char *name);

void sphere_list_channels(const struct sphere_list *list, struct channel_names *channels);

/* Uniform random spheres, made on the device. */
struct recipe {
    uint64_t count, seed;
    double low[3], high[3];
    double radius[2];
};

enum write_kind { WRITE_PUT, WRITE_GENERATE, WRITE_PATCH, WRITE_DELETE };

/* What the reader of a text table tells besides its rows. Zeros for other formats. */
struct table_notes {
    size_t skipped_lines; /* Titles above the table. */
    const size_t *lines;  /* Each row's, counted from 1, for an error to name. NULL unless the table has ids. */
};

/* Each value is in range by itself. What needs the whole set (repeated ids, the number of spheres)
 * is the engine's to refuse. */
struct set_write {
    enum write_kind kind;
    struct sphere_list list; /* PUT and PATCH. A patch with spheres has ids. */
    struct recipe recipe;    /* GENERATE. */
    const int64_t *deleted;  /* PATCH. */
    size_t deleted_count;
    const struct channel_names *dropped; /* PATCH. NULL: none. */
    struct table_notes notes;            /* PUT. */
    struct cell_edges cell;              /* PUT and GENERATE. */
    unsigned neighbours; /* PUT and GENERATE. If not 0, the radii are all 0, and come from this many neighbours. */
    bool durable;        /* PUT and GENERATE. */
};

/* False for a patch with neither spheres nor deletions. */
bool write_changes_geometry(const struct set_write *write);

/* Whether it is such a patch and has no ids, so that its rows are those of the whole set. */
bool write_covers_set(const struct set_write *write);

bool write_drops(const struct set_write *write, const struct set_column *column);

struct set_info {
    char name[SET_NAME_SIZE];
    uint64_t version, count;
    double low[3], high[3]; /* Radii included. Meaningless unless the set is resident and not empty. */
    double max_radius;      /* Likewise. */
    struct cell_edges cell;
    bool durable;
    bool resident; /* False for a stored set that the device has no room for. */
    uint64_t device_bytes;
    struct channel_names channels; /* Sorted. */
};

/* In milliseconds. `build` runs from the spheres on the device to the finished tree. */
struct write_timing {
    double queue, upload, build, store, total;
};
