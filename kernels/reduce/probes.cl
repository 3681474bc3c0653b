/* Reports made probes. */
#include "kernels/probes/probe.cl"
#include "kernels/reduce/output.cl"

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
