"""The share of each sphere's diffuse radiation that falls on each other one: view_factors.py [SPHERES.csv]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples
from matplotlib.patches import Circle

import raysphere

RAYS = 500_000  # In all. The matrix is dense, so this suits up to a few thousand spheres.
PERIODS = 100  # A ray that crosses so many of a periodic box counts as escaped.

bodies = raysphere.read_spheres(sys.argv[1] if len(sys.argv) > 1 else samples.satellites())
spheres = bodies.spheres
count = len(spheres)
rays_each = RAYS // count
reach = PERIODS * min(side for side in bodies.period if side) if bodies.period and any(bodies.period) else None

with raysphere.local() as client:
    client.put("bodies", bodies)
    struck = client.rays("bodies", raysphere.Surfaces(rays_each, seed=1), max_distance=reach, limit=1, fields=["row"])
emitters = np.flatnonzero(struck.counts) // rays_each
factors = np.bincount(emitters * count + struck.row, minlength=count**2).reshape(count, count) / rays_each
print(f"{1 - factors.sum(axis=1).mean():.2%} of a sphere's radiation escapes, on average")

figure, (scene, matrix) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for (x, y, _, radius), share in zip(spheres, factors[:, 0], strict=True):
    scene.add_patch(Circle((x, y), radius, color=plt.colormaps["viridis"](share / (factors.max() or 1))))
scene.autoscale()
scene.set(aspect="equal", title="from each sphere to the first")
figure.colorbar(matrix.imshow(factors), label="view factor")
matrix.set(xlabel="to sphere", ylabel="from sphere")
figure.savefig("view_factors.png")
