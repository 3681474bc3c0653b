/* Writes the answers as they go to the host: offsets, and then a value for each probe or a column for each field. */

struct output {
    const struct search *search;
    __global uchar *io, *columns;
};

INLINE __global struct status *status_of(struct output out)
{
    return AT(struct status, out.io, out.search->status);
}

/* Where a probe's rows begin in this launch's columns. */
INLINE uint first_row_of(struct output out, uint probe)
{
    return AT(const ulong, out.io, out.search->offsets)[probe] - out.search->first_row;
}

INLINE void put_real(struct output out, __global uchar *reals, ulong index, double value)
{
    if (out.search->single_precision)
        AT(float, reals, 0)[index] = value;
    else
        AT(double, reals, 0)[index] = value;
    if (out.search->single_precision ? !isfinite((float)value) : !isfinite(value))
        atomic_or(&status_of(out)->overflow, 1);
}

INLINE void put_field(struct output out, ulong column, ulong index, double value)
{
    if (column != ABSENT) put_real(out, out.columns + column, index, value);
}

INLINE void put_triple(struct output out, ulong column, ulong index, double3 value)
{
    put_field(out, column, index, value.x);
    put_field(out, column, index + 1, value.y);
    put_field(out, column, index + 2, value.z);
}

/* The fields that the walk does not keep, worked out again from the probe and the stored sphere. */
INLINE void put_geometry(struct output out, const struct hit *hit, double4 sphere, ulong row)
{
    const struct search *search = out.search;
    struct probe probe = load_probe(search, out.io, hit->probe, search->rays, search->periodic);
    double3 origin = given_origin(search, out.io, hit->probe), offset = sphere.xyz - origin, image = 0;
    if (search->periodic) {
        double3 centre = wrap(sphere.xyz, search->cell);
        image = unpack_image(hit->image);
        offset = offset_to_image(probe.origin, centre, image, search->cell);
        image += periods_in(origin - probe.origin, search->cell) - periods_in(sphere.xyz - centre, search->cell);
    }
    struct contact contact = pass_centre(&probe, offset);

    put_triple(out, search->columns[COLUMN_SPHERE], 4 * row, sphere.xyz);
    put_field(out, search->columns[COLUMN_SPHERE], 4 * row + 3, sphere.w);
    put_triple(out, search->columns[COLUMN_POSITION], 3 * row, fma(hit->distance, probe.unit, origin));
    put_field(out, search->columns[COLUMN_APPROACH], row, contact.approach);
    put_field(out, search->columns[COLUMN_IMPACT], row, sqrt(contact.impact_squared));
    if (search->columns[COLUMN_IMAGE] == ABSENT) return;
    vstore3(convert_long3_sat(image), row, AT(long, out.columns, search->columns[COLUMN_IMAGE]));
    if (!(largest_magnitude(image) <= 0x1p50)) atomic_or(&status_of(out)->overflow, 1);
}

/* A work-item takes a probe, and says how many of its hits the limit lets through. */
KERNEL(GROUP) limit_counts(struct search search, __global const uint *starts, __global uint *row_counts)
{
    uint probe = get_global_id(0);
    if (probe >= search.probe_count) return;
    struct list list = list_of(&search, starts, probe);
    row_counts[probe] = min(list.end - list.first, search.limit);
}

/* A work-item takes a probe, and one more closes the offsets. `row_starts` is NULL if every hit is a row. */
KERNEL(GROUP)
report_probes(struct search search, __global uchar *io, __global const uint *starts, __global const uint *row_starts,
              __global const double *sums)
{
    struct output out = {&search, io, 0};
    uint probe = get_global_id(0);
    if (probe > search.probe_count) return;
    uint first_hit = starts[probe * search.slices], first_row = row_starts ? row_starts[probe] : first_hit;
    AT(ulong, io, search.offsets)[probe] = search.first_row + first_row;
    if (probe == search.probe_count) {
        status_of(out)->hits = first_hit;
        status_of(out)->rows = first_row;
        return;
    }

    uint count = starts[(probe + 1) * search.slices] - first_hit;
    if (search.answer == ANSWER_COUNT) {
        AT(long, io, search.values)[probe] = count;
    } else if (search.answer == ANSWER_ANY) {
        io[search.values + probe] = count > 0;
    } else if (search.answer == ANSWER_SUM) {
        double sum = 0;
        for (uint slice = 0; slice < search.slices; slice++) sum += sums[probe * search.slices + slice];
        put_real(out, io + search.values, probe, sum);
    } else if (count > search.sorted_run) {
        atomic_max(&status_of(out)->longest, count);
    }
}

/* A work-item takes a place in the ordered lists; or, if `search.one_slot_each`, a probe and its slot of the pool. */
KERNEL(GROUP)
report_hits(struct search search, __global uchar *io, __global const struct hit *restrict hits,
            __global const uint *restrict starts, __global const uint *restrict order,
            __global const double4 *restrict spheres, __global const long *restrict ids, __global uchar *columns)
{
    struct output out = {&search, io, columns};
    uint item = get_global_id(0);
    if (search.one_slot_each) {
        if (!hits_fit(&search, status_of(out)) || item >= search.probe_count || starts[item + 1] == starts[item])
            return;
    } else if (!has_hit(&search, io)) {
        return;
    }
    struct hit hit = hits[search.one_slot_each ? item : order[item]];
    uint rank = search.one_slot_each ? 0 : item - starts[hit.probe * search.slices];
    if (rank >= search.limit) return;

    uint row = first_row_of(out, hit.probe) + rank;
    if (search.columns[COLUMN_ID] != ABSENT)
        AT(long, columns, search.columns[COLUMN_ID])[row] = ids ? ids[hit.row] : hit.row;
    put_field(out, search.columns[COLUMN_DISTANCE], row, hit.distance);
    put_field(out, search.columns[COLUMN_EXIT], row, hit.exit);
    if (spheres) put_geometry(out, &hit, spheres[hit.row], row);
}

/* A work-item merges the chords of one ray. It runs twice for intervals: with `row_counts` to count them, and then with
 * `columns` to write them. */
KERNEL(GROUP)
report_intervals(struct search search, __global uchar *io, __global const struct hit *restrict hits,
                 __global const uint *restrict starts, __global const uint *restrict order,
                 __global uint *restrict row_counts, __global uchar *columns)
{
    struct output out = {&search, io, columns};
    uint probe = get_global_id(0), count = 0;
    if (probe >= search.probe_count) return;
    struct list list = hits_fit(&search, status_of(out)) ? list_of(&search, starts, probe) : (struct list){0, 0};
    double covered = 0;
    for (uint i = list.first; i < list.end; count++) {
        double from = hits[order[i]].distance, to = from;
        for (; i < list.end && hits[order[i]].distance <= to; i++) to = larger(to, hits[order[i]].exit);
        covered += to - from;
        if (!columns) continue;
        put_field(out, search.columns[COLUMN_DISTANCE], first_row_of(out, probe) + count, from);
        put_field(out, search.columns[COLUMN_EXIT], first_row_of(out, probe) + count, to);
    }
    if (row_counts) row_counts[probe] = count;
    if (search.answer == ANSWER_COVERED) put_real(out, io + search.values, probe, covered);
}
