/* Adds up the rows of sums that the walkers of a probe, and the probes of a group, have left. */
#include "kernels/reduce/output.cl"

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
