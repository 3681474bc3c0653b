/* Brings the answers of a search from the device into the query's results. */
#pragma once

#include "device/search/search_plan.h"

/* Where they lie. The plan's search has the offsets. */
struct answers {
    const struct search_plan *plan;
    cl_mem io, columns; /* One buffer, until lists get one of their own. */
    size_t io_end;
};

/* For a search that is the whole query: fetches the io buffer's answers in one download, and waits. The results point
 * into what came back, and `status` says whether that is an answer. False if the stream has failed. */
bool answers_fetch(struct stream *stream, const struct answers *answers, struct results *results,
                   struct status *status);

/* The rows to make room for, if the query has given `rows` by the end of this search. */
size_t likely_rows(const struct search_request *request, size_t rows);

/* For a search that has answered, with `list_rows` if the mode has lists. Leaves the download running. */
void answers_download(struct stream *stream, const struct answers *answers, const struct search_request *request,
                      size_t list_rows, struct results *results);
