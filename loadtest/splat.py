"""The baseline for maps on a GPU, as SPH codes draw them: each particle adds its column to the pixels under it.

It works in float32, from a table of whole chords of the cubic spline. It needs CuPy.
"""

from collections.abc import Callable

import cupy
import numpy as np

from support import oracle
from support.oracle import Array

TABLE_SIZE = 1024
WARP, BLOCK = 32, 256

# A warp shares one particle's pixels.
SOURCE = r"""
extern "C" __global__ void splat(int n, const float4 *s, const float *table, int side, float *image) {
    int i = (blockIdx.x * (size_t)blockDim.x + threadIdx.x) / 32;
    if (i >= n) return;
    float4 p = s[i];
    int x0 = max(0, (int)ceilf((p.x - p.w) * side - .5f)), x1 = min(side - 1, (int)floorf((p.x + p.w) * side - .5f));
    int y0 = max(0, (int)ceilf((p.y - p.w) * side - .5f)), y1 = min(side - 1, (int)floorf((p.y + p.w) * side - .5f));
    if (x1 < x0 || y1 < y0) return;
    int width = x1 - x0 + 1;
    float w = 1 / (p.w * p.w);
    for (int k = threadIdx.x % 32; k < width * (y1 - y0 + 1); k += 32) {
        int x = x0 + k % width, y = y0 + k / width;
        float dx = (x + .5f) / side - p.x, dy = (y + .5f) / side - p.y, u = (dx * dx + dy * dy) * w * 1023;
        if (u < 1023) {
            int a = u;
            atomicAdd(image + y * side + x, w * (table[a] + (u - a) * (table[a + 1] - table[a])));
        }
    }
}"""


def prepare(spheres: Array, side: int) -> Callable[[], Array]:
    """Uploads spheres of weight 1. The result draws and downloads the unit square, with x running fastest."""
    impact_squared, along = np.linspace(0, 1, TABLE_SIZE)[:, None], (np.arange(4000) + 0.5) / 4000
    columns = 2 * oracle.kernel("cubic_spline", np.sqrt(impact_squared + along**2), np.ones(1)).mean(axis=1)
    table, resident = cupy.asarray(columns, "f4"), cupy.asarray(spheres, "f4")
    splat, blocks = cupy.RawKernel(SOURCE, "splat"), len(spheres) * WARP // BLOCK + 1

    def draw() -> Array:
        image = cupy.zeros((side, side), "f4")
        splat((blocks,), (BLOCK,), (np.int32(len(spheres)), resident, table, np.int32(side), image))
        return np.asarray(image.get())

    return draw
