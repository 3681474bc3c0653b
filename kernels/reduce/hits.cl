/* Writes the fields of ordered hits. */
#include "kernels/geometry/profile.cl"
#include "kernels/probes/probe.cl"
#include "kernels/reduce/sort_hits.cl"

INLINE double term_of_hit(struct kernel_shape shape, const struct probe *probe, double3 offset, double radius,
                          bool rays)
{
    struct contact contact;
    touches(probe, offset, radius, rays, &contact);
    return rays ? ray_term(shape, &contact, radius, probe->from, probe->to, 1) : point_term(shape, &contact, radius, 1);
}

/* The fields that the walk does not keep, worked out again from the probe and the stored sphere. */
INLINE void put_geometry(struct output out, __global const struct profile *profile, __global const struct hit *hit,
                         __global const double4 *spheres, const struct basis *basis, ulong row)
{
    const struct search *search = out.search;
    double4 sphere = spheres[hit->row];
    bool rays = search->options.kind == KIND_RAYS;
    struct probe probe = load_probe(search, out.io, hit->probe, rays, search->periodic);
    double3 origin = given_origin(search, out.io, hit->probe), offset = sphere.xyz - origin, image = 0;
    if (search->periodic) {
        double3 centre = wrap(sphere.xyz, search->cell);
        image = unpack_image(hit->image, periods_in(hit->distance * probe.unit, search->cell));
        offset = exact_offset(offset_to_image(probe.origin, centre, image, search->cell), probe.origin, image,
                              sphere.w + probe_radius(search, out.io, hit->probe),
                              PROBE_ROW(const double, search, out.io, PROBE_ORIGIN, hit->probe), spheres, &hit->row,
                              search->cell);
        image += periods_in(origin - probe.origin, search->cell) - periods_in(sphere.xyz - centre, search->cell);
    }
    struct contact contact = pass_centre(&probe, offset, rays);

    put_triple(out, search->columns[FIELD_SPHERE], 4 * row, sphere.xyz);
    put_field(out, search->columns[FIELD_SPHERE], 4 * row + 3, sphere.w);
    put_triple(out, search->columns[FIELD_POSITION], 3 * row, fma(hit->distance, probe.unit, origin));
    put_field(out, search->columns[FIELD_APPROACH], row, contact.approach);
    put_field(out, search->columns[FIELD_IMPACT], row, sqrt(contact.impact_squared));
    if (search->columns[FIELD_NORMAL] != ABSENT)
        put_triple(out, search->columns[FIELD_NORMAL], 3 * row, unit_along(fma(hit->distance, probe.unit, -offset)));
    if (search->columns[FIELD_TERM] != ABSENT)
        put_field(out, search->columns[FIELD_TERM], row,
                  term_of_hit(shape_of(search, profile), &probe, offset,
                              sphere.w + probe_radius(search, out.io, hit->probe), rays));
    if (search->columns[FIELD_IMAGE] == ABSENT) return;
    vstore3(convert_long3_sat(COMBINE(basis->counts, image)), row, AT(long, out.columns, search->columns[FIELD_IMAGE]));
    double3 most = fabs(image.x * TRIPLE(basis->counts[0])) + fabs(image.y * TRIPLE(basis->counts[1])) +
                   fabs(image.z * TRIPLE(basis->counts[2]));
    if (!(largest_magnitude(most) <= 0x1p50)) atomic_or(&status_of(out)->overflow, 1);
}

/* A work-item takes a place in the ordered lists; or, if `search.one_slot_each`, a probe and its slot of the pool. */
KERNEL(GROUP)
report_hits(struct search search, __global uchar *io, __global const struct hit *restrict hits,
            __global const uint *restrict starts, __global const uint *restrict order,
            __global const double4 *restrict spheres, __global const long *restrict ids,
            __global const uint *restrict places_in_order, __global const struct profile *restrict profile,
            __global uchar *columns, struct basis basis)
{
    struct output out = {&search, io, columns};
    uint item = get_global_id(0);
    if (search.one_slot_each) {
        if (!hits_fit(&search, status_of(out)) || item >= search.probe_count || starts[item + 1] == starts[item])
            return;
    } else if (!has_hit(&search, io)) {
        return;
    }
    if (!search.one_slot_each) fetch_later_hit(hits, order, item, status_of(out)->hits);
    __global const struct hit *stored = &hits[search.one_slot_each ? item : order[item]];
    struct hit hit = *stored;
    uint rank = search.one_slot_each ? 0 : item - starts[hit.probe * search.slices];
    if (rank >= search.limit) return;

    uint row = first_row_of(out, hit.probe) + rank;
    if (search.columns[FIELD_ID] != ABSENT)
        AT(long, columns, search.columns[FIELD_ID])[row] = ids ? ids[hit.row] : hit.row;
    if (search.columns[FIELD_ROW] != ABSENT)
        AT(long, columns, search.columns[FIELD_ROW])[row] = places_in_order ? places_in_order[hit.row] : hit.row;
    put_field(out, search.columns[FIELD_GAP], row, hit.distance);
    put_field(out, search.columns[FIELD_DISTANCE], row, search.options.kind == KIND_RAYS ? hit.distance : hit.exit);
    put_field(out, search.columns[FIELD_EXIT], row, hit.exit);
    if (spheres) put_geometry(out, profile, stored, spheres, &basis, row);
}
