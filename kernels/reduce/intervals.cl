/* Merges a ray's ordered chords where they overlap or touch. */
#include "kernels/reduce/sort_hits.cl"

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
