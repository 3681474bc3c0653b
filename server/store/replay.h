/* Reads the columns of a stored set: its oldest write, the base, with all of its patches replayed at once. Sizes are
 * checked against each other, so that a damaged file gives an error. */
#pragma once

#include "base/spheres.h"
#include "store/sql.h"

struct replay;

/* Finds the set's rows. The replay lives in `scratch`. */
struct replay *replay_open(sqlite3 *reader, const char *set, struct arena *scratch, size_t *count, struct error *err);

/* The column's values in memory of `arena`, from the writes of version `since` and later. */
const void *replay_column(struct replay *replay, const struct set_column *column, int64_t since, struct arena *arena,
                          struct error *err);

static inline bool set_is_damaged(const char *set, struct error *err)
{
    return fail(err, ERROR_STORE, "the stored set %s is damaged", set);
}
