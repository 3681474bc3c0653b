/* Reference counts, and a sorted array of names. */
#include "engine/sets.h"

#include <stdlib.h>
#include <string.h>

struct set *set_new(struct device *device, const struct set_info *info, struct error *err)
{
    struct set *set = block_new(sizeof *set, err);
    struct shared_geometry *geometry = set ? block_new(sizeof *geometry, err) : NULL;
    if (!geometry) {
        block_free(set);
        return NULL;
    }
    *geometry = (struct shared_geometry){.users = 1, .twins = NO_TWINS_YET};
    *set = (struct set){.references = 1, .device = device, .info = *info, .geometry = geometry};
    return set;
}

void set_release(struct set *set)
{
    if (!set || --set->references) return;
    if (--set->geometry->users) {
        table_lend_geometry(&(struct table){0}, &set->table);
        table_release(set->device, &set->table);
    } else {
        set_clear(set);
        block_free(set->geometry);
    }
    block_free(set);
}

void set_share_geometry(struct set *set, const struct set *old)
{
    block_free(set->geometry);
    set->geometry = old->geometry;
    set->geometry->users++;
    table_lend_geometry(&old->table, &set->table);
    set->tree = old->tree;
}

void set_clear(struct set *set)
{
    twins_release(set->device, &set->geometry->twins);
    tree_release(set->device, &set->tree);
    table_release(set->device, &set->table);
}

void registry_init(struct registry *registry)
{
    *registry = (struct registry){0};
    registry->lock = BRIEF_LOCK;
}

void registry_destroy(struct registry *registry)
{
    for (size_t i = 0; i < registry->count; i++) set_release(registry->sets[i]);
    free(registry->sets);
    pthread_mutex_destroy(&registry->lock);
}

/* With the lock held. `place` gets where the name is, or would go. */
static struct set *look_up(const struct registry *registry, const char *name, size_t *place)
{
    size_t low = 0, high = registry->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(registry->sets[middle]->info.name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *place = low;
    return low < registry->count && strcmp(registry->sets[low]->info.name, name) == 0 ? registry->sets[low] : NULL;
}

struct set *registry_find(struct registry *registry, const char *name)
{
    size_t place;
    pthread_mutex_lock(&registry->lock);
    struct set *set = look_up(registry, name, &place);
    if (set) set->references++;
    pthread_mutex_unlock(&registry->lock);
    return set;
}

struct set_info *registry_list(struct registry *registry, struct arena *arena, size_t *count, struct error *err)
{
    pthread_mutex_lock(&registry->lock);
    *count = registry->count;
    struct set_info *infos = arena_alloc(arena, *count * sizeof *infos, err);
    for (size_t i = 0; infos && i < *count; i++) infos[i] = registry->sets[i]->info;
    pthread_mutex_unlock(&registry->lock);
    return infos;
}

bool registry_make_room(struct registry *registry, struct error *err)
{
    if (registry->count < registry->capacity) return true;
    size_t capacity = 2 * registry->capacity + 1;
    pthread_mutex_lock(&registry->lock);
    struct set **sets = reallocarray(registry->sets, capacity, sizeof(struct set *));
    if (sets) {
        registry->sets = sets;
        registry->capacity = capacity;
    }
    pthread_mutex_unlock(&registry->lock);
    return sets || fail(err, ERROR_HOST_MEMORY, "the host has no room for another set");
}

void registry_swap(struct registry *registry, const char *name, struct set *set)
{
    size_t place;
    pthread_mutex_lock(&registry->lock);
    struct set *old = look_up(registry, name, &place);
    size_t from = place + (old != NULL), to = place + (set != NULL);
    memmove(&registry->sets[to], &registry->sets[from], (registry->count - from) * sizeof(struct set *));
    registry->count = registry->count - from + to;
    if (set) registry->sets[place] = set;
    pthread_mutex_unlock(&registry->lock);
    set_release(old);
}
