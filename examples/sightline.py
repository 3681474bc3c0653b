"""Density, temperature and velocity along a line through a snapshot's middle: sightline.py [SNAPSHOT.hdf5]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples
import snapshots

import raysphere

BINS = 200

path = sys.argv[1] if len(sys.argv) > 1 else samples.plummer_snapshot()
gas = snapshots.read_gas(path, "Velocities")
assert gas.weights is not None  # They are the masses.
centre = np.median(gas.spheres[:, :3], axis=0)
length = 2 * np.median(np.linalg.norm(gas.spheres[:, :3] - centre, axis=1))
direction = np.array([1, 2, 2]) / 3
speed = direction @ [gas.channels[f"Velocities_{axis}"] for axis in "xyz"]
channels = {"heat": gas.weights * snapshots.temperatures(gas), "momentum": gas.weights * speed}

with raysphere.local() as client:
    client.put("gas", gas, channels=channels)
    start, names = centre - direction * length / 2, ["weight", "heat", "momentum"]
    kernel = gas.kernel or "wendland_c2"
    (sums,) = client.rays(
        "gas", start, direction, max_distance=length, mode="sum", profile=kernel, bins=BINS, channels=names
    )
column, heat, momentum = sums.T
distance = ((np.arange(BINS) + 0.5) / BINS - 0.5) * length
profiles = {
    "density": column / (length / BINS),
    "temperature (K)": np.ma.divide(heat, column),
    "velocity along the line": np.ma.divide(momentum, column),
}
print(f"column density: {column.sum():.5g}")

figure, panels = plt.subplots(1, 3, figsize=(9, 2.8), layout="constrained")
for axes, (title, values) in zip(panels, profiles.items(), strict=True):
    axes.plot(distance, values)
    axes.set(xlabel="distance from the middle", title=title)
figure.savefig("sightline.png")
