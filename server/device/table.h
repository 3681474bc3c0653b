/* A set's spheres on the device, as they were given and in id order. A table never changes once it is made.
 *
 * The makers queue their work on a stream, and fail through it. Release the table even then, once the stream has
 * finished.
 */
#pragma once

#include "base/block.h"
#include "base/spheres.h"
#include "device/stream.h"

struct table {
    size_t count;
    cl_mem spheres;
    cl_mem ids, layers, weights; /* NULL for defaults, as in a sphere_list. */
    cl_mem attributes;           /* Layers, weights and channels: one column after another, each in row order. */
};

#define NO_COLUMN UINT64_MAX

/* Where a column, such as "layers" or "channels.mass", starts in `attributes`: in bytes, and a multiple of 8. NO_COLUMN
 * if the table lacks it. */
uint64_t table_offset(const struct table *table, const char *column);

/* Refuses repeated ids. */
void table_upload(struct stream *stream, const struct sphere_list *list, struct table *table);

void table_generate(struct stream *stream, const struct recipe *recipe, struct table *table);

/* Refuses an id that the patch writes twice, or writes and deletes. */
void table_patch(struct stream *stream, const struct table *old, const struct set_write *patch, struct table *table);

void table_release(struct device *device, struct table *table);
size_t table_bytes(const struct table *table);

/* Copies rows to memory of `arena`, and finishes the stream. */
bool table_download(struct stream *stream, const struct table *table, size_t first, size_t count, struct arena *arena,
                    struct sphere_list *list, struct error *err);
