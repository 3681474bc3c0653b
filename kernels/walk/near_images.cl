/* The images of a periodic part, from the nearest to a point outward. */
#include "kernels/walk/ball.cl"

/* A block of them grows by a layer at a time, on the side where that is nearest to the point. */
struct image_block {
    int3 low, high;   /* With the newest layer. */
    int3 first, last; /* Of that layer. */
    int3 current;
};

INLINE bool step_in_layer(struct image_block *block)
{
    if (++block->current.x <= block->last.x) return true;
    block->current.x = block->first.x;
    if (++block->current.y <= block->last.y) return true;
    block->current.y = block->first.y;
    return ++block->current.z <= block->last.z;
}

/* How many cells from the first the search may have to go, along any edge. In a rectangular cell, a sphere's `limit`
 * nearest images lie within 2 + limit / 2, and if none within 1 has counted, then none will. A compact basis leans only
 * so far, which makes that at most five times as many; its nearest image lies within 2, and the next within 3. */
INLINE double farthest_layer(const struct search *search, bool has_hits)
{
    if (IS_TILTED(search->cell)) return has_hits ? 7 + 2.5 * search->limit : 2 + search->excludes;
    return has_hits ? 2 + search->limit / 2 : 1;
}

/* False once all other images are out of reach. */
INLINE bool next_near_image(const struct scene *scene, const struct walker *walker, __global const struct part *part,
                            struct image_block *block)
{
    if (step_in_layer(block)) return true;
    const struct search *search = scene->search;
    double3 period = TRIPLE(search->cell.period);
    double3 centre = TRIPLE(part->cell_centre) - along_normals(walker->probe.origin, search->cell);
    double3 half_size = TRIPLE(part->cell_half_size) * (1 + 1e-7) + 1e-7 * period + DOUBLE_MARGIN * fabs(centre);
    if (IS_TILTED(search->cell)) half_size += DOUBLE_MARGIN * inner(fabs(walker->probe.origin), 1);
    double3 low = convert_double3(block->low), high = convert_double3(block->high);
    double most = farthest_layer(search, walker->count);
    double3 below = (period > 0) & (low > -most) ? (1 - low) * period - centre - half_size : INFINITY;
    double3 above = (period > 0) & (high < most) ? (1 + high) * period + centre - half_size : INFINITY;
    double3 sides = below < above ? below : above, open = period > 0 ? 0 : fabs(centre) - half_size;
    double nearest = smaller(sides.x, smaller(sides.y, sides.z));
    open = open > 0 ? open : 0;
    double distance = nearest > 0 ? sqrt(fma(nearest, nearest, inner(open, open))) : nearest;
    if (nearest == INFINITY || distance > reach_of(scene, walker)) return false;

    int3 axis = sides.x == nearest ? (int3)(-1, 0, 0) : sides.y == nearest ? (int3)(0, -1, 0) : (int3)(0, 0, -1);
    int3 downward = axis & convert_int3(below < above), upward = axis & ~downward;
    block->low += downward;
    block->high -= upward;
    block->current = block->first = upward ? block->high : block->low;
    block->last = downward ? block->low : block->high;
    return true;
}
