/* The worker for writes. It builds the next version of a set aside, stores it, and only then makes it current. */
#include "engine/jobs.h"
#include "store/store.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool within_max_spheres(const struct engine *engine, uint64_t count, struct error *err)
{
    uint64_t most = MIN(engine->config.max_spheres, MAX_SPHERES - 1);
    return count <= most ||
           fail(err, ERROR_TOO_LARGE,
                "the set would have %" PRIu64 " spheres; the limit is %" PRIu64 " (--max-spheres)", count, most);
}

static bool radii_suit_period(const struct set_info *info, struct error *err)
{
    for (size_t axis = 0; axis < 3; axis++)
        if (info->period[axis] > 0 && 2 * info->max_radius >= info->period[axis])
            return fail(err, ERROR_BAD_INPUT, "a sphere has radius %g, which must stay below half the period %g",
                        info->max_radius, info->period[axis]);
    return true;
}

/* Puts the set that `write` describes on the device, and completes its description. */
static bool make_resident(struct stream *stream, const struct set_write *write, const struct set *old, struct set *set,
                          struct write_timing *timing, struct error *err)
{
    struct set_info *info = &set->info;
    if (write->kind == WRITE_GENERATE)
        table_generate(stream, &write->recipe, &set->table);
    else if (write->kind == WRITE_PATCH)
        table_patch(stream, &old->table, write, &set->table);
    else
        table_upload(stream, &write->list, &set->table);
    if (set->table.count >= MAX_SPHERES)
        error_set(&stream->error, ERROR_TOO_LARGE, "a set holds fewer than %d spheres", MAX_SPHERES);
    tree_build(stream, &set->table, info->period, &set->tree);
    search_prepare(stream, tree_is_periodic(&set->tree));
    struct stream_timing spent = {0};
    if (!stream_finish(stream, &spent, err)) return false;

    timing->upload = spent.upload;
    timing->build = spent.compute;
    info->count = set->table.count;
    memcpy(info->low, set->tree.extent.low, sizeof info->low);
    memcpy(info->high, set->tree.extent.high, sizeof info->high);
    info->max_radius = set->tree.extent.max_radius;
    info->device_bytes = table_bytes(&set->table) + tree_bytes(&set->tree);
    info->resident = true;
    return true;
}

struct row_source {
    struct stream *stream;
    const struct table *table;
};

static bool read_rows(void *context, size_t first, size_t count, struct arena *arena, struct sphere_list *rows,
                      struct error *err)
{
    const struct row_source *source = context;
    return table_download(source->stream, source->table, first, count, arena, rows, err);
}

static bool store_version(struct worker *worker, const struct set_write *write, const struct set *old, struct set *set,
                          struct error *err)
{
    struct store *store = worker->engine->store;
    struct row_source source = {worker->streams[0], &set->table};
    if (!store_next_version(store, &set->info.version, err)) return false;
    if (!set->info.durable) return !old || !old->info.durable || store_delete_set(store, set->info.name, err);
    if (write->kind == WRITE_PATCH) return store_patch_set(store, &set->info, write, read_rows, &source, err);
    return store_write_set(store, &set->info, read_rows, &source, err);
}

static struct set *new_version(struct engine *engine, struct job *job, const struct set *old)
{
    const struct set_write *write = &job->write;
    bool patch = write->kind == WRITE_PATCH;
    if (!(patch ? job_finds_resident_set(job, old) : job_accepts_version(job, old))) return NULL;
    if (!within_max_spheres(engine, write->kind == WRITE_GENERATE ? write->recipe.count : write->list.count,
                            &job->error))
        return NULL;

    struct set_info info = {.durable = patch ? old->info.durable : write->durable};
    memcpy(info.name, job->set, sizeof info.name);
    memcpy(info.period, patch ? old->info.period : write->period, sizeof info.period);
    return registry_make_room(&engine->registry, &job->error) ? set_new(engine->device, &info, &job->error) : NULL;
}

static void write_set(struct worker *worker, struct job *job, const struct set *old)
{
    struct engine *engine = worker->engine;
    struct error *err = &job->error;
    struct set *set = new_version(engine, job, old);
    bool ok = set && make_resident(worker->streams[0], &job->write, old, set, &job->write_timing, err) &&
              within_max_spheres(engine, set->info.count, err) && radii_suit_period(&set->info, err);
    double built_ms = now_ms();
    if (!ok || !store_version(worker, &job->write, old, set, err)) {
        check_device(engine, worker->streams[0], err);
        set_release(set);
        return;
    }
    job->write_timing.store = now_ms() - built_ms;
    job->info = set->info;
    job->created = !old;
    registry_swap(&engine->registry, job->set, set);
}

static void delete_set(struct engine *engine, struct job *job, const struct set *old)
{
    if (job_finds_set(job, old) && (!old->info.durable || store_delete_set(engine->store, job->set, &job->error)))
        registry_swap(&engine->registry, job->set, NULL);
}

void *run_writer(void *argument)
{
    struct worker *worker = argument;
    struct engine *engine = worker->engine;
    for (struct job *job; (job = queue_take(&worker->queue));) {
        job->write_timing.queue = now_ms() - job->submitted_ms;
        job->target = registry_find(&engine->registry, job->set);
        if (job->write.kind == WRITE_DELETE)
            delete_set(engine, job, job->target);
        else
            write_set(worker, job, job->target);
        job_finish(engine, job);
    }
    return NULL;
}

static bool load_set(struct worker *writer, const struct set_info *info, struct error *err)
{
    struct engine *engine = writer->engine;
    struct set *set = registry_make_room(&engine->registry, err) ? set_new(engine->device, info, err) : NULL;
    if (!set) return false;
    set->info.durable = true;
    set->info.resident = false;
    registry_swap(&engine->registry, info->name, set);

    struct arena arena = {0};
    struct set_write write = {.kind = WRITE_PUT};
    struct write_timing timing;
    struct error problem;
    bool loaded = store_read_set(engine->store, info->name, &arena, &write.list, &problem) &&
                  make_resident(writer->streams[0], &write, NULL, set, &timing, &problem);
    arena_release(&arena);
    if (loaded) return true;

    tree_release(engine->device, &set->tree);
    table_release(engine->device, &set->table);
    if (problem.code != ERROR_DEVICE_MEMORY && problem.code != ERROR_HOST_MEMORY)
        return fail(err, problem.code, "cannot load set %s: %s", info->name, problem.detail);
    fprintf(stderr, "raysphere: set %s stays on disk and cannot be queried: %s\n", info->name, problem.detail);
    return true;
}

bool load_stored_sets(struct worker *writer, struct error *err)
{
    struct arena arena = {0};
    struct set_info *sets;
    size_t count = 0;
    bool ok = store_list_sets(writer->engine->store, &arena, &sets, &count, err);
    for (size_t i = 0; ok && i < count; i++) ok = load_set(writer, &sets[i], err);
    arena_release(&arena);
    return ok;
}
