/* The set and the query as a walk sees them, and which spheres count. */
#include "kernels/probes/probe.cl"
#include "kernels/walk/collector.cl"

/* The first parameters of every kernel that walks, and the start of a struct scene made from them. */
#define SCENE_PARAMETERS                                                                                               \
    struct search search, __global uchar *io, __global const struct part *restrict parts,                              \
        __global const struct node *restrict nodes, __global const float4 *restrict rough,                             \
        __global const double4 *restrict exact, __global const uint *restrict rows, __global const long *restrict ids, \
        __global const struct profile *restrict profile, __global const uchar *restrict attributes,                    \
        __global const uint4 *restrict child_layers, __global const uint *restrict twins,                              \
        __global const double4 *restrict given
#define SCENE_ARGUMENTS                                                                                  \
    &search, parts, nodes, rough, exact, rows, ids, profile, attributes, child_layers, twins, given, io, \
        AT(struct status, io, search.status)

struct scene {
    const struct search *search;
    __global const struct part *parts;
    __global const struct node *nodes;
    __global const float4 *rough;
    __global const double4 *exact;
    __global const uint *rows;
    __global const long *ids;
    __global const struct profile *profile; /* NULL if it is flat, or the mode has no terms. */
    __global const uchar *attributes;
    __global const uint4 *child_layers; /* Two for each node. NULL in a set without layers. */
    __global const uint *twins;    /* See first_twin. NULL if there are none, and for all but surfaces and paths. */
    __global const double4 *given; /* The spheres by row, before any wrapping. */
    __global uchar *io;
    __global struct status *status;
    __global struct hit *pool;
    __global struct page_owner *page_owners;
    __global double *sums;
    __global uchar *paths; /* For collect/path.cl. */
    struct rank *ranks;
};

/* `column` is the weights' or a channel's offset. */
INLINE double weight_in(const struct scene *scene, ulong column, uint row)
{
    if (column == ABSENT) return 1;
    double weight = AT(const double, scene->attributes, column & ~MAGNITUDE_BIT)[row];
    return column & MAGNITUDE_BIT ? fabs(weight) : weight;
}

INLINE ulong channel_column(const struct scene *scene, uint channel)
{
    return channel ? AT(const ulong, scene->io, scene->search->channels)[channel] : scene->search->weights;
}

/* How far from a probe the walk must look. */
INLINE double probe_reach(const struct scene *scene, uint probe_index)
{
    double radius = probe_radius(scene->search, scene->io, probe_index);
    return MEANS ? radius + scene->search->box_reach : radius;
}

/* What wrapping takes off a probe's origin, in periods. */
INLINE double3 wraps_of(const struct scene *scene, uint probe_index)
{
    double3 origin = given_origin(scene->search, scene->io, probe_index);
    return PERIODIC ? periods_in(origin - wrap(origin, scene->search->cell), scene->search->cell) : 0;
}

/* `place` is the sphere's index in tree order. */
INLINE bool is_in_layers(const struct scene *scene, uint place)
{
    const struct search *search = scene->search;
    if (!search->options.filter_layers) return true;
    uint layers = search->layers == ABSENT ? 1 : AT(const uint, scene->attributes, search->layers)[scene->rows[place]];
    return layers & search->options.layers;
}

/* For a query that filters by layers: -1 for each child of the node that holds a sphere in them, and 0 for the rest. */
INLINE int8 children_in_layers(const struct scene *scene, uint node_index)
{
    uint8 layers = 1;
    if (scene->child_layers)
        layers = (uint8)(scene->child_layers[2 * node_index], scene->child_layers[2 * node_index + 1]);
    return (layers & scene->search->options.layers) != 0;
}

INLINE long id_of(const struct scene *scene, uint row)
{
    return scene->ids ? scene->ids[row] : row;
}

/* Twins have the same centre and radius, and one surface: that of the first in the set's order, whose row this is. */
INLINE uint first_twin(const struct scene *scene, uint row)
{
    return scene->twins ? scene->twins[row] : row;
}

/* Whether a probe may exclude the sphere by another id than its own. */
INLINE bool may_be_excluded_twin(const struct scene *scene, uint place)
{
    return scene->twins && scene->twins[scene->rows[place]] != scene->rows[place];
}

/* A probe that excludes the first of twins passes through them all. */
INLINE bool has_excluded_id(const struct scene *scene, uint probe_index, uint place)
{
    long excluded = *PROBE_ROW(const long, scene->search, scene->io, PROBE_EXCLUDE, probe_index);
    uint row = scene->rows[place];
    return id_of(scene, row) == excluded || (scene->twins && id_of(scene, scene->twins[row]) == excluded);
}

/* Of the sphere that a probe excludes, only the image that it lies on, or else the one nearest to its origin. */
INLINE bool is_excluded(const struct scene *scene, uint probe_index, double3 origin, uint place, double3 centre,
                        double3 image)
{
    const struct search *search = scene->search;
    if (!search->excludes || !has_excluded_id(scene, probe_index, place)) return false;
    if (!PERIODIC) return true;
    if (!search->on_surfaces) return all(image == nearest_image(origin - centre, search->cell));
    uint row = scene->rows[place];
    bool is_named = id_of(scene, row) == *PROBE_ROW(const long, search, scene->io, PROBE_EXCLUDE, probe_index);
    double3 outward =
        given_origin(search, scene->io, probe_index) - scene->given[is_named ? row : first_twin(scene, row)].xyz;
    return all(image == periods_in((origin - centre) - outward, search->cell));
}

INLINE bool starts_inside(const struct contact *contact, double from)
{
    return contact->approach - contact->half_chord <= from;
}
