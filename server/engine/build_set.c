/* From a write to a table and its tree. */
#include "engine/build_set.h"

#include "device/search/neighbour_radii.h"
#include "device/set/child_layers.h"
#include "device/set/patch.h"

#include <string.h>

static bool build_tree(struct stream *stream, struct set *set, struct stream_timing *spent, struct error *err)
{
    if (set->table.count >= MAX_SPHERES)
        return fail(err, ERROR_TOO_LARGE, "a set holds fewer than %d spheres", MAX_SPHERES);
    tree_build(stream, &set->table, &set->info.cell, &set->tree);
    return stream_finish(stream, spent, err);
}

/* For a set whose tree is over bare centres. Leaves it with radii, and their tree. */
static bool take_radii_from_neighbours(struct stream *stream, unsigned neighbours, struct set *set, struct pacer *pacer,
                                       struct stream_timing *spent, struct error *err)
{
    if (!set->table.count) return true;
    bool ended = find_neighbour_radii(stream, &set->table, &set->tree, neighbours, pacer);
    if (!stream_finish(stream, spent, err) || !ended) return false;
    tree_release(stream->device, &set->tree);
    return build_tree(stream, set, spent, err) &&
           (set->tree.extent.max_radius <= MAX_MAGNITUDE ||
            fail(err, ERROR_BAD_INPUT, "neighbours gives a radius of %g, and the largest allowed is 1e100",
                 set->tree.extent.max_radius));
}

static void describe(struct set *set)
{
    struct set_info *info = &set->info;
    info->count = set->table.count;
    memcpy(info->low, set->tree.extent.low, sizeof info->low);
    memcpy(info->high, set->tree.extent.high, sizeof info->high);
    info->max_radius = set->tree.extent.max_radius;
    info->device_bytes = table_bytes(&set->table) + tree_bytes(&set->tree);
    sphere_list_channels(&set->table.layout, &info->channels);
    info->resident = true;
}

bool build_set(struct stream *stream, const struct set_write *write, struct set *old, struct set *set,
               struct pacer *pacer, struct write_timing *timing, struct error *err)
{
    stream_require(stream, program_of_kernel(KERNEL_FIT_LEVEL));
    if (write->neighbours) stream_require(stream, neighbour_radii_program(&write->cell, stream->device));
    if (write->kind == WRITE_GENERATE)
        table_generate(stream, &write->recipe, &set->table);
    else if (write->kind == WRITE_PATCH)
        table_patch(stream, &old->table, write, &set->table);
    else
        table_put(stream, write, WHOLE_SET, &set->table);
    table_measure(stream, &set->table);
    struct stream_timing spent = {0};
    if (!stream_finish(stream, &spent, err)) return false;

    bool keeps_tree = !write_changes_geometry(write);
    if (keeps_tree)
        set_share_geometry(set, old);
    else if (!build_tree(stream, set, &spent, err))
        return false;
    if (write->neighbours && !take_radii_from_neighbours(stream, write->neighbours, set, pacer, &spent, err))
        return false;
    child_layers_make(stream, &set->table, &set->tree);
    if (!stream_finish(stream, &spent, err)) return false;
    timing->upload = spent.upload + (keeps_tree ? spent.compute : 0);
    timing->build = keeps_tree ? 0 : spent.compute;
    describe(set);
    return true;
}

bool build_geometry(struct stream *stream, const struct sphere_list *list, struct set *set, struct error *err)
{
    table_put(stream, &(struct set_write){.kind = WRITE_PUT, .list = *list}, GEOMETRY, &set->table);
    return stream_finish(stream, NULL, err) && build_tree(stream, set, NULL, err);
}

bool build_attributes(struct stream *stream, const struct sphere_list *list, struct set *set, struct error *err)
{
    table_allocate(stream, stream_keep, ATTRIBUTES, &set->table);
    table_write(stream, list, ATTRIBUTES, &set->table);
    table_measure(stream, &set->table);
    child_layers_make(stream, &set->table, &set->tree);
    if (!stream_finish(stream, NULL, err)) return false;
    describe(set);
    return true;
}
