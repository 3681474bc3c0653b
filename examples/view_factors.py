"""The share of each sphere's diffuse radiation that falls on each other one: view_factors.py [SPHERES.csv]"""

import sys

import matplotlib.pyplot as plt
import samples
from matplotlib.collections import EllipseCollection

import raysphere

RAYS, FEWEST_RAYS_EACH = 500_000, 400
SHOWN = 500  # Rows and columns of the matrix.

bodies = raysphere.read_spheres(sys.argv[1] if len(sys.argv) > 1 else samples.satellites())
spheres = bodies.spheres
rays_each = max(RAYS // len(spheres), FEWEST_RAYS_EACH)

with raysphere.local() as client:
    client.put("bodies", bodies)
    pairs = client.rays("bodies", raysphere.Surfaces(rays_each, seed=1), mode="paths", per="pair")
factors = pairs.view_factors()  # A sparse array.
print(f"{factors.nnz:,} pairs see each other, and {pairs.escaped.mean() / rays_each:.2%} of the rays escape")

figure, (scene, matrix) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
widths, to_first = 2 * spheres[:, 3], factors[:, [0]].toarray().ravel()
discs = EllipseCollection(widths, widths, 0, units="xy", offsets=spheres[:, :2], offset_transform=scene.transData)
discs.set(array=to_first, clim=(0, factors.max()))
scene.add_collection(discs)
scene.update_datalim([spheres[:, :2].min(axis=0) - widths.max() / 2, spheres[:, :2].max(axis=0) + widths.max() / 2])
scene.autoscale()
scene.set(aspect="equal", title="from each sphere to the first")
figure.colorbar(matrix.imshow(factors[:SHOWN, :SHOWN].toarray()), label="view factor")
matrix.set(xlabel="to sphere", ylabel="from sphere")
figure.savefig("view_factors.png")
