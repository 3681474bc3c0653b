/* Adds small spheres to the means over a tile of pixels. The items look up the tile's corners between them, each of
 * which serves four pixels. */
#include "kernels/bundle/test.cl"

enum { CORNERS_PER_ITEM = CORNERS_AT_ONCE / BUNDLE_ITEMS };

/* Finds the rectangle of pixels around the bundle's. False if it has too many corners. */
INLINE bool lay_out_corners(const struct scene *scene, struct bundle *bundle, slot_mask present, struct slots *slots)
{
    double2 pixels[BUNDLE_SLOTS];
    double bounds[4] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        pixels[slot] = present >> slot & 1 ? pixel_of(scene->search, scene->io, bundle->probes[member_in(slot)]) : NAN;
        vstore4(fmax((double4)(pixels[slot], -pixels[slot]), vload4(0, bounds)), 0, bounds);
    }
    take_greatest(bundle->common, bounds, 4);
    double2 first = -vload2(1, bounds), corners = vload2(0, bounds) - first + 2;
    if (!(corners.x * corners.y <= MOST_CORNERS)) return false;
    __local struct course *course = &bundle->common->course;
    if (leads()) {
        vstore2(first, 0, course->first_pixel);
        course->corner_columns = corners.y;
        course->corner_count = corners.x * corners.y;
    }
#pragma unroll 2
    for (uint slot = 0; slot < BUNDLE_SLOTS; slot++) {
        double2 own = present >> slot & 1 ? pixels[slot] - first : 0;
        slots->corner[slot] = fma(own.x, corners.y, own.y);
    }
    return true;
}

INLINE void look_up_corners(__global const struct profile *profile, __local struct common *common,
                            const struct footprint *footprint, uint first)
{
    int columns = common->course.corner_columns, per_column = (1 << 16) / columns + 1;
    double first_row = common->course.first_pixel[0], first_column = common->course.first_pixel[1],
           unit = profile->share_unit;
    double across[CORNERS_PER_ITEM], up[CORNERS_PER_ITEM], units[CORNERS_PER_ITEM];
    uint indices[CORNERS_PER_ITEM], cells[CORNERS_PER_ITEM][4] ALIGNED(16);
    TOGETHER (i, CORNERS_PER_ITEM) {
        int index = first + i * BUNDLE_ITEMS, row = index * per_column >> 16;
        struct corner corner = find_corner(footprint, unit, first_row + row, first_column + (index - row * columns));
        across[i] = corner.across;
        up[i] = corner.up;
        units[i] = corner.unit;
        indices[i] = corner.cell;
    }
    ONE_BY_ONE (i, CORNERS_PER_ITEM) *(uint4 *)cells[i] = read_cell(profile, indices[i]);
    __local double *shares = common->passing.corners + first;
    TOGETHER (i, CORNERS_PER_ITEM)
        shares[i * BUNDLE_ITEMS] = share_to_corner((struct corner){across[i], up[i], units[i]}, cells[i]);
}

INLINE void add_footprints(const struct scene *scene, const struct bundle *bundle, uint count, struct slots *slots)
{
    __local struct common *common = bundle->common;
    uint corner_count = common->course.corner_count, columns = common->course.corner_columns;
#pragma unroll 1
    for (uint i = 0; i < count; i++) {
        __local const struct staged *sphere = &common->staged[i];
        if (!sphere->has_footprint) continue;
        struct footprint footprint = {{sphere->centre[0], sphere->centre[1]}, {sphere->centre[2], sphere->scale}};
        SYNC();
#pragma unroll 1
        for (uint first = 0; first < corner_count; first += CORNERS_AT_ONCE)
            look_up_corners(profile_of(scene->search, scene->io), common, &footprint, first + get_local_id(0));
        SYNC();
        double terms[BUNDLE_SLOTS];
        EACH_SLOT_ALONE {
            __local const double *own = common->passing.corners + slots->corner[slot];
            terms[slot] = share_between(own[0], own[1], own[columns], own[columns + 1]);
        }
        EACH_SLOT
            slots->count[slot] += terms[slot] > 0;
        add_terms(sphere, terms, scene->search->width > 1, slots);
    }
}
