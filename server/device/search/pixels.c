/* Chooses which spheres are wide enough to be read at the pixels' centres. */
#include "device/search/pixels.h"

#include "base/vector.h"

/* Radii, in the longer side of a pixel, from which the centres keep a sphere's total to 1e-4 and its pixels to 1%. The
 * image's edge makes their error one of second order, and a flat profile's rim one of lower order still. */
#define WIDE 13
#define WIDE_IF_CUT 64
#define WIDE_IF_FLAT 128

/* In a periodic set, two edges of an image may be one line, which they place alike only to rounding. A sphere on it is
 * shared out as if it had at least this radius, in the shorter side of a pixel. */
#define SMALLEST_SEAM_RADIUS 0x1p-26

static double wide_radius(const struct query *query, double if_smooth)
{
    const struct probe_source *grid = &query->probes.source;
    return (profile_is_flat(query->options.profile) ? WIDE_IF_FLAT : if_smooth) *
           fmax(length_of(vector_at(grid->steps[0])), length_of(vector_at(grid->steps[1])));
}

struct pixels pixels_for(const struct search_request *request)
{
    const struct query *query = request->query;
    const struct probe_source *grid = &query->probes.source;
    struct pixels pixels = {
        .first = grid->first + request->first,
        .range = {probe_real(&query->probes, PROBE_MIN_DISTANCE, 0), probe_real(&query->probes, PROBE_MAX_DISTANCE, 0)},
        .wide_radius = wide_radius(query, WIDE),
        .wide_cut_radius = wide_radius(query, WIDE_IF_CUT)};
    memcpy(pixels.origin, grid->origin, sizeof pixels.origin);
    struct vector axes[3] = {unit_along(vector_at(grid->steps[0])), unit_along(vector_at(grid->steps[1])),
                             unit_along(vector_at(probe_row(&query->probes, PROBE_VECTOR, 0)))};
    for (size_t i = 0; i < 2; i++) {
        pixels.shape[i] = grid->shape[i];
        pixels.sides[i] = length_of(vector_at(grid->steps[i]));
        pixels.per_side[i] = 1 / pixels.sides[i];
    }
    /* The angles are right only to 1e-9, so each gauge is made blind to the other two axes. */
    for (size_t i = 0; i < 3; i++) {
        struct vector normal = cross(axes[(i + 1) % 3], axes[(i + 2) % 3]);
        vector_store(scaled(normal, (i < 2 ? pixels.per_side[i] : 1) / inner(normal, axes[i])), pixels.gauges[i]);
    }
    double share = tree_is_periodic(request->tree) ? SMALLEST_SEAM_RADIUS : 0x1p-600;
    pixels.smallest_radius = fmax(share * fmin(pixels.sides[0], pixels.sides[1]), 1e-200);
    return pixels;
}

double pixel_reach(const struct search_request *request)
{
    const struct query *query = request->query;
    if (query->options.sampling != SAMPLING_AREA) return 0;
    const struct probe_source *grid = &query->probes.source;
    double diagonal = hypot(length_of(vector_at(grid->steps[0])), length_of(vector_at(grid->steps[1])));
    double largest = request->tree->extent.max_radius + probe_real(&query->probes, PROBE_RADIUS, 0);
    /* The quadrant table spreads what lies in a cell over all of it, also beyond the rim. */
    return 0.501 * diagonal + fmin(largest, wide_radius(query, WIDE_IF_CUT)) * M_SQRT2 / QUADRANT_CELLS;
}
