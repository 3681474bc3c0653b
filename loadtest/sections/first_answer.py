"""What a new user waits for: the README's map, in a fresh process whose kernel caches are empty.

Run as a program with a device's name, this file is that process, and prints its seconds as JSON.
"""

import json
import subprocess
import sys
import tempfile
import time

import raysphere
from loadtest.run import Run
from support.daemon import environment

CACHES = ("RAYSPHERE_KERNEL_CACHE", "POCL_CACHE_DIR", "CUDA_CACHE_PATH")  # Ours, and the drivers' own.
PARTICLES = 100_000
MASS_ERROR = 0.03  # An open set reaches a little beyond the view.


def _draw(client: raysphere.Client, name: str, period: list[float] | None) -> None:
    client.generate(name, PARTICLES, radius=0.02, period=period)
    view = raysphere.Grid.image([0.5, 0.5, 0.5], direction=[0, 0, 1], up=[0, 1, 0], width=1, depth=1, shape=256)
    mass = client.rays(name, view, mode="sum", profile="cubic_spline").mean()
    assert abs(mass / PARTICLES - 1) < MASS_ERROR, f"the map of {PARTICLES} particles holds {mass:.0f}"


def _time_answers(device: str) -> dict[str, float]:
    start = time.perf_counter()
    with raysphere.local(device=device, progress=False) as client:
        _draw(client, "gas", None)
        first = time.perf_counter()
        _draw(client, "box", [1, 1, 1])
        return {"map": first - start, "then a periodic map": time.perf_counter() - first}


def measure_first_answer(run: Run) -> None:
    """It takes the library that lies beside the daemon, so a baseline without one has no such rows."""
    if not run.library.exists():
        print(f"There is no {run.library}, so the first answer is not measured with it.")
        return
    with tempfile.TemporaryDirectory() as folder:
        settings = {"RAYSPHERE_LIBRARY": run.library, **{cache: f"{folder}/{cache}" for cache in CACHES}}
        printed = subprocess.check_output(
            [sys.executable, "-m", __name__, run.device_option], env=environment(settings)
        )
    for case, seconds in json.loads(printed).items():
        run.report.add("first answer", case, [seconds], "s")


if __name__ == "__main__":
    print(json.dumps(_time_answers(sys.argv[1])))
