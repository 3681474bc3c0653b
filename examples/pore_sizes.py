"""A packing's porosity and pore sizes, as the distance to the nearest surface: pore_sizes.py [PACKING.dump]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples

import raysphere

CELLS = 75  # Along each axis.

packing = raysphere.read_spheres(sys.argv[1] if len(sys.argv) > 1 else samples.close_packing())
# A box as long as the diagonal of a cell in LAMMPS's form holds the same as the cell, however that is tilted.
centres, cell = packing.spheres[:, :3], np.array(packing.cell or np.zeros((3, 3)))
assert not np.triu(cell, 1).any(), "the cell's first edge must lie along x, and its second in the plane of x and y"
low, size = centres.min(axis=0), np.where(cell.diagonal(), abs(cell.diagonal()), np.ptp(centres, axis=0))

with raysphere.local() as client:
    client.put("packing", packing)
    nearest = client.points("packing", raysphere.Grid.box(low, low + size, CELLS), mode="nearest")
gaps = nearest.gap.reshape(CELLS, CELLS, CELLS)  # Negative inside a sphere.
pores = gaps[gaps > 0]
print(f"porosity: {pores.size / gaps.size:.4f}; the largest pore holds a ball of radius {pores.max():.4g}")

figure, (cut, histogram) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
drawn = cut.imshow(np.ma.masked_less(gaps[..., CELLS // 2].T, 0), origin="lower", extent=(0, size[0], 0, size[1]))
figure.colorbar(drawn, label="distance to the nearest surface")
histogram.hist(pores, bins=25, density=True)
histogram.set(xlabel="distance to the nearest surface", ylabel="probability density in the pores")
figure.savefig("pore_sizes.png")
