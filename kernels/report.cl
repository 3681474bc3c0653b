/* Writes the answers as they go to the host: offsets, and a column for each field. */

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

INLINE void put_field(struct output out, ulong column, ulong index, double value)
{
    if (column == ABSENT) return;
    if (out.search->options.single_precision)
        AT(float, out.columns, column)[index] = value;
    else
        AT(double, out.columns, column)[index] = value;
    if (out.search->options.single_precision ? !isfinite((float)value) : !isfinite(value))
        atomic_or(&status_of(out)->overflow, 1);
}

INLINE void put_triple(struct output out, ulong column, ulong index, double3 value)
{
    put_field(out, column, index, value.x);
    put_field(out, column, index + 1, value.y);
    put_field(out, column, index + 2, value.z);
}

/* Zeros for zeros. */
INLINE double3 unit_along(double3 vector)
{
    double largest = largest_magnitude(vector);
    if (largest == 0) return 0;
    vector /= largest;
    return vector / sqrt(inner(vector, vector));
}

INLINE double term_of(__global const struct profile *profile, const struct probe *probe, double3 offset, double radius,
                      bool rays)
{
    struct contact contact;
    touches(probe, offset, radius, rays, &contact);
    return rays ? ray_term(profile, probe, &contact, radius, 1) : point_term(profile, &contact, radius, 1);
}

