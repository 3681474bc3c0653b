/* A set's spheres on the device. A table never changes once it is made.
 *
 * Its rows are in id order, so that a search breaks ties by row. Lists on the host are in the set's order, the one that
 * users see, and are permuted on their way in and out.
 *
 * The makers queue their work on a stream, and fail through it. Release the table even then, once the stream has
 * finished.
 */
#pragma once

#include "base/spheres.h"
#include "device/runtime/stream.h"

/* Two 32-bit permutations, each the other's inverse. Both are NULL while the set's ids rise. */
struct set_order {
    cl_mem rows;   /* For each place in the set's order, the table's row. */
    cl_mem places; /* For each row, its place in the set's order. */
};

/* Holds a column's values and 0. Its ends are rounded outward, by a millionth at most. */
struct value_range {
    double low, high;
};

/* A buffer that would be empty is NULL. */
struct table {
    size_t count;
    cl_mem spheres;
    cl_mem ids; /* NULL: the row numbers. */
    struct set_order order;
    cl_mem attributes;          /* Layers, weights and channels: one column after another, each in row order. */
    cl_mem child_layers;        /* See child_layers.h. */
    struct sphere_list layout;  /* The columns that it has, without their values. */
    struct value_range *ranges; /* For each of them that is the weights or a channel, once measured. */
    struct arena memory;        /* Of the layout and the ranges. */
};

#define NO_COLUMN UINT64_MAX

/* Where a column, such as "layers" or "channels.mass", starts in its buffer: in bytes, and a multiple of 8. NO_COLUMN
 * if the table lacks it. */
uint64_t table_offset(const struct table *table, const char *column);

/* These two take a channel's name as a query gives it. Weights that the table lacks are all 1. */
uint64_t table_channel_offset(const struct table *table, const char *channel);
struct value_range table_channel_range(const struct table *table, const char *channel);

cl_mem table_buffer(const struct table *table, const struct set_column *column);

/* The steps of a maker: give a zeroed table its count and columns, then buffers, then values. Buffers and values may
 * come for the geometry and the attributes at different times. */

void table_add_column(struct stream *stream, struct table *table, struct set_column column);

/* The size of the buffer of attributes, for these columns. */
uint64_t table_attribute_bytes(const struct sphere_list *layout, size_t count);

typedef cl_mem table_allocator(struct stream *stream, size_t size);
void table_allocate(struct stream *stream, table_allocator *allocate, enum set_part part, struct table *table);

/* Writes the list's columns of that part. */
void table_write(struct stream *stream, const struct sphere_list *list, enum set_part part, const struct table *table);

/* Copies a column from a table with the same spheres. */
void table_copy_column(struct stream *stream, const struct table *from, const struct set_column *column,
                       const struct table *table);

/* For a table that has all its values. Waits for the stream. */
void table_measure(struct stream *stream, struct table *table);

/* All three steps, for rows that stay in the order of the list. */
void table_upload(struct stream *stream, table_allocator *allocate, const struct sphere_list *list, enum set_part part,
                  struct table *table);

void table_generate(struct stream *stream, const struct recipe *recipe, struct table *table);

/* Lends the spheres, the ids and the order. Take them back, by lending those of an empty table, before releasing. */
void table_lend_geometry(const struct table *from, struct table *table);

void table_release_order(struct device *device, struct table *table);
void table_release(struct device *device, struct table *table);
size_t table_bytes(const struct table *table);

/* Copies a stretch of the set's order to memory of `arena`, and finishes the stream. */
bool table_download(struct stream *stream, const struct table *table, size_t first, size_t count, struct arena *arena,
                    struct sphere_list *list, struct error *err);
