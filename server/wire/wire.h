/* Bytes to plain data and back, for sets and queries: JSON, safetensors and text tables. Knows nothing of the HTTP
 * library or the engine. Any thread may call. */
#pragma once

#include "base/block.h"
#include "base/error.h"
#include "base/query.h"
#include "base/spheres.h"

#include <sys/uio.h>

enum wire_format { FORMAT_JSON, FORMAT_SAFETENSORS, FORMAT_TABLE };

/* A URL parameter, decoded. Neither part is NULL or holds a NUL. */
struct parameter {
    const char *name, *value;
};

struct wire_request {
    enum wire_format format;
    const char *body; /* Aligned as malloc's and followed by a NUL. NULL for a GET, whose probe is in the URL. */
    size_t body_size;
    const struct iovec *pieces; /* If not NULL, the bytes of a safetensors body lie here, and `body` is empty. */
    const struct parameter *parameters;
    size_t parameter_count;
};

/* The readers check every value, and refuse unknown or repeated keys, tensors and parameters. Their columns point into
 * the body or into `arena`. A JSON body that they accept is valid JSON in valid UTF-8, but may start with a byte order
 * mark, which wire_is_json refuses. */

bool wire_read_query(const struct wire_request *request, enum query_kind kind, struct arena *arena, struct query *query,
                     struct error *err);

/* A JSON object of the options that wire_read_query has read, even if it then failed, without those that have a value
 * for each probe. In `arena`, or NULL if the host has no room. */
const char *wire_query_options(const struct query *query, struct arena *arena);

bool wire_read_put(const struct wire_request *request, struct arena *arena, struct set_write *write, struct error *err);

bool wire_read_patch(const struct wire_request *request, struct arena *arena, struct set_write *write,
                     struct error *err);

/* Whether the bytes are one JSON value, strictly by RFC 8259, in valid UTF-8, nested no more than 64 deep. */
bool wire_is_json(const char *text, size_t size);

/* What a reply to a query says besides its results. */
struct reply_head {
    const char *set;
    uint64_t version, query_id;
};

/* A safetensors body as spans of memory: its header in `arena`, its tensors where they already lie. */
struct wire_spans {
    struct iovec *spans;
    size_t count;
};

bool wire_results_binary(const struct reply_head *head, const struct query *query, const struct results *results,
                         struct arena *arena, struct wire_spans *body, struct error *err);

bool wire_spheres_binary(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                         struct wire_spans *body, struct error *err);

/* A JSON body that is printed as it is read, so that a huge one needs no memory of its own. It lives in `arena`, and
 * refers to the arguments that made it. */
struct wire_stream;

struct wire_stream *wire_results_json(const struct reply_head *head, const struct query *query,
                                      const struct results *results, struct arena *arena, struct error *err);

struct wire_stream *wire_spheres_json(const struct set_info *info, const struct sphere_list *list, struct arena *arena,
                                      struct error *err);

/* The whole body is no longer than this. */
size_t wire_stream_bound(const struct wire_stream *stream);

/* Prints up to `size` (at least 1) more bytes and returns how many: fewer only at the end, and 0 after it. */
size_t wire_stream_read(struct wire_stream *stream, char *buffer, size_t size);
