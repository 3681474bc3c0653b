/* Writes the fields of the results as they go to the host. */
#include "kernels/geometry/space.cl"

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

/* A probe's hits, where `starts` is the scan of the walkers' counts. */
struct list {
    uint first, end;
};

INLINE struct list list_of(const struct search *search, __global const uint *starts, uint probe)
{
    return (struct list){starts[probe * search->slices], starts[(probe + 1) * search->slices]};
}

/* Whether the walk came to its end, and its hits fit what the host has prepared. */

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
