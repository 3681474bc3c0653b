"""Maps of a snapshot's column density and mass-weighted temperature: temperature_map.py [SNAPSHOT.hdf5]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples
import snapshots

import raysphere

path = sys.argv[1] if len(sys.argv) > 1 else samples.plummer_snapshot()
gas = snapshots.read_gas(path)
assert gas.weights is not None  # They are the masses.
centre = np.median(gas.spheres[:, :3], axis=0)
period = np.array(gas.period or (0, 0, 0))
wanted = 3 * np.median(np.linalg.norm(gas.spheres[:, :3] - centre, axis=1))
# A view of more than one period would show particles twice.
width = min([wanted, *(side for side in period[:2] if side)])
depth = period[2] or 2 * (np.ptp(gas.spheres[:, 2]) + gas.spheres[:, 3].max())
view = raysphere.Grid.image(centre, direction=[0, 0, -1], up=[0, 1, 0], width=width, depth=depth, shape=128)

with raysphere.local() as client:
    client.put("gas", gas, channels={"heat": gas.weights * snapshots.temperatures(gas)})
    kernel = gas.kernel or "cubic_spline"
    # The mean over each pixel keeps the mass of particles that are smaller than a pixel.
    sums = client.rays("gas", view, mode="sum", profile=kernel, channels=["weight", "heat"], sampling="area")
column = sums[..., 0]
temperature = np.ma.divide(sums[..., 1], column)
print(f"mass in view: {column.sum() * view.pixel_area:.5g} of {gas.weights.sum():.5g}")

figure, panels = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
for axes, image, label in zip(panels, (column, temperature), ("column density", "temperature (K)"), strict=True):
    drawn = axes.imshow(image, norm="log", cmap="magma", extent=width * np.array([-0.5, 0.5, -0.5, 0.5]))
    figure.colorbar(drawn, label=label)
figure.savefig("temperature_map.png")
