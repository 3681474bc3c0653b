/* Reservations in the table `counters`. */
#include "store/counter.h"

#include "store/store.h"

struct reservation {
    const char *name;
    uint64_t limit;
};

static bool write_reservation(sqlite3 *writer, void *context, struct error *err)
{
    const struct reservation *reservation = context;
    return sql_run(writer, "UPDATE counters SET reserved = ? WHERE name = ?",
                   SQL_VALUES(sql_integer(reservation->limit), sql_text(reservation->name)), err);
}

static bool reserve_up_to(struct counter *counter, uint64_t limit, struct error *err)
{
    struct reservation reservation = {counter->name, limit};
    if (!database_write(counter->database, COMMIT_SYNCED, write_reservation, &reservation, err)) return false;
    counter->reserved = limit;
    return true;
}

static bool read_reservation(sqlite3 *reader, void *context, struct error *err)
{
    struct counter *counter = context;
    int64_t reserved = -1;
    if (!sql_read_integer(reader, "SELECT reserved FROM counters WHERE name = ?", SQL_VALUES(sql_text(counter->name)),
                          &reserved, err))
        return false;
    if (reserved < 0) return fail(err, ERROR_STORE, "the counter %s is damaged", counter->name);
    counter->last = counter->reserved = (uint64_t)reserved;
    return true;
}

bool counter_open(struct counter *counter, struct error *err)
{
    return database_await_lock(counter->database, LOCK_PATIENCE_MS, err) &&
           database_read(counter->database, read_reservation, counter, err) && counter_refill(counter, err);
}

void counter_close(struct counter *counter)
{
    struct error ignored; /* It only leaves a gap. */
    if (counter->last < counter->reserved) reserve_up_to(counter, counter->last, &ignored);
}

uint64_t counter_take(struct counter *counter)
{
    return counter->last < counter->reserved ? ++counter->last : 0;
}

bool counter_refill(struct counter *counter, struct error *err)
{
    uint64_t last = counter->last;
    return counter->reserved - last >= counter->block / 2 || reserve_up_to(counter, last + counter->block, err);
}
