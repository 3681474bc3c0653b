/* Turns JSON's list of ray objects into columns. */
#pragma once

#include "base/query.h"
#include "wire/json/reader.h"

/* Starts zeroed. An optional column is allocated when a ray first needs it. */
struct ray_list {
    size_t count, capacity;
    double *origins, *vectors;
    double *min_distances, *max_distances; /* NaN where a ray has none of its own. */
    uint8_t *segments;
    bool first_is_segment;
};

void ray_list_read(struct reader *reader, struct arena *arena, struct ray_list *list);

/* Hands the columns to `probes`, whose range for all rays, which may have followed the list, fills their gaps. */
void ray_list_settle(struct ray_list *list, struct probes *probes);
