/* Brings probes that will read the same nodes together, by a counting sort on where they start and head. Their order
 * within a bin is left to chance, and no answer depends on it. A work-item takes a probe. */

/* `tickets` gets the probe's bin and its place there. `bins` starts as zeros. */
KERNEL(GROUP)
bin_probes(struct search search, __global const uchar *io, __global const struct part *core, uint origin_bits,
           uint direction_bits, __global uint *bins, __global uint2 *tickets)
{
    uint index = get_global_id(0);
    if (index >= search.probe_count) return;
    struct probe probe = load_probe(&search, io, index, direction_bits > 0, search.periodic);
    uint bin = morton_key(to_frame(probe.origin, core), origin_bits);
    if (direction_bits)
        bin |= morton_key(probe.unit / largest_magnitude(probe.unit), direction_bits) << 3 * origin_bits;
    tickets[index] = (uint2)(bin, atomic_inc(&bins[bin]));
}

/* After `bins` has been scanned. */
KERNEL(GROUP) line_up_probes(__global const uint2 *tickets, uint count, __global const uint *bins, __global uint *order)
{
    uint index = get_global_id(0);
    if (index < count) order[bins[tickets[index].x] + tickets[index].y] = index;
}
