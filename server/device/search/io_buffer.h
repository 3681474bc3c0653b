/* The one buffer that carries a search's inputs and status to the device, and its status, offsets and values back.
 * If the request expects a number of hits, that many rows of lists come back in it too. */
#pragma once

#include "device/search/search_plan.h"

/* Lays the buffer out in the plan's search, and queues the upload. What may come back is [search.status, *end). */
cl_mem io_buffer_open(struct stream *stream, const struct search_request *request, const struct results *results,
                      struct search_plan *plan, size_t *end);

size_t expected_rows(const struct search_request *request, const struct search *search);

/* Reserves `rows` rows of each field at the end of a buffer that is being laid out. */
void lay_out_fields(struct search *search, size_t rows, size_t *end);

/* Waits for the stream. Zeros if that has failed. */
struct status io_buffer_status(struct stream *stream, cl_mem io, const struct search *search);
