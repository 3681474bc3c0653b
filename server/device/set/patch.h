/* Makes the table that a PUT or a PATCH asks for. See table.h for how makers fail. */
#pragma once

#include "device/set/table.h"

/* Refuses repeated ids. `part` has the geometry; the attributes may be left for later. */
void table_put(struct stream *stream, const struct set_write *put, enum set_part part, struct table *table);

/* Refuses an id that the patch writes twice, or writes and deletes. A patch that leaves the geometry alone gives a
 * table with only its attributes, and is refused if it names a sphere that `old` lacks. */
void table_patch(struct stream *stream, const struct table *old, const struct set_write *patch, struct table *table);
