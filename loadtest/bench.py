"""The benchmark. It checks the engine's answers, times them, and holds each figure against targets.csv.

A wrong answer or an error fails its section, and in the end the command. A missed target is only reported.
"""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from loadtest.report import Report
from loadtest.run import IN_PROCESS, THROUGH_HTTP, Run
from loadtest.scenes import JOBS, SCENES, SIZES
from loadtest.sections import (
    bulk,
    calls,
    cells,
    cliffs,
    device,
    features,
    first_answer,
    gas,
    light,
    maps,
    paths,
    sizes,
    small,
    tables,
    tools,
)
from loadtest.service import Service, command_line
from support.daemon import BUILD


class Section(NamedTuple):
    measure: Callable[[Run], None]
    needs: tuple[str, ...] = ()  # The earlier sections whose rows it is compared with.
    has_baseline: bool = False  # It asks only what every release can answer.
    turns: int = 1  # Beside the baseline. More for rows that drift with the host.
    cpu_only: bool = False  # Unless it is named.


# Those with an engine in this process come last, so that a crash there loses nothing else.
SECTIONS = {
    **{job: Section(partial(gas.measure_job, name=job), needs=("map",)) for job in JOBS},
    "client": Section(maps.measure_client),
    "sightlines": Section(gas.measure_sightlines),
    "molecule": Section(partial(calls.measure_molecule, way=THROUGH_HTTP)),
    "nearest": Section(features.measure_nearest_surface),
    "cliffs": Section(cliffs.measure_cliffs),
    **{scene: Section(partial(device.measure_scene, name=scene), has_baseline=True) for scene in SCENES},
    "outlier": Section(device.measure_outlier, has_baseline=True, turns=2),
    "small": Section(small.measure_small_requests, has_baseline=True, turns=2),
    "bulk": Section(bulk.measure_bulk, has_baseline=True, turns=3),
    "features": Section(features.measure_features, has_baseline=True),
    "auto": Section(sizes.measure_auto, has_baseline=True, turns=3),
    "growth": Section(sizes.measure_growth, has_baseline=True),
    "tables": Section(tables.measure_tables),
    "first-answer": Section(first_answer.measure_first_answer, has_baseline=True),
    "local": Section(calls.measure_local),
    "local-molecule": Section(partial(calls.measure_molecule, way=IN_PROCESS)),
    "maps": Section(maps.measure_maps),
    "volumes": Section(maps.measure_volumes),
    "transfer": Section(light.measure_transfer),
    "spectra": Section(light.measure_spectra),
    "paths": Section(paths.measure_paths),
    "neighbours": Section(cells.measure_neighbours),
    "tilt": Section(cells.measure_tilt),
    "swiftsimio": Section(tools.measure_swiftsimio, cpu_only=True),
    "fake-spectra": Section(tools.measure_fake_spectra, cpu_only=True),
    "freesasa": Section(tools.measure_freesasa, cpu_only=True),
    "kd-tree": Section(tools.measure_kd_tree, cpu_only=True),
    "kd-tree-radii": Section(tools.measure_kd_tree_radii, cpu_only=True),
}

# `--only page` stands for the sections that docs/performance.md shows.
PAGE = "page"
GPU_PAGE = {"maps", "volumes", "client", "map", "sky", "stars", "transfer", "spectra", "neighbours", "paths"}
GPU_PAGE |= {"local-molecule", "local", *SCENES, "small", "first-answer"}
CPU_PAGE = {"paths", "first-answer", *(name for name, section in SECTIONS.items() if section.cpu_only)}


def parse_options(arguments: list[str]) -> argparse.Namespace:
    parser, names = command_line(__doc__), [PAGE, *SECTIONS]
    parser.add_argument("--only", nargs="+", choices=names, metavar="SECTION", help=f"of {', '.join(names)}")
    parser.add_argument("--skip", nargs="+", choices=SECTIONS, metavar="SECTION", default=[], help="to leave out")
    parser.add_argument("--baseline", type=Path, help="an older daemon, to measure beside this one")
    parser.add_argument("--turns", type=int, default=1, help="times as many that it and the baseline take, pooled")
    parser.add_argument("--peers", type=Path, help="the folder with the programs of peers/; without it, none run")
    parser.add_argument("--size", choices=SIZES, help="of the jobs; without it, full on a GPU and small on a CPU")
    parser.add_argument("--rays", type=int, help="in a batch of incoherent queries, instead of the size's")
    parser.add_argument("--wrk-seconds", type=int, default=2, help="of each run of wrk")
    parser.add_argument("--output", type=Path, default=BUILD / "bench.json", help="for the results")
    return parser.parse_args(arguments)


def prepare(options: argparse.Namespace) -> Run:
    with Service("--device", options.device, binary=options.daemon) as service:
        chosen = service.device()
    on_gpu, cores = chosen["type"] == "gpu", len(os.sched_getaffinity(0))
    usual = SIZES["full" if on_gpu else "small"]
    size = SIZES.get(options.size, usual)
    size = size._replace(rays=options.rays or size.rays)
    print(f"{chosen['name']} ({chosen['platform']}, driver {chosen['driver']}), {cores} cores, {size}")
    print("Figures are medians (lowest-highest, n=runs). Beside a `wall`, they are the device's, without transfers.")
    if size != usual:
        print("At this size, only the targets for any device apply.")
    targets = "any" if size != usual else "gpu" if on_gpu else "cpu"
    setting = {"device": chosen, "cores": cores, "size": size._asdict()}
    baseline = Report(options.output.with_suffix(".baseline.json"), targets, setting, quiet=True)
    return Run(
        daemon=options.daemon,
        device_option=options.device,
        device_name=chosen["name"],
        device_bytes=chosen["memory_bytes"],
        on_gpu=on_gpu,
        size=size,
        peers=options.peers and options.peers.resolve(),
        wrk=options.wrk,
        wrk_seconds=options.wrk_seconds,
        report=Report(options.output, targets, setting, baseline=baseline if options.baseline else None),
    )


def choose(only: Collection[str] | None, skip: Collection[str], on_gpu: bool) -> list[str]:
    named = set(only or (name for name, section in SECTIONS.items() if not (on_gpu and section.cpu_only)))
    if PAGE in named:
        named |= GPU_PAGE if on_gpu else CPU_PAGE
    named -= {PAGE, *skip}
    wanted = named.union(*(SECTIONS[name].needs for name in named))
    return [name for name in SECTIONS if name in wanted]


def attempt(name: str, run: Run) -> None:
    run.report.section = name
    try:
        SECTIONS[name].measure(run)
    except Exception:
        print(f"{name} failed with {run.daemon}:\n{traceback.format_exc()}", flush=True)
        run.report.fail()


def main(arguments: list[str]) -> int:
    options, start = parse_options(arguments), time.monotonic()
    run = prepare(options)
    for name in choose(options.only, options.skip, run.on_gpu):
        print(f"\n== {name}, at {time.monotonic() - start:.0f} s", flush=True)
        if not (run.report.baseline and SECTIONS[name].has_baseline):
            attempt(name, run)
            continue
        for turn in range(options.turns * SECTIONS[name].turns):
            attempt(name, replace(run, daemon=options.baseline.resolve(), peers=None, report=run.report.baseline))
            attempt(name, replace(run, peers=None) if turn else run)
    print(f"\nDone in {time.monotonic() - start:.0f} s.\n{run.report.summary()}")
    return 1 if run.report.failed_sections() else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
