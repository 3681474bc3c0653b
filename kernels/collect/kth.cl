/* Keeps the distance to the `limit`-th nearest centre, and makes it the radius of the probe's own sphere.
 *
 * The probes are the centres of a set whose radii are 0, so a probe's index is a row, and a gap is a distance. The
 * nearest so far form a heap with four children to a node. Its root is the walker's bound, and the rest lies in the
 * work-item's share of `scene->pool`. `scene->sums` is the spheres that get the radii. */
#define LIMITED 1
#include "kernels/walk/walker.cl"

struct collector {
    uint unused;
};

/* Family f is the children of entry f - 1, and family 0 those of the root. */
INLINE uint family_count(const struct search *search)
{
    return (search->limit + 2) / 4;
}

INLINE __global double4 *families_of(const struct scene *scene)
{
    return (__global double4 *)scene->pool + get_global_id(0) * family_count(scene->search);
}

INLINE bool needs_rows(const struct search *search)
{
    return false;
}

/* The entries that only fill up the last family are below any distance. */
INLINE void begin_collecting(const struct scene *scene, struct walker *walker, struct collector *collector, uint slice)
{
    for (uint family = 0; family < family_count(scene->search); family++) {
        long4 is_used = (long4)(1, 2, 3, 4) + 4 * family < scene->search->limit;
        families_of(scene)[family] = is_used ? (double4)INFINITY : (double4)-1;
    }
}

/* Takes the root out and `distance` in. Returns the new root. */
INLINE double replace_farthest(__global double4 *families, uint count, double distance)
{
    double root = distance;
    uint family = 0;
#pragma unroll 1
    while (family < count) {
        double4 children = families[family];
        double low = larger(children.x, children.y), high = larger(children.z, children.w), most = larger(low, high);
        if (most <= distance) break;
        if (family)
            ((__global double *)families)[family - 1] = most;
        else
            root = most;
        family = 4 * family + 1 + (low > high ? children.y > children.x : 2 + (children.w > children.z));
    }
    if (family) ((__global double *)families)[family - 1] = distance;
    return root;
}

INLINE void collect(const struct scene *scene, struct walker *walker, struct collector *collector, uint place)
{
    struct meeting meeting;
    meets(scene, walker->probe_index, &walker->probe, walker->image, place, &meeting);
    if (meeting.contact.distance >= walker->bound.distance) return;
    walker->count = 1;
    walker->bound.distance =
        replace_farthest(families_of(scene), family_count(scene->search), meeting.contact.distance);
    /* Or each of a million coincident centres would go on to test all the others. */
    if (walker->bound.distance == 0) walker->state = SATISFIED;
}

INLINE void end_collecting(const struct scene *scene, struct walker *walker, struct collector *collector)
{
    scene->sums[4 * (ulong)walker->probe_index + 3] = walker->bound.distance;
}
