"""The peer for maps on a GPU, drawn as splatting renderers do: particles are binned to tiles, and tiles gather them.

It works in float32, and draws whole chords of the cubic spline along z and nothing else. It needs CuPy.
"""

from collections.abc import Callable

import cupy
import numpy as np

from support import oracle
from support.oracle import Array

TILE = 16  # Pixels a side.
ROWS = 4  # Pixels of one column for each thread.
SHARES = 4  # Work-groups for each tile.
PIECES = 1024  # Linear ones, in the table of a chord's column by its squared impact.
BINNING_THREADS = 256

SOURCE = r"""
#define THREADS (TILE * TILE / ROWS)

/* With `members` null, counts each tile's particles. Otherwise `ends` holds the tiles' starts, and is moved to their
 * ends. A member is the centre within its tile over the radius, 1 over the radius in pixels, and the column's scale. */
extern "C" __global__ void bin(int n, const float4 *s, int side, unsigned *ends, float4 *members) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;
    float4 p = s[i];
    float x = p.x * side - .5f, y = p.y * side - .5f, r = p.w * side;
    int x0 = max(0, (int)ceilf(x - r)), x1 = min(side - 1, (int)floorf(x + r));
    int y0 = max(0, (int)ceilf(y - r)), y1 = min(side - 1, (int)floorf(y + r));
    if (x1 < x0 || y1 < y0) return;
    for (int ty = y0 / TILE; ty <= y1 / TILE; ty++)
        for (int tx = x0 / TILE; tx <= x1 / TILE; tx++) {
            float cx = x - tx * TILE, cy = y - ty * TILE;
            float dx = cx - fminf(fmaxf(cx, 0), TILE - 1), dy = cy - fminf(fmaxf(cy, 0), TILE - 1);
            if (dx * dx + dy * dy >= r * r) continue;
            unsigned at = atomicAdd(ends + ty * (side / TILE) + tx, 1);
            if (members) members[at] = make_float4(cx / r, cy / r, 1 / r, 1 / (p.w * p.w));
        }
}

/* The SHARES work-groups of a tile take turns at its particles. */
extern "C" __global__ __launch_bounds__(THREADS)
void gather(const unsigned *ends, const float4 *members, const float2 *table, int side, float *image) {
    __shared__ float4 staged[THREADS];
    __shared__ float2 pieces[PIECES + 1];
    for (int i = threadIdx.x; i <= PIECES; i += THREADS) pieces[i] = table[i];
    int tile = blockIdx.x / SHARES, column = threadIdx.x % TILE, row = threadIdx.x / TILE * ROWS;
    unsigned start = tile ? ends[tile - 1] : 0, end = ends[tile];
    float sums[ROWS] = {};
    for (unsigned at = start + blockIdx.x % SHARES * THREADS; at < end; at += SHARES * THREADS) {
        __syncthreads();
        staged[threadIdx.x] = at + threadIdx.x < end ? members[at + threadIdx.x] : make_float4(0, 0, 0, 0);
        __syncthreads();
        int count = min(THREADS, (end - at + 3) & ~3);
#pragma unroll 4
        for (int k = 0; k < count; k++) {
            float4 p = staged[k];
            float dx = fmaf(column, p.z, -p.x), across = dx * dx;
#pragma unroll
            for (int j = 0; j < ROWS; j++) {
                float dy = fmaf(row + j, p.z, -p.y), u = __saturatef(fmaf(dy, dy, across));
                /* Adding 2^23 rounds the index into the float's low bits. */
                float2 piece = pieces[__float_as_uint(fmaf(u, PIECES, 8388608.f)) & 0xffff];
                sums[j] = fmaf(p.w, fmaf(piece.y, u, piece.x), sums[j]);
            }
        }
    }
    int top = tile / (side / TILE) * TILE + row, left = tile % (side / TILE) * TILE + column;
    for (int j = 0; j < ROWS; j++) atomicAdd(image + (top + j) * side + left, sums[j]);
}"""


def _column(impact_squared: Array) -> Array:
    along = (np.arange(4000) + 0.5) / 4000
    distances = np.sqrt(impact_squared[:, None] + along**2)
    return np.asarray(2 * oracle.kernel("cubic_spline", distances, np.ones(1)).mean(axis=1))


def _table() -> Array:
    """The intercept and slope of the column's tangent in the middle of each piece. The last lies beyond the rim."""
    middles = np.arange(PIECES + 1) / PIECES
    below, above = np.maximum(middles - 1e-4, 0), middles + 1e-4
    slopes = (_column(above) - _column(below)) / (above - below)
    table = np.column_stack([_column(middles) - slopes * middles, slopes])
    table[-1] = 0
    return table


def prepare(spheres: Array, side: int) -> Callable[[], Array]:
    """Uploads spheres of weight 1. The result draws and downloads the unit square, with x running fastest."""
    assert side % TILE == 0, f"{side} pixels are no whole number of tiles"
    sizes = {"TILE": TILE, "ROWS": ROWS, "SHARES": SHARES, "PIECES": PIECES}
    kernels = cupy.RawModule(code="".join(f"#define {name} {size}\n" for name, size in sizes.items()) + SOURCE)
    bin_particles, gather = kernels.get_function("bin"), kernels.get_function("gather")
    table, resident, tiles = cupy.asarray(_table(), "f4"), cupy.asarray(spheres, "f4"), (side // TILE) ** 2
    result = np.frombuffer(cupy.cuda.alloc_pinned_memory(4 * side * side), "f4", side * side).reshape(side, side)
    launch = (len(spheres) // BINNING_THREADS + 1,), (BINNING_THREADS,)
    particles = np.int32(len(spheres)), resident, np.int32(side)

    def draw() -> Array:
        counts, image = cupy.zeros(tiles, "u4"), cupy.zeros((side, side), "f4")
        bin_particles(*launch, (*particles, counts, np.uint64(0)))
        ends = cupy.cumsum(counts, dtype="u4")
        members = cupy.empty((int(ends[-1]), 4), "f4")
        ends -= counts
        bin_particles(*launch, (*particles, ends, members))
        gather((tiles * SHARES,), (TILE * TILE // ROWS,), (ends, members, table, np.int32(side), image))
        return np.asarray(image.get(out=result))

    return draw
