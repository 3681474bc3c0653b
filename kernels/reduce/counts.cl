/* Turns the scan of the walkers' counts into offsets, or into the results of a mode that counts. */
#include "kernels/reduce/output.cl"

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
    uint probe = get_global_id(0);
    if (probe > search.probe_count) return;
    uint first_hit = starts[probe * search.slices], first_row = rows_before(&search, starts, row_starts, probe);
    if (search.offsets != ABSENT) AT(ulong, io, search.offsets)[probe] = search.first_row + first_row;
    if (probe == search.probe_count) {
        status_of(out)->hits = first_hit;
        status_of(out)->rows = first_row;
    } else if (search.count_size) {
        if ((ulong)probe * search.group >= search.probe_count) return;
        long rows = (long)rows_before(&search, starts, row_starts, (probe + 1) * search.group) -
                    rows_before(&search, starts, row_starts, probe * search.group);
        if (search.carry != ABSENT) rows += *AT(const long, io, search.carry);
        if (search.count_size == 1)
            io[search.columns[FIELD_VALUE] + probe] = rows;
        else
            AT(long, io, search.columns[FIELD_VALUE])[probe] = rows;
    } else if (search.keeps_hits) {
        uint count = starts[(probe + 1) * search.slices] - first_hit;
        if (count > SORTED_RUN) atomic_max(&status_of(out)->longest, count);
    }
}

/* After report_probes. The scan of the counts has 32 bits, and falls wherever it overflows. A work-item takes a
 * walker, and makes up for that. */
KERNEL(GROUP) count_carries(struct search search, __global uchar *io, __global const uint *starts)
{
    uint walker = get_global_id(0);
    if (walker >= search.probe_count * search.slices || starts[walker + 1] >= starts[walker]) return;
    atomic_inc(&AT(struct status, io, search.status)->hit_carries);
    uint upper_half = walker / search.slices / search.group * 2 + 1;
    if (search.count_size && search.limit > 1) atomic_inc(&AT(uint, io, search.columns[FIELD_VALUE])[upper_half]);
}
