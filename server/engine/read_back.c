/* Brings a stretch of a set back to the host. */
#include "engine/read_back.h"

#include "engine/jobs.h"

/* Gives the columns that the table leaves out their defaults. */
static bool fill_defaults(struct sphere_list *list, size_t first, struct arena *arena, struct error *err)
{
    size_t count = list->count;
    int64_t *ids = arena_alloc(arena, list->ids ? 0 : count * sizeof *ids, err);
    uint32_t *layers = arena_alloc(arena, list->layers ? 0 : count * sizeof *layers, err);
    double *weights = arena_alloc(arena, list->weights ? 0 : count * sizeof *weights, err);
    if (!ids || !layers || !weights) return false;
    for (size_t i = 0; i < count; i++) {
        if (!list->ids) ids[i] = (int64_t)(first + i);
        if (!list->layers) layers[i] = 1;
        if (!list->weights) weights[i] = 1;
    }
    if (!list->spheres) list->spheres = weights; /* An empty set has no buffers. */
    if (!list->ids) list->ids = ids;
    if (!list->layers) list->layers = layers;
    if (!list->weights) list->weights = weights;
    return true;
}

void read_spheres(struct engine *engine, struct stream *stream, struct job *job)
{
    const struct table *table = &job->target->table;
    size_t first = MIN(job->offset, table->count), count = MIN(job->limit, table->count - first);
    if (table_download(stream, table, first, count, &job->results.memory, &job->spheres, &job->error))
        fill_defaults(&job->spheres, first, &job->results.memory, &job->error);
    else
        check_device(engine, stream, &job->error);
}