/* The fields that the walk does not keep, worked out again from the probe and the stored sphere. */
INLINE void put_geometry(struct output out, const struct hit *hit, double4 sphere, ulong row)
{
    const struct search *search = out.search;
    bool rays = search->options.kind == KIND_RAYS;
    struct probe probe = load_probe(search, out.io, hit->probe, rays, search->periodic);
    double3 origin = given_origin(search, out.io, hit->probe), offset = sphere.xyz - origin, image = 0;
    if (search->periodic) {
        double3 centre = wrap(sphere.xyz, search->cell);
        image = unpack_image(hit->image);
        offset = offset_to_image(probe.origin, centre, image, search->cell);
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
                  term_of(profile_of(search, out.io), &probe, offset,
                          sphere.w + probe_radius(search, out.io, hit->probe), rays));
    if (search->columns[FIELD_IMAGE] == ABSENT) return;
    vstore3(convert_long3_sat(image), row, AT(long, out.columns, search->columns[FIELD_IMAGE]));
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

/* `row_starts` is NULL if every hit is a row. */
INLINE uint rows_before(const struct search *search, __global const uint *starts, __global const uint *row_starts,
                        uint probe)
{
    return row_starts ? row_starts[probe] : starts[probe * search->slices];
}

/* A work-item takes a probe, and one more closes the offsets. For modes that count, it also takes a group. */
KERNEL(GROUP)
report_probes(struct search search, __global uchar *io, __global const uint *starts, __global const uint *row_starts)
{
    struct output out = {&search, io, io};
    uint probe = get_global_id(0), mode = search.options.mode;
    if (probe > search.probe_count) return;
    uint first_hit = starts[probe * search.slices], first_row = rows_before(&search, starts, row_starts, probe);
    if (search.offsets != ABSENT) AT(ulong, io, search.offsets)[probe] = search.first_row + first_row;
    if (probe == search.probe_count) {
        status_of(out)->hits = first_hit;
        status_of(out)->rows = first_row;
    } else if (mode == MODE_COUNT || mode == MODE_ANY) {
        if ((ulong)probe * search.group >= search.probe_count) return;
        long rows = (long)rows_before(&search, starts, row_starts, (probe + 1) * search.group) -
                    rows_before(&search, starts, row_starts, probe * search.group);
        if (search.carry != ABSENT) rows += *AT(const long, io, search.carry);
        if (mode == MODE_ANY && !search.options.group)
            io[search.columns[FIELD_VALUE] + probe] = rows;
        else
            AT(long, io, search.columns[FIELD_VALUE])[probe] = rows;
    } else if (mode != MODE_SUM) {
        uint count = starts[(probe + 1) * search.slices] - first_hit;
        if (count > SORTED_RUN) atomic_max(&status_of(out)->longest, count);
    }
}

/* After report_probes. The scan of the counts has 32 bits, and falls wherever it comes round. A work-item takes a
 * walker, and makes up for that. */
KERNEL(GROUP) count_laps(struct search search, __global uchar *io, __global const uint *starts)
{
    uint walker = get_global_id(0);
    if (walker >= search.probe_count * search.slices || starts[walker + 1] >= starts[walker]) return;
    atomic_inc(&AT(struct status, io, search.status)->hit_laps);
    uint upper_half = walker / search.slices / search.group * 2 + 1;
    if (search.options.mode == MODE_COUNT) atomic_inc(&AT(uint, io, search.columns[FIELD_VALUE])[upper_half]);
}

/* Each of the search's groups has `terms` rows of sums, which are to become `kept` rows. Gives one of those sums. */
INLINE double add_rows(const struct search *search, __global const double *sums, uint terms, uint kept, ulong item)
{
    ulong step = (ulong)kept * search->width, size = (ulong)terms * search->width, group = item / step;
    double sum = 0;
    for (ulong i = item - group * step; i < size; i += step) sum += sums[group * size + i];
    return sum;
}

/* For groups that are too long for one work-item. Each takes one of the `count` sums that are kept. */
KERNEL(GROUP)
fold_sums(struct search search, __global const double *restrict sums, uint terms, uint kept, uint count,
          __global double *restrict folded)
{
    uint item = get_global_id(0);
    if (item < count) folded[item] = add_rows(&search, sums, terms, kept, item);
}

/* A work-item takes one of the `count` values of the results. */
KERNEL(GROUP)
report_sums(struct search search, __global uchar *io, __global const double *restrict sums, uint terms, uint count)
{
    uint item = get_global_id(0);
    if (item >= count) return;
    double sum = add_rows(&search, sums, terms, 1, item);
    if (search.carry != ABSENT) sum += AT(const double, io, search.carry)[item];
    put_field((struct output){&search, io, io}, search.columns[FIELD_VALUE], item, sum);
}

/* A work-item takes a probe, which is its own answer. */
KERNEL(GROUP) report_made_probes(struct search search, __global uchar *io)
{
    struct output out = {&search, io, io};
    ulong probe = get_global_id(0);
    if (probe >= search.probe_count) return;
    if (search.offsets != ABSENT && probe == 0)
        AT(ulong, io, search.offsets)[0] = AT(ulong, io, search.offsets)[search.probe_count] = 0; /* No hits. */
    put_triple(out, search.columns[FIELD_POINT], 3 * probe, given_origin(&search, io, probe));
    put_triple(out, search.columns[FIELD_ORIGIN], 3 * probe, given_origin(&search, io, probe));
    put_triple(out, search.columns[FIELD_DIRECTION], 3 * probe, given_vector(&search, io, probe));
    if (search.columns[FIELD_EXCLUDE] != ABSENT)
        AT(long, io, search.columns[FIELD_EXCLUDE])[probe] = *PROBE_ROW(const long, &search, io, PROBE_EXCLUDE, probe);
}

/* A work-item takes a place in the ordered lists; or, if `search.one_slot_each`, a probe and its slot of the pool. */
KERNEL(GROUP)
report_hits(struct search search, __global uchar *io, __global const struct hit *restrict hits,
            __global const uint *restrict starts, __global const uint *restrict order,
            __global const double4 *restrict spheres, __global const long *restrict ids,
            __global const uint *restrict places_in_order, __global uchar *columns)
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
    struct hit hit = hits[search.one_slot_each ? item : order[item]];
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
    if (spheres) put_geometry(out, &hit, spheres[hit.row], row);
}

/* A work-item merges the chords of one ray. It runs twice for intervals: with `row_counts` to count them, and then with
 * `columns` to write them. `lengths` gets what they cover. */
KERNEL(GROUP)
report_intervals(struct search search, __global uchar *io, __global const struct hit *restrict hits,
                 __global const uint *restrict starts, __global const uint *restrict order,
                 __global uint *restrict row_counts, __global uchar *columns, __global double *restrict lengths)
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
        put_field(out, search.columns[FIELD_DISTANCE], first_row_of(out, probe) + count, from);
        put_field(out, search.columns[FIELD_EXIT], first_row_of(out, probe) + count, to);
    }
    if (row_counts) row_counts[probe] = count;
    if (lengths) lengths[probe] = covered;
}
