"""The benchmark. It checks the daemon's answers, times them, and holds each figure against targets.csv.

A wrong answer or an error fails its section, and in the end the command. A missed target is only reported.
"""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from loadtest.report import Report
from loadtest.run import Run
from loadtest.scenes import FULL_BATCH, SCENES
from loadtest.sections import bulk, device, features, sizes, small
from loadtest.service import Service, command_line
from support.daemon import BUILD

CPU_BATCH = 50_000

SECTIONS: dict[str, Callable[[Run], None]] = {
    **{scene: partial(device.measure_scene, name=scene) for scene in SCENES},
    "small": small.measure_small_requests,
    "bulk": bulk.measure_bulk,
    "features": features.measure_features,
    "auto": sizes.measure_auto,
    "growth": sizes.measure_growth,
}


def parse_options() -> argparse.Namespace:
    parser = command_line(__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS), help="scenes and sections")
    parser.add_argument("--peers", type=Path, help="the folder with embree and boost_compute; without it, no peers")
    parser.add_argument("--rays", type=int, help=f"in a batch; without it, {FULL_BATCH:,}, or {CPU_BATCH:,} on a CPU")
    parser.add_argument("--wrk-seconds", type=int, default=3, help="of each run of wrk")
    parser.add_argument("--output", type=Path, default=BUILD / "bench.json", help="for the results")
    return parser.parse_args()


def prepare(options: argparse.Namespace) -> Run:
    with Service("--device", options.device, binary=options.daemon) as service:
        chosen = service.device()
    on_gpu, cores = chosen["type"] == "gpu", len(os.sched_getaffinity(0))
    ray_count = options.rays or (FULL_BATCH if on_gpu else CPU_BATCH)
    print(f"{chosen['name']} ({chosen['platform']}, driver {chosen['driver']}), {cores} cores")
    print(f"Batches of {ray_count:,} queries. Figures are medians (lowest-highest, n=runs).")
    print("A scene's milliseconds are the device's, without transfers; `wall` is the whole request.")
    if ray_count != FULL_BATCH:
        print(f"Scaled down from {FULL_BATCH:,} queries: the known hit totals and the GPU's targets do not apply.")
    targets = "cpu" if not on_gpu else "gpu" if ray_count == FULL_BATCH else "any"
    return Run(
        daemon=options.daemon,
        device_option=options.device,
        device_name=chosen["name"],
        device_bytes=chosen["memory_bytes"],
        ray_count=ray_count,
        peers=options.peers and options.peers.resolve(),
        wrk=options.wrk,
        wrk_seconds=options.wrk_seconds,
        report=Report(options.output, targets, {"device": chosen, "cores": cores, "rays": ray_count}),
    )


def main() -> int:
    options = parse_options()
    wanted = {*options.only, "uniform"} if "outlier" in options.only else set(options.only)
    run, start = prepare(options), time.monotonic()
    for name in filter(wanted.__contains__, SECTIONS):
        print(f"\n== {name}, at {time.monotonic() - start:.0f} s", flush=True)
        try:
            SECTIONS[name](run)
        except Exception:
            traceback.print_exc()
            run.report.fail(name)
    print(f"\nDone in {time.monotonic() - start:.0f} s. {run.report.summary()}")
    return 1 if run.report.failures else 0


if __name__ == "__main__":
    sys.exit(main())
