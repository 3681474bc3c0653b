/* Versions of sets, and the names that lead to the current ones. A version never changes, and lives while anything
 * refers to it, so a reader neither waits for a write nor sees half of one. Any thread may call. */
#pragma once

#include "device/set/twins.h"

struct set {
    atomic_uint references;
    struct device *device;
    struct set_info info;
    struct table table;
    struct tree tree;
    struct shared_geometry {
        atomic_uint users; /* The versions that share the spheres, the ids, the order and the tree. */
        struct twins twins;
    } * geometry;
};

/* An empty version with one reference. */
struct set *set_new(struct device *device, const struct set_info *info, struct error *err);
void set_release(struct set *set);

/* For a set whose table has only its attributes. */
void set_share_geometry(struct set *set, const struct set *old);

/* Empties a version that shares nothing, and that nothing reads. */
void set_clear(struct set *set);

struct registry {
    pthread_mutex_t lock;
    struct set **sets; /* By name. */
    size_t count, capacity;
};

void registry_init(struct registry *registry);
void registry_destroy(struct registry *registry);

/* A reference to the current version, or NULL. */
struct set *registry_find(struct registry *registry, const char *name);

struct set_info *registry_list(struct registry *registry, struct arena *arena, size_t *count, struct error *err);

/* The rest are for the one thread that writes. */

/* Makes sure that the next registry_swap cannot fail. */
bool registry_make_room(struct registry *registry, struct error *err);

/* Makes `set`, whose reference it takes over, the current version of the name. NULL removes the name. */
void registry_swap(struct registry *registry, const char *name, struct set *set);
