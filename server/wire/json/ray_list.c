/* Turns JSON's list of ray objects into columns. */
#include "wire/json/ray_list.h"

#include <math.h>
#include <string.h>

#define SHORTEST_RAY "{\"origin\":[0,0,0],\"end\":[0,0,0]}"

enum ray_key { RAY_ORIGIN, RAY_DIRECTION, RAY_END, RAY_MIN_DISTANCE, RAY_MAX_DISTANCE };
static const char *const ray_keys[] = {"origin", "direction", "end", "min_distance", "max_distance"};

static void read_distance(struct reader *reader, struct arena *arena, const struct ray_list *list, double **column)
{
    if (!*column) {
        *column = reader_alloc(reader, arena, list->capacity * sizeof **column);
        if (!*column) return;
        for (size_t i = 0; i < list->capacity; i++) (*column)[i] = NAN;
    }
    (*column)[list->count] = reader_number(reader, &any_length);
}

static void note_segment(struct reader *reader, struct arena *arena, struct ray_list *list, bool is_segment)
{
    if (list->count == 0) list->first_is_segment = is_segment;
    if (!list->segments && is_segment != list->first_is_segment) {
        list->segments = reader_alloc(reader, arena, list->capacity);
        if (list->segments) memset(list->segments, list->first_is_segment, list->count);
    }
    if (list->segments) list->segments[list->count] = is_segment;
}

static void read_ray(struct reader *reader, struct arena *arena, struct ray_list *list)
{
    unsigned given = 0;
    reader_enter_object(reader);
    for (int key; (key = reader_next_key(reader, ALL_NAMES(ray_keys))) >= 0; given |= BIT(key)) {
        if (key == RAY_ORIGIN)
            reader_row(reader, &point_row, list->origins + 3 * list->count);
        else if (key == RAY_DIRECTION || key == RAY_END)
            reader_row(reader, key == RAY_END ? &point_row : &direction_row, list->vectors + 3 * list->count);
        else
            read_distance(reader, arena, list, key == RAY_MIN_DISTANCE ? &list->min_distances : &list->max_distances);
    }
    bool has_direction = given & BIT(RAY_DIRECTION), has_end = given & BIT(RAY_END);
    if (!(given & BIT(RAY_ORIGIN))) reader_fail(reader, "has no origin");
    if (has_direction == has_end) reader_fail(reader, "needs either direction or end, and not both");
    note_segment(reader, arena, list, has_end);
}

void ray_list_read(struct reader *reader, struct arena *arena, struct ray_list *list)
{
    list->capacity = reader_list_capacity(reader, '{', '\0', strlen(SHORTEST_RAY));
    list->origins = reader_alloc(reader, arena, list->capacity * 2 * row_size(&point_row));
    if (!list->origins) return;
    list->vectors = list->origins + 3 * list->capacity;
    for (reader_enter_list(reader); reader_next_item(reader); list->count++) {
        read_ray(reader, arena, list);
        if (reader->failed && reader->err->code == ERROR_BAD_INPUT) error_set_index(reader->err, list->count);
    }
}

static void settle_distances(struct probe_values *column, double *distances, size_t count)
{
    column->rows = distances;
    for (size_t i = 0; distances && i < count; i++)
        if (isnan(distances[i])) distances[i] = *column->shared.reals;
}

void ray_list_settle(struct ray_list *list, struct probes *probes)
{
    struct probe_values *columns = probes->columns;
    probes->count = list->count;
    columns[PROBE_ORIGIN].rows = list->origins;
    columns[PROBE_VECTOR].rows = list->vectors;
    columns[PROBE_SEGMENT].rows = list->segments;
    columns[PROBE_SEGMENT].shared.flag = list->first_is_segment;
    settle_distances(&columns[PROBE_MIN_DISTANCE], list->min_distances, list->count);
    settle_distances(&columns[PROBE_MAX_DISTANCE], list->max_distances, list->count);
}
