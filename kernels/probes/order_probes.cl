/* Brings probes that will read the same nodes together. Those of a grid are taken tile by tile. Others get a counting
 * sort, along a curve across their pencil or else by where they start and head. Their order within a bin is left to
 * chance, and no answer depends on it. */
#include "kernels/probes/probe.cl"

/* The place on Hilbert's curve of a point of the unit square. Unlike Morton's, every stretch of it is compact. */
INLINE uint hilbert_key(double2 point, uint bits)
{
    double cells = 1 << bits;
    uint2 cell = convert_uint2(clamp(point * cells, 0.0, cells - 1));
    uint key = 0;
    for (uint level = bits; level-- > 0;) {
        uint right = cell.x >> level & 1, up = cell.y >> level & 1;
        key = key << 2 | right << 1 | (right ^ up);
        if (!up) cell = right ? ~cell.yx : cell.yx;
    }
    return key;
}

/* False if the ray is none of the pencil's. server/device/search/pencils.c has the host's side of this. */
INLINE bool place_in_pencil(__global const struct pencil *pencil, double3 origin, double3 unit, double2 *place)
{
    double3 offset = origin - TRIPLE(pencil->apex), along = pencil->parallel ? offset : unit;
    double3 error = pencil->parallel ? unit - TRIPLE(pencil->axes[2]) : cross(offset, unit);
    if (largest_magnitude(error) > pencil->tolerance) return false;
    double2 across = (double2)(inner(along, TRIPLE(pencil->axes[0])), inner(along, TRIPLE(pencil->axes[1])));
    if (!pencil->parallel) { /* The sphere of directions, as an octahedron that is unfolded into a square. */
        double ahead = inner(unit, TRIPLE(pencil->axes[2]));
        across /= fabs(across.x) + fabs(across.y) + fabs(ahead);
        if (ahead < 0) across = copysign(1 - fabs(across.yx), across);
    }
    *place = (across - vload2(0, pencil->corner)) * pencil->scale;
    return true;
}

/* A work-item takes a probe, and `tickets` gets its bin and its place there. `bins` starts as zeros. Each pencil has
 * 4^pencil_bits of them, and those of the other probes follow. */
KERNEL(GROUP)
bin_probes(struct search search, __global const uchar *io, __global const struct part *core, uint origin_bits,
           uint direction_bits, __global const struct pencil *pencils, uint pencil_count, uint pencil_bits,
           __global uint *bins, __global uint2 *tickets)
{
    uint index = get_global_id(0), pencil = 0, bin;
    if (index >= search.probe_count) return;
    struct probe probe = load_probe(&search, io, index, direction_bits || pencil_count, search.periodic);
    double2 place;
    while (pencil < pencil_count &&
           !place_in_pencil(&pencils[pencil], given_origin(&search, io, index), probe.unit, &place))
        pencil++;
    if (pencil < pencil_count) {
        bin = hilbert_key(place, pencil_bits);
    } else {
        bin = morton_key(to_frame(probe.origin, core), origin_bits);
        if (direction_bits)
            bin |= morton_key(probe.unit / largest_magnitude(probe.unit), direction_bits) << 3 * origin_bits;
    }
    bin += pencil << 2 * pencil_bits;
    tickets[index] = (uint2)(bin, atomic_inc(&bins[bin]));
}

/* After `bins` has been scanned. */
KERNEL(GROUP) line_up_probes(__global const uint2 *tickets, uint count, __global const uint *bins, __global uint *order)
{
    uint index = get_global_id(0);
    if (index < count) order[bins[tickets[index].x] + tickets[index].y] = index;
}

/* A work-item takes one of the `size` places of the tiles, and gives it its probe or NO_PROBE. */
KERNEL(GROUP) tile_probes(struct tiling tiling, uint probe_count, uint size, __global uint *order)
{
    uint item = get_global_id(0), tile = item / BUNDLE_SIZE, line = tile / tiling.tiles[2];
    if (item >= size) return;
    uint i = tiling.offsets[item % BUNDLE_SIZE][0], j = tiling.offsets[item % BUNDLE_SIZE][1],
         k = tiling.offsets[item % BUNDLE_SIZE][2];
    uint plane = line / tiling.tiles[1];
    ulong x = tiling.corner[0] + (plane * tiling.sides[0] + i);
    ulong y = tiling.corner[1] + ((line - plane * tiling.tiles[1]) * tiling.sides[1] + j);
    ulong z = tiling.corner[2] + ((tile - line * tiling.tiles[2]) * tiling.sides[2] + k);
    ulong index = (x * tiling.shape[1] + y) * tiling.shape[2] + z - tiling.first;
    order[item] = y < tiling.shape[1] && z < tiling.shape[2] && index < probe_count ? index : NO_PROBE;
}
