/* Makes room in the results, and downloads into it. */
#include "device/search/answers.h"

#include <string.h>

/* Lists get room for the rows that the query is likely to give and a margin, but for no more than a multiple of those
 * that it has given. */
#define ROOM_MARGIN 1.2
#define MOST_ROOM_FACTOR 16.0

bool answers_fetch(struct stream *stream, const struct answers *answers, struct results *results, struct status *status)
{
    const struct search *search = &answers->plan->search;
    size_t head_size = answers->io_end - search->status;
    char *head = stream_host_memory(stream, &results->memory, MAX(head_size, STAGING_SIZE));
    if (!head) return false;
    stream_read(stream, answers->io, search->status, head_size, head);
    if (!stream_wait(stream)) return false;

    memcpy(status, head, sizeof *status);
    results->offsets = (int64_t *)(head + (search->offsets - search->status));
    EACH_FIELD (field, search->options.fields)
        results->columns[field] = head + (search->columns[field] - search->status);
    return true;
}

size_t likely_rows(const struct search_request *request, size_t rows)
{
    double rest = (double)request->query->probes.count / (double)(request->first + request->count) - 1;
    return MIN(rows + (size_t)((double)rows * MIN(rest * ROOM_MARGIN, MOST_ROOM_FACTOR)), request->max_rows);
}

/* Makes sure that the results can take this search's rows. */
static bool reserve_rows(struct stream *stream, const struct search *search, const struct search_request *request,
                         size_t list_rows, struct results *results)
{
    size_t needed = query_result_count(request->query), capacity = needed;
    if (mode_has_lists(search->options.mode)) {
        needed = results->hit_count + list_rows;
        capacity = likely_rows(request, needed);
    }
    if ((request->first || results->capacity) && needed <= results->capacity) return true;
    if (request->previous) stream_wait(request->previous);
    results->memory.pool = stream->device->host_pool;
    if (!results_reserve(request->query, results, request->first, capacity, search->offsets != ABSENT, &stream->error))
        return false;
    /* The rest of the room is a guess, and takes no memory until it is used. */
    EACH_FIELD (field, search->options.fields)
        block_prefault(results->columns[field], needed * shape_of(&search->options, field).size);
    return true;
}

/* The search that goes on with the group uploads its total again, so this one waits for it. */
static void download_open_group(struct stream *stream, const struct answers *answers, struct results *results)
{
    const struct search *search = &answers->plan->search;
    if (!results->carry) results->carry = stream_host_memory(stream, &results->memory, fields_size(&search->options));
    char *next = results->carry;
    EACH_FIELD (field, next ? search->options.fields : 0) {
        size_t size = shape_of(&search->options, field).size;
        stream_read(stream, answers->io, search->columns[field], size, next);
        next += size;
    }
    stream_wait(stream);
}

void answers_download(struct stream *stream, const struct answers *answers, const struct search_request *request,
                      size_t list_rows, struct results *results)
{
    const struct search *search = &answers->plan->search;
    if (!reserve_rows(stream, search, request, list_rows, results)) return;
    if (answers->plan->leaves_group_open) {
        download_open_group(stream, answers, results);
        return;
    }

    bool lists = mode_has_lists(search->options.mode);
    size_t first_row = lists ? search->first_row : request->first / MAX(search->options.group, 1);
    size_t rows = lists ? list_rows : search->probe_count / search->group;
    if (search->offsets != ABSENT)
        stream_read(stream, answers->io, search->offsets, (request->count + 1) * sizeof(int64_t),
                    results->offsets + request->first);
    EACH_FIELD (field, search->options.fields) {
        size_t size = shape_of(&search->options, field).size;
        stream_read(stream, answers->columns, search->columns[field], rows * size,
                    (char *)results->columns[field] + first_row * size);
    }
    stream_flush(stream);
}
