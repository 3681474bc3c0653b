"""Light through the gas, from the Python call to the array: transfer, spectra and a cube."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import raysphere
from loadtest import brute_force, scenes
from loadtest.checks import near
from loadtest.run import IN_PROCESS, Run
from loadtest.sections.maps import PROFILE, check_means, columns, square
from loadtest.service import SET
from support.light import Sightline
from support.oracle import Array

MEAN_OPTICAL_DEPTH = 2
OPAQUE = 1e4  # Times as much.
SPAN = (0.8, 2.2)  # Where the gas lies along the rays, but for a few far particles.
CHECKED_PIXELS = ((0.3, 0.6), (0.55, 0.2), (0.7, 0.8))  # Shares of the side.
TRANSMISSION_ERROR = 1e-3

VELOCITY_DEVIATION, WIDTH = 200, 20
HUBBLE, SPECTRUM_BINS = 5000, 1024
CUBE_SPAN, CUBE_BINS = (-800, 800), 128


def check_light(seen: dict[str, Array], particles: Array, channels: dict[str, Array], absorption: str) -> None:
    side, direction = len(seen["intensity"]), np.array([0, 0, 1.0])

    def check(place: tuple[float, float]) -> None:
        row, column = (int(share * side) for share in place)
        origin = np.array([(column + 0.5) / side, (row + 0.5) / side, -1])
        rows = near(particles, origin, direction)
        line = Sightline.through(particles[rows], origin, direction, SPAN, PROFILE)
        result = {name: np.ravel(values[row, column]) for name, values in seen.items()}
        met = {name: values[rows] for name, values in channels.items()}
        line.check(result, met, {"absorption": [absorption], "emission": ["light"]})

    with ThreadPoolExecutor() as threads:
        list(threads.map(check, CHECKED_PIXELS))


def measure_transfer(run: Run) -> None:
    particles, grid = scenes.gas(run.size.particles), square(run.size.pixels // 2)
    dust = np.full(len(particles), MEAN_OPTICAL_DEPTH / len(particles))
    channels = {"dust": dust, "soot": OPAQUE * dust, "light": np.random.default_rng(8).random(len(particles))}
    with run.client(IN_PROCESS) as client:
        client.put(SET, particles, channels=channels, durable=False)
        ask = partial(columns(client), grid, min_distance=SPAN[0], max_distance=SPAN[1])
        shine = partial(ask, mode="transfer", emission="light")
        for case, absorption in (("transfer", "dust"), ("transfer, opaque", "soot")):
            check = partial(check_light, particles=particles, channels=channels, absorption=absorption)
            run.report_job(IN_PROCESS, case, partial(shine, absorption=absorption), check)

        def check_against_map(seen: dict[str, Array]) -> None:
            expected = np.exp(-dust[0] * ask(sampling="area"))
            np.testing.assert_allclose(np.squeeze(seen["transmission"]), expected, 0, TRANSMISSION_ERROR)

        means = partial(shine, absorption="dust", sampling="area")
        run.report_job(IN_PROCESS, "transfer, means", means, check_against_map)


def moving_gas(particles: int, sightlines: int) -> tuple[Array, Array, Array]:
    """The gas, its velocities, and the origins of sightlines on its face z = 0."""
    rng = np.random.default_rng(8)
    origins = np.column_stack([rng.random((sightlines, 2)), np.zeros(sightlines)])
    return scenes.gas(particles), rng.normal(0, VELOCITY_DEVIATION, (particles, 3)), origins


def put_moving(client: raysphere.Client, particles: Array, velocities: Array, period: float = 0) -> None:
    channels = dict(zip("uvw", velocities.T, strict=True))
    client.put(SET, particles, channels=channels, period=[period] * 3, durable=False)


def spectra(client: raysphere.Client) -> partial[raysphere.Values]:
    return partial(columns(client), mode="spectrum", velocity=list("uvw"), width=WIDTH)


def forest(client: raysphere.Client, origins: Array) -> raysphere.Values:
    """Along z through the unit cube, with a Hubble flow that wraps."""
    flow = {"hubble": HUBBLE, "span": (0, HUBBLE), "bins": SPECTRUM_BINS, "wrap": True}
    return spectra(client)(origins, [0, 0, 1], max_distance=1, **flow)


def measure_spectra(run: Run) -> None:
    particles, velocities, origins = moving_gas(run.size.particles, run.size.sightlines)
    rays = scenes.Rays(origins, np.tile([0.0, 0, 1], (len(origins), 1)))
    with run.client(IN_PROCESS) as client:
        put_moving(client, particles, velocities)

        def check(found: Array) -> None:
            brute_force.check_wrapped_spectra(found, particles, rays, PROFILE, velocities[:, 2], WIDTH, HUBBLE)

        run.report_job(IN_PROCESS, "spectra", partial(forest, client, origins), check)
        ask = partial(spectra(client), span=CUBE_SPAN, bins=CUBE_BINS)
        draw = partial(ask, square(run.size.pixels // 8), sampling="area")
        run.report_job(IN_PROCESS, "cube", draw, partial(check_means, ask=ask, grid=square))
