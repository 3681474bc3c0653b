/* Puts a version of a set on the device. After a failure, release the set. */
#pragma once

#include "device/search/pacer.h"
#include "engine/sets.h"

/* Makes the table and tree that `write` describes, and completes the set's description. `old` is what a patch applies
 * to; if the patch leaves the geometry alone, the two share it. The pacer can stop a search for neighbours, and
 * then has to fill in `err`. */
bool build_set(struct stream *stream, const struct set_write *write, struct set *old, struct set *set,
               struct pacer *pacer, struct write_timing *timing, struct error *err);

/* The same in two steps, for a stored set. Each list has the values of its part only. */
bool build_geometry(struct stream *stream, const struct sphere_list *list, struct set *set, struct error *err);
bool build_attributes(struct stream *stream, const struct sphere_list *list, struct set *set, struct error *err);
