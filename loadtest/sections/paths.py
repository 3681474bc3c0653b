"""Radiation in a packed bed, in this process: where a beam ends up, and the view factors between the spheres."""

import importlib.util
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import raysphere
from loadtest import scenes
from loadtest.run import IN_PROCESS, Run
from loadtest.service import SET, repeat, wall_times
from support.oracle import Array

ABSORPTIVITY, SAMPLES = 0.1, 400
# Of the full bed, from 4096^2 paths of the tracer in cell_paths.py. A smaller bed differs by how its spheres fall.
REFLECTANCE, KNOWN_PATHS, SMALL_BED_ERROR = 0.6473, 4096**2, 0.1
DEVIATIONS = 4.5
TIMED_FLIGHTS = 2**18


def check_reflectance(reflected: int, paths: int, side: int) -> None:
    error = DEVIATIONS * np.sqrt(REFLECTANCE * (1 - REFLECTANCE) * (1 / paths + 1 / KNOWN_PATHS))
    error += 0 if side == scenes.SIZES["full"].bed else SMALL_BED_ERROR / side
    assert abs(reflected / paths - REFLECTANCE) < error, f"the bed reflects {reflected / paths:.5f}, not {REFLECTANCE}"


def check_pairs(pairs: raysphere.Pairs, spheres: Array) -> None:
    """Every path is counted, and by reciprocity the spheres of each size take in what they send to other spheres."""
    absorbed = pairs.to_scipy().sum(axis=1)
    assert (absorbed + pairs.escaped + pairs.unfinished == SAMPLES).all(), "paths are missing"
    areas = spheres[:, 3] ** 2
    large = areas > np.median(areas)
    sent, taken = (areas * absorbed)[large].sum(), (areas @ pairs.to_scipy())[large].sum()
    assert abs(taken / sent - 1) < DEVIATIONS / np.sqrt(absorbed[large].sum()), "the exchange is not reciprocal"


def _report_peer(run: Run, spheres: Array, period: float) -> None:
    from loadtest import cell_paths

    trace = partial(cell_paths.prepare(spheres, period), run.size.beam, ABSORPTIVITY)
    check_reflectance(trace()[1][0], run.size.beam**2, run.size.bed)
    run.report.add("grid tracer", "lit bed", wall_times(trace), "ms", note="A tracer for this one bed")


def _cpu_seconds(call: Callable[[], object]) -> float:
    start = time.process_time()
    call()
    return time.process_time() - start


def _report_flights(run: Run, client: raysphere.Client, count: int, reach: float) -> None:
    """Paths and rays both start on the surfaces, so that their flights are alike."""
    samples = -(-min(TIMED_FLIGHTS, run.size.beam**2) // count)
    surfaces = raysphere.Surfaces(samples)
    flights = 1 + float(client.rays(SET, surfaces, mode="paths", absorptivity=0.25, fields=["bounces"]).bounces.mean())
    ask = partial(client.rays, SET, surfaces)
    calls = [
        partial(ask, mode="paths", absorptivity=0.25, per="sphere"),
        partial(ask, limit=1, max_distance=reach, fields=["row"]),
    ]
    for call in calls:
        call()
    turns = repeat(lambda: [_cpu_seconds(call) for call in calls])
    run.report.add("flight / nearest hit", "CPU time", [path / flights / ray for path, ray in turns], "x")


def measure_paths(run: Run) -> None:
    (spheres, period), side = scenes.bed(run.size.bed), run.size.beam
    step = period / side
    beam = raysphere.Grid([step / 2, step / 2, -1], step * np.eye(3)[:2], [side, side], direction=[0, 0, 1])
    with run.client(IN_PROCESS) as client:
        client.put(SET, spheres, period=[period, period, 0], durable=False)

        def light() -> raysphere.Tally:
            return client.rays(SET, beam, mode="paths", absorptivity=ABSORPTIVITY, per="sphere")

        def exchange() -> raysphere.Pairs:
            return client.rays(SET, raysphere.Surfaces(SAMPLES), mode="paths", per="pair")

        def check_tally(tally: raysphere.Tally) -> None:
            assert tally.absorbed.sum() + tally.escaped[2].sum() == side**2, "paths are missing"
            check_reflectance(tally.escaped[2, 0], side**2, run.size.bed)

        run.report_job(IN_PROCESS, "lit bed", light, check_tally)
        run.report_job(IN_PROCESS, "view factors", exchange, partial(check_pairs, spheres=spheres))
        if run.on_gpu and importlib.util.find_spec("cupy"):
            _report_peer(run, spheres, period)
        if not run.on_gpu:
            _report_flights(run, client, len(spheres), 10 * period)
