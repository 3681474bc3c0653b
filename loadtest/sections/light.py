"""Light through the gas, from the Python call to the array."""

from typing import Final

import numpy as np

import raysphere
from loadtest import scenes
from loadtest.checks import near, sample
from loadtest.run import IN_PROCESS, Run
from loadtest.sections.calls import square
from loadtest.service import SET
from support.light import Sightline
from support.oracle import Array

PROFILE: Final = "cubic_spline"
MEAN_OPTICAL_DEPTH = 2
OPAQUE = 1e4  # Times as much.
SPAN = (0.8, 2.2)  # Where the gas lies along the rays, but for a few far particles.


def check_light(seen: dict[str, Array], particles: Array, channels: dict[str, Array], absorption: str) -> None:
    rays = scenes.job("map", particles, len(seen["intensity"]))
    for ray in sample(particles, len(rays.origins))[:8]:
        rows = near(particles, rays.origins[ray], rays.directions[ray])
        line = Sightline.through(particles[rows], rays.origins[ray], rays.directions[ray], SPAN, PROFILE)
        result = {name: values.reshape(-1, 1)[ray] for name, values in seen.items()}
        met = {name: values[rows] for name, values in channels.items()}
        line.check(result, met, {"absorption": [absorption], "emission": ["light"]})


def measure_transfer(run: Run) -> None:
    particles, side = scenes.gas(run.size.particles), run.size.pixels // 2
    dust = np.full(len(particles), MEAN_OPTICAL_DEPTH / len(particles))
    channels = {"dust": dust, "soot": OPAQUE * dust, "light": np.random.default_rng(8).random(len(particles))}
    grid = square(np.zeros(2), 1, side)
    with run.client(IN_PROCESS) as client:
        client.put(SET, particles, channels=channels, durable=False)

        def measure(case: str, absorption: str, means: bool = False) -> None:
            def draw() -> raysphere.Transfer:
                return client.rays(
                    SET,
                    grid,
                    mode="transfer",
                    profile=PROFILE,
                    absorption=absorption,
                    emission="light",
                    min_distance=SPAN[0],
                    max_distance=SPAN[1],
                    sampling="area" if means else "centre",
                )

            if not means:
                check_light(draw(), particles, channels, absorption)
            run.report_call(IN_PROCESS, case, lambda: draw().timing_ms)

        measure("transfer", "dust")
        measure("transfer, means", "dust", means=True)
        measure("transfer, opaque", "soot")
