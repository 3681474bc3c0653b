/* The layers below each child of a tree's nodes. They belong to the table, since a patch of layers keeps the tree. */
#pragma once

#include "device/set/tree.h"

/* 0 for a table without layers. */
size_t child_layers_bytes(const struct table *table, const struct tree *tree);

/* For a table that has its attributes. Queues its work on the stream, and fails through it. */
void child_layers_make(struct stream *stream, struct table *table, const struct tree *tree);
