/* Launches the kernel of twins.cl. */
#include "device/set/twins.h"

static void launch(struct stream *stream, const struct table *table, const struct tree *tree, cl_mem slots,
                   cl_mem firsts)
{
    LAUNCH(stream, KERNEL_FIND_TWINS, table->count, BUFFER(table->spheres), BUFFER(table->order.rows),
           UINT(table->count), RECORD(tree->cell), BUFFER(slots), BUFFER(firsts));
}

static void look_for_twins(struct stream *stream, const struct table *table, const struct tree *tree,
                           struct twins *twins)
{
    struct memory *memory = &stream->device->memory;
    size_t table_size = 2 * table->count * sizeof(u32);
    u32 found = 0;
    cl_mem slots = stream_keep(stream, table_size + sizeof found);
    stream_zero(stream, slots, table_size + sizeof found);
    launch(stream, table, tree, slots, NULL);
    stream_read(stream, slots, table_size, sizeof found, &found);
    if (stream_wait(stream) && found) {
        twins->firsts = stream_keep(stream, table->count * sizeof(u32));
        launch(stream, table, tree, slots, twins->firsts);
    }
    twins->known = stream_wait(stream);
    memory_give(memory, slots, LONG_LIVED);
    if (!twins->known) twins_release(stream->device, twins);
}

cl_mem twins_find(struct stream *stream, const struct table *table, const struct tree *tree, struct twins *twins)
{
    pthread_mutex_lock(&twins->lock);
    if (!twins->known && table->count > 1) look_for_twins(stream, table, tree, twins);
    cl_mem firsts = twins->firsts;
    pthread_mutex_unlock(&twins->lock);
    return firsts;
}

void twins_release(struct device *device, struct twins *twins)
{
    memory_give(&device->memory, twins->firsts, LONG_LIVED);
    twins->firsts = NULL;
    twins->known = false;
}
