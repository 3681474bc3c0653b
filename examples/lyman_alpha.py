"""The Lyman-alpha forest in a periodic snapshot of Gadget, AREPO or GIZMO: lyman_alpha.py [SNAPSHOT.hdf5]"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import samples
import snapshots
from scipy import constants  # CODATA's values, in SI units.

import raysphere

SIGHTLINES, BINS = (24, 24), 512
HYDROGEN_SHARE = 0.76  # By mass, in primordial gas.
# The wavelength in m, oscillator strength and decay rate in 1/s: Morton (2003), as VPFIT's atom.dat lists them.
WAVELENGTH, STRENGTH, DECAY_RATE = 1215.6701e-10, 0.4164, 6.265e8

path = sys.argv[1] if len(sys.argv) > 1 else samples.forest_snapshot()
gas = snapshots.read_gas(path, "Velocities", "NeutralHydrogenAbundance")
header = gas.header
if gas.period is None or gas.weights is None or not header.get("Omega0"):
    sys.exit(f"{path} is no periodic, cosmological snapshot with masses")
a, h, side = 1 / (1 + header["Redshift"]), header["HubbleParam"], gas.period[2]

# The file's units in SI. Its lengths are comoving, and they and its masses hold a factor of 1/h.
# Its velocities are the peculiar ones over the square root of the scale factor.
length = header.get("UnitLength_in_cm", 3.085678e21) / 100 * a / h
mass = header.get("UnitMass_in_g", 1.989e43) / 1000 / h
speed = header.get("UnitVelocity_in_cm_per_s", 1e5) / 100 * np.sqrt(a)
expansion = h * 1e5 / (1e6 * constants.parsec) * np.sqrt(header["Omega0"] / a**3 + header["OmegaLambda"])  # If flat.
hubble = expansion * length  # In m/s for each of the file's lengths.

atoms = gas.weights.astype(float) * mass * HYDROGEN_SHARE * gas.channels["NeutralHydrogenAbundance"] / constants.m_p
channels = {
    "column": atoms / length**2,  # So the spectrum is in atoms per square metre.
    "velocity": gas.channels["Velocities_z"] * speed,
    "b": np.sqrt(2 * constants.k * snapshots.temperatures(gas) / constants.m_p),
}
view = raysphere.Grid.image(np.divide(gas.period, 2), [0, 0, 1], [0, 1, 0], gas.period[0], side, SIGHTLINES)
with raysphere.local() as client:
    client.put("gas", gas, channels=channels)
    columns = client.rays(
        "gas",
        view,
        mode="spectrum",
        sampling="centre",
        profile=gas.kernel or "cubic_spline",
        channels="column",
        velocity="velocity",
        width="b",
        hubble=hubble,
        bins=BINS,
        span=[0, hubble * side],
        wrap=True,
    )

step = hubble * side / BINS
cross_section = np.pi * constants.value("classical electron radius") * constants.c * STRENGTH * WAVELENGTH  # In m^3/s.
doppler = np.asarray(columns).reshape(-1, BINS) * cross_section / step
# The damping wings are a convolution with a Lorentzian. In a periodic box, that is a product of Fourier transforms.
half_width = DECAY_RATE * WAVELENGTH / (4 * np.pi)
tau = np.fft.irfft(np.fft.rfft(doppler) * np.exp(-2 * np.pi * half_width * np.fft.rfftfreq(BINS, step)), BINS)
flux, km_s = np.exp(-tau), (np.arange(BINS) + 0.5) * step / 1000
print(f"mean flux: {flux.mean():.4f}")

figure, panels = plt.subplots(3, figsize=(9, 4), sharex=True, sharey=True, layout="constrained")
by_absorption = np.argsort(tau.sum(axis=1))
for axes, share in zip(panels, (0.1, 0.6, 0.99), strict=True):
    axes.plot(km_s, flux[by_absorption[int(share * len(flux))]])
    axes.set(ylabel="flux", ylim=(-0.05, 1.05))
panels[-1].set_xlabel(f"velocity (km/s) at redshift {header['Redshift']:.3g}")
figure.savefig("lyman_alpha.png")
