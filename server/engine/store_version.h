/* Hands a version that is on the device to the store. */
#pragma once

#include "engine/sets.h"
#include "store/store.h"

/* Numbers the version that `write` has made of `old`, which may be NULL, and brings the file in line with it. */
bool store_version(struct store *store, struct stream *stream, const struct set_write *write, const struct set *old,
                   struct set *set, struct error *err);
