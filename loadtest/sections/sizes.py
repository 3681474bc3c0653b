"""Generated sets of many sizes: how costs grow, and whether `auto` picks the better method.

The method `flat` tests every sphere, so here it stands in for brute force.
"""

import statistics

from loadtest import checks, scenes
from loadtest.report import figure
from loadtest.run import Run
from loadtest.service import MEGABYTE, SET_PATH, Service, binary_query, put_in_memory, stages

GROWTH_SIZES = (10**4, 10**5, 10**6, 10**7, 10**8)
ROOM_PER_SPHERE = 500  # Bytes: two versions while a set is replaced, and the build's scratch.
CHECKED_RAYS = 4

AUTO_SIZES = (16, 256, 4096, 65_536, 1_000_000)
AUTO_BATCHES = (1, 8, 64, 1024, 16_384)
AUTO_ROUNDS = 15
HOPELESS_RATIO = 5  # Once flat is this much slower than tree, larger batches leave it out.


def _report_size(run: Run, service: Service, count: int, rays: scenes.Rays) -> None:
    upload, query = put_in_memory(scenes.recipe(count)), binary_query("rays", rays._asdict())
    set_bytes = service.ask(upload)["device_bytes"]
    answer = service.ask(query)
    checks.check_order(answer)
    checks.check_head(service.ask(binary_query("rays", rays.head(CHECKED_RAYS)._asdict(), method="flat")), answer)

    case = f"{count:,} spheres"
    timing = service.measure(query, "compute")
    note = f"{len(answer['id']):,} hits"
    run.report.add("growth: all hits", case, timing.stage_ms, "ms", wall_ms=timing.wall_ms, note=note)
    timing = service.measure(upload, "build")
    run.report.add("growth: tree build", case, timing.stage_ms, "ms", wall_ms=timing.wall_ms)
    run.report.add("growth: resident", case, [set_bytes / MEGABYTE], "MB")


def measure_growth(run: Run) -> None:
    rays = scenes.rays("uniform", run.size.rays)
    sizes = [count for count in GROWTH_SIZES if count * ROOM_PER_SPHERE <= run.device_bytes]
    with run.start() as service:
        for count in sizes:
            _report_size(run, service, count, rays)
            service.api.call("DELETE", SET_PATH)
    note = "" if sizes[-1] == GROWTH_SIZES[-1] else "the device has no room for the next size"
    run.report.add("largest set answered", "generated", sizes[-1:], "spheres", note=note)


def _race(service: Service, rays: scenes.Rays, methods: set[str]) -> tuple[str, dict[str, list[float]]]:
    """What `auto` picks, and each method's times from upload to download. They take turns, so noise meets both."""
    answer = service.ask(binary_query("rays", rays._asdict()))
    picked = answer["__metadata__"]["method"]
    requests = {method: binary_query("rays", rays._asdict(), method=method) for method in sorted({picked, *methods})}
    for request in requests.values():
        checks.check_head(service.ask(request), answer)
    times: dict[str, list[float]] = {method: [] for method in requests}
    for _ in range(AUTO_ROUNDS):
        for method, request in requests.items():
            timing = stages(service.ask(request))
            times[method].append(timing["upload"] + timing["compute"] + timing["download"])
    return picked, times


def measure_auto(run: Run) -> None:
    """A case is the number of spheres x the number of rays."""
    rays = scenes.rays("uniform", max(AUTO_BATCHES))
    with run.start() as service:
        for count in AUTO_SIZES:
            service.ask(put_in_memory(scenes.recipe(count)))
            methods = {"flat", "tree"}
            for batch in AUTO_BATCHES:
                picked, times = _race(service, rays.head(batch), methods)
                medians = {method: statistics.median(runs) for method, runs in times.items()}
                ratios = [ms / min(medians.values()) for ms in times[picked]]
                note = f"picks {picked}; " + ", ".join(f"{method} {figure(ms)} ms" for method, ms in medians.items())
                run.report.add("auto / best", f"{count:,} x {batch:,}", ratios, "x", note=note)
                if medians.get("flat", 0) > HOPELESS_RATIO * medians["tree"]:
                    methods = {"tree"}
