/* Scan and sort on the device, for any size. */
#pragma once

#include "device/runtime/stream.h"

/* Replaces `count` 32-bit values (at least one) by their exclusive prefix sums, and puts the total behind them. */
void scan(struct stream *stream, cl_mem values, size_t count);

/* 64-bit keys with 32-bit values, and the scratch buffers that sorting them takes. */
struct sortable {
    cl_mem keys, values;
    cl_mem spare_keys, spare_values, bins;
};

/* Room for `count` pairs: their keys in scratch, their values in the buffer given. */
struct sortable sortable_new(struct stream *stream, cl_mem values, size_t count);

/* Sorts the pairs [first, first + count) by key, stably. No key is above `largest_key`. */
void radix_sort(struct stream *stream, const struct sortable *pairs, size_t first, size_t count, u64 largest_key);
