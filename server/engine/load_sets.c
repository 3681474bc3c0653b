/* Loads the stored sets at the start, such that those that fitted on the device together do so again.
 *
 * A tree takes scratch memory while it is built. So the trees are built in the order that they were before, and ahead
 * of all attributes: each then has at least the room that it had. Sets that were left on disk last time come after all
 * the others, whose room they must not take. */
#include "device/set/child_layers.h"
#include "engine/build_set.h"
#include "engine/workers.h"
#include "store/store.h"

#include <string.h>

struct loader {
    struct engine *engine;
    struct stream *stream;
    uint64_t promised; /* Device memory for the attributes of the sets that have their trees. */
};

static bool load_part(struct loader *loader, struct set *set, enum set_part part, struct error *err)
{
    struct engine *engine = loader->engine;
    struct arena arena = {.pool = engine_pool(engine)};
    struct sphere_list list;
    memory_drop_idle(&engine->device->memory); /* The last set's scratch buffers would be more than this one needs. */
    bool ok = store_read_set(engine->store, set->info.name, part, &arena, &list, err) &&
              (part == GEOMETRY ? build_geometry : build_attributes)(loader->stream, &list, set, err);
    arena_release(&arena);
    if (!ok || part == ATTRIBUTES) return ok;

    uint64_t promised = loader->promised + table_attribute_bytes(&set->table.layout, set->table.count) +
                        child_layers_bytes(&set->table, &set->tree);
    if (promised > memory_room(&engine->device->memory))
        return fail(err, ERROR_DEVICE_MEMORY, "the device has no room for its attributes (--max-device-memory)");
    loader->promised = promised;
    return true;
}

/* A lack of memory is no failure: the set stays on disk. */
static bool load_or_strand(struct loader *loader, struct stored_set *stored, enum set_part part, struct error *err)
{
    struct engine *engine = loader->engine;
    struct set *set = registry_find(&engine->registry, stored->info.name);
    struct error problem;
    stored->stranded = !load_part(loader, set, part, &problem);
    if (stored->stranded) set_clear(set);
    set_release(set);
    if (!stored->stranded) return true;
    if (problem.code != ERROR_DEVICE_MEMORY && problem.code != ERROR_HOST_MEMORY)
        return fail(err, problem.code, "cannot load set %s: %s", stored->info.name, problem.detail);
    notify(&engine->config.notices, NOTICE_NOT_RESIDENT, "set %s stays on disk and cannot be queried: %s",
           stored->info.name, problem.detail);
    return true;
}

static bool list_set(struct engine *engine, const struct set_info *info, struct error *err)
{
    struct set *set = registry_make_room(&engine->registry, err) ? set_new(engine->device, info, err) : NULL;
    if (set) registry_swap(&engine->registry, info->name, set);
    return set != NULL;
}

static bool load_together(struct worker *writer, bool were_stranded, struct stored_set *sets, size_t count,
                          struct error *err)
{
    struct loader loader = {writer->engine, writer->streams[0], 0};
    for (size_t i = 0; i < count; i++)
        if (!list_set(writer->engine, &sets[i].info, err) || !load_or_strand(&loader, &sets[i], GEOMETRY, err))
            return false;
    for (size_t i = 0; i < count; i++) {
        if (!sets[i].stranded && !load_or_strand(&loader, &sets[i], ATTRIBUTES, err)) return false;
        if (sets[i].stranded != were_stranded && !store_note_stranded(writer->engine->store, &sets[i], err))
            return false;
    }
    return true;
}

bool load_stored_sets(struct worker *writer, struct error *err)
{
    struct arena arena = {0};
    struct stored_set *sets;
    size_t count = 0, served = 0;
    writer->streams[0]->builds_programs = true;
    bool ok = store_list_sets(writer->engine->store, &arena, &sets, &count, err);
    while (ok && served < count && !sets[served].stranded) served++;
    ok = ok && load_together(writer, false, sets, served, err) &&
         load_together(writer, true, sets + served, count - served, err);
    writer->streams[0]->builds_programs = false;
    arena_release(&arena);
    return ok;
}
