"""Users' jobs on the device: columns through overlapping SPH particles, with the rays sent as arrays."""

import numpy as np

from loadtest import brute_force, scenes
from loadtest.run import Run
from loadtest.service import SET_PATH, binary_query, put_in_memory

PROFILE = "cubic_spline"
BINS, BINNED_CHANNELS = 1024, ("mass", "heat", "metals")


def _report_rate(run: Run, name: str, terms: int) -> None:
    """A term is one sphere's share of one ray's sum."""
    rate = terms / run.report.median("sum", name) / 1e6
    run.report.add("terms a second", name, [rate], "G/s")
    if name != "map":
        run.report.add("cost of a term / map's", name, [run.report.median("terms a second", "map") / rate], "x")


def measure_job(run: Run, name: str) -> None:
    """The other jobs are compared with `map`, which must have run before them."""
    particles = scenes.gas(run.size.particles)
    rays = scenes.job(name, particles, run.size.pixels)
    if name == "periodic":
        space, reach, seen = {"period": "1,1,1"}, {"max_distance": 1.0}, brute_force.with_images(particles)
    else:
        space, reach, seen = {}, {}, particles
    end = reach.get("max_distance", np.inf)
    queries = {
        "sum": binary_query("rays", rays._asdict(), mode="sum", profile=PROFILE, **reach),
        "count": binary_query("rays", rays._asdict(), mode="count", **reach),
    }
    with run.start() as service:
        service.ask(put_in_memory(particles.astype(np.float32), **space))
        counts = service.ask(queries["count"])["count"]
        with run.report.checking("sum", name):
            brute_force.check_counts(counts, seen, rays, end)
            brute_force.check_sums(service.ask(queries["sum"])["sum"], seen, rays, PROFILE, (0, end))
        run.report_timing("sum", name, service.measure(queries["sum"], "compute"))
        _report_rate(run, name, int(counts.sum()))
        if name == "map":
            run.report_timing("count", name, service.measure(queries["count"], "compute"))


def measure_sightlines(run: Run) -> None:
    """Profiles along sightlines, which are a random choice of the map's rays."""
    particles, rng = scenes.gas(run.size.particles), np.random.default_rng(8)
    origins = rng.choice(scenes.pixels(run.size.pixels, 0), run.size.sightlines, replace=False)
    rays = scenes.Rays(origins, np.tile([0.0, 0, 1], (len(origins), 1)))
    channels = rng.uniform(0.5, 2, (len(BINNED_CHANNELS), len(particles)))
    tensors = {f"channels.{name}": values for name, values in zip(BINNED_CHANNELS, channels, strict=True)}
    options = {"mode": "sum", "profile": PROFILE, "max_distance": 1, "bins": BINS}
    query = binary_query("rays", rays._asdict(), channels=",".join(BINNED_CHANNELS), **options)
    with run.start() as service:
        service.api.binary("PUT", f"{SET_PATH}?durable=false", spheres=particles, **tensors)
        edges = np.linspace(0, 1, BINS + 1)
        brute_force.check_sums(service.ask(query)["sum"], particles, rays, PROFILE, edges, channels.T)
        run.report_timing("sum", "bins", service.measure(query, "compute"))
