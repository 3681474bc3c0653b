/* Lays out the boxes, and chooses which spheres are wide enough to be read at their centres. */
#include "device/search/boxes.h"

#include "base/vector.h"
#include "device/search/profile_tables.h"

/* A kernel's spread, in the longest side of a box, from which the centres keep a sphere's total to 1e-4 and its boxes
 * to 1%. The grid's edge makes their error one of second order. */
#define WIDE_FOR_PIXELS 2.8
#define WIDE_FOR_CELLS 3.2
#define WIDE_IF_CUT 20
#define WIDENED 1.55
#define WIDENED_IF_CUT 7

/* A ball can stand only for a square pixel. */
#define LARGEST_ASPECT_TO_WIDEN 1.001

/* Likewise the radius of a flat profile, whose rim makes that error one of lower order still. */
#define FLAT_WIDE_FOR_PIXELS 127
#define FLAT_WIDE_FOR_CELLS 512

/* In a periodic set, two faces of a grid may be one, which they place alike only to rounding. A sphere on it is shared
 * out as if a side had at most this many of its radii. */
#define FINEST_SCALE_AT_A_SEAM 0x1p26

struct boxes boxes_for(const struct search_request *request)
{
    const struct query *query = request->query;
    const struct probe_source *grid = &query->probes.source;
    bool rays = query->options.kind == KIND_RAYS;
    struct boxes boxes = {.first = (double)(grid->first + request->first),
                          .finest_scale = tree_is_periodic(request->tree) ? FINEST_SCALE_AT_A_SEAM : 0x1p600};
    memcpy(boxes.origin, grid->origin, sizeof boxes.origin);
    struct vector axes[3];
    double longest = 0;
    for (size_t i = 0; i < 3; i++) {
        bool along_rays = rays && i == 2;
        struct vector step = vector_at(along_rays ? probe_row(&query->probes, PROBE_VECTOR, 0) : grid->steps[i]);
        axes[i] = unit_along(step);
        boxes.sides[i] = along_rays ? longest : length_of(step);
        boxes.per_side[i] = 1 / boxes.sides[i];
        boxes.shape[i] = (double)grid->shape[i];
        boxes.per_shape[i] = 1 / boxes.shape[i];
        longest = fmax(longest, boxes.sides[i]);
    }
    /* The angles are right only to 1e-9, so each gauge is made blind to the other two axes. */
    for (size_t i = 0; i < 3; i++) {
        struct vector normal = cross(axes[(i + 1) % 3], axes[(i + 2) % 3]);
        vector_store(scaled(normal, boxes.per_side[i] / inner(normal, axes[i])), boxes.gauges[i]);
    }

    if (profile_is_flat(query->options.profile)) {
        boxes.wide_radii[0][0] = boxes.wide_radii[0][1] = longest * (rays ? FLAT_WIDE_FOR_PIXELS : FLAT_WIDE_FOR_CELLS);
        return boxes;
    }
    double spread = profile_spread(query->options.profile);
    double unit = longest / spread;
    boxes.wide_radii[0][0] = unit * (rays ? WIDE_FOR_PIXELS : WIDE_FOR_CELLS);
    boxes.wide_radii[0][1] = unit * WIDE_IF_CUT;
    boxes.wide_radii[1][0] = unit * WIDENED;
    boxes.wide_radii[1][1] = unit * WIDENED_IF_CUT;
    /* Bins and a flow would show that the sphere has grown along the rays too. */
    bool shows_depth = has_distance_bins(&query->options) || query->options.hubble != 0;
    if (rays && !shows_depth && longest <= LARGEST_ASPECT_TO_WIDEN * fmin(boxes.sides[0], boxes.sides[1]))
        boxes.widening = unit * unit / 12;
    boxes.warp = 0.5 / pow(spread * OCTANT_CELLS, 2);
    return boxes;
}

double box_reach(const struct query *query)
{
    if (query->options.sampling != SAMPLING_AREA) return 0;
    const struct probe_source *grid = &query->probes.source;
    double diagonal = 0;
    for (size_t i = 0; i < 3; i++) diagonal = hypot(diagonal, length_of(vector_at(grid->steps[i])));
    return 0.501 * diagonal;
}
