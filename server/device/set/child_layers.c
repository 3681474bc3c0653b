/* Launches the kernels of child_layers.cl. */
#include "device/set/child_layers.h"

static u64 layers_column(const struct table *table)
{
    return table_offset(table, standard_columns[LAYERS_COLUMN].name);
}

size_t child_layers_bytes(const struct table *table, const struct tree *tree)
{
    return layers_column(table) == NO_COLUMN ? 0 : tree->node_count * WIDTH * sizeof(u32);
}

void child_layers_make(struct stream *stream, struct table *table, const struct tree *tree)
{
    size_t size = child_layers_bytes(table, tree), slots = tree->node_count * WIDTH;
    if (!size) return;
    u64 column = layers_column(table);
    table->child_layers = stream_keep(stream, size);
    cl_mem holders = stream_scratch(stream, tree->node_count * sizeof(u32));
    stream_zero(stream, table->child_layers, size);
    stream_zero(stream, holders, tree->node_count * sizeof(u32));
    LAUNCH(stream, KERNEL_FIND_HOLDERS, slots, BUFFER(tree->nodes), BUFFER(tree->parts), UINT(tree->node_count),
           BUFFER(holders));
    LAUNCH(stream, KERNEL_SPREAD_LAYERS, slots, BUFFER(tree->nodes), UINT(tree->node_count), BUFFER(holders),
           BUFFER(tree->rows), UINT(table->count), BUFFER(table->attributes), RECORD(column),
           BUFFER(table->child_layers));
}
