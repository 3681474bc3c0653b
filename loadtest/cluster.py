"""What raysphere.dask adds to a query: routing and merging by themselves, and whole calls beside a single daemon's."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array as da
import distributed
import numpy as np

import raysphere
from loadtest import scenes
from raysphere._queries import Batch
from raysphere.dask import Cluster, _partition
from raysphere.dask._merge import for_shards, merge
from raysphere.dask._routing import route
from support.daemon import BINARY, Daemon, environment
from support.oracle import Array

WORKLOADS: dict[str, dict[str, Any]] = {
    "all hits": {"mode": "hits"},
    "nearest hit": {"mode": "hits", "limit": 1},
    "count": {"mode": "count"},
    "covered": {"mode": "covered"},
}
RUNS = 5


def measure(call: Callable[[], object], clock: Callable[[], float]) -> str:
    """The median and range of milliseconds, after a run to warm up."""
    call()
    times = []
    for _ in range(RUNS):
        start = clock()
        call()
        times.append((clock() - start) * 1e3)
    return f"{statistics.median(times):,.0f} ({min(times):,.0f}-{max(times):,.0f})"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def stages(single: raysphere.Client, spheres: Array, rays: scenes.Rays, shard_count: int) -> None:
    """Runs the stages in this process, with every shard on the one daemon."""
    tree = _partition.build_tree(spheres[:: len(spheres) // 10_000, :3], range(shard_count))
    columns = {"spheres": spheres, "ids": np.arange(len(spheres))}
    print_row("split the spheres", measure(partial(_partition.split, columns, tree), time.thread_time))
    shards = [
        single.put(f"shard-{index}", piece["spheres"], ids=piece["ids"], durable=False)
        for index, piece in enumerate(_partition.split(columns, tree))
    ]
    tensors = {"origins": rays.origins, "directions": rays.directions}
    routing = partial(route, Batch("rays", tensors, {"mode": "hits"}), shards)
    routes, count = routing(), len(rays.origins)
    spread = sum(len(rays.origins[rows]) for rows in routes.values()) / count
    print_row(f"route, to {spread:.2f} shards a ray", measure(routing, time.thread_time))
    for label, options in WORKLOADS.items():
        batch = for_shards(Batch("rays", tensors, options))
        parts = [(rows, single._answer(shards[i]["name"], batch.take(rows), None)) for i, rows in routes.items()]
        print_row(f"merge {label}", measure(partial(merge, options, count, *parts), time.thread_time))


def whole_calls(single: raysphere.Client, cluster: Cluster, spheres: Array, rays: scenes.Rays) -> None:
    source = da.from_array(spheres, chunks=(100_000, 4))
    puts = (
        partial(single.put, "single", spheres, durable=False),
        partial(cluster.put, "sharded", source),
        partial(cluster.put, "replicated", source, replicate=True),
    )
    print_row("put", *(measure(put, time.perf_counter) for put in puts))
    targets = ((single, "single"), (cluster, "sharded"), (cluster, "replicated"))
    for label, batch, options in (*((label, rays, o) for label, o in WORKLOADS.items()), ("one ray", rays.head(1), {})):
        calls = (partial(client.rays, name, *batch, **options) for client, name in targets)
        print_row(label, *(measure(call, time.perf_counter) for call in calls))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rays", type=int, default=100_000)
    parser.add_argument("--workers", type=int, default=3)
    arguments = parser.parse_args()
    spheres, rays = scenes.spheres("uniform"), scenes.rays("uniform", arguments.rays)
    os.environ.update(environment())
    with Daemon() as daemon, raysphere.Client(daemon.url) as single:
        print(daemon.log, f"{len(spheres):,} spheres, {arguments.rays:,} rays, {arguments.workers} shards", sep="")
        print_row("Stage", "CPU ms")
        stages(single, spheres, rays, arguments.workers)
        with (
            distributed.Client(
                n_workers=arguments.workers, threads_per_worker=1, dashboard_address="127.0.0.1:0"
            ) as workers,
            Cluster(workers, command=str(BINARY), progress=False) as cluster,
        ):
            print_row("Wall ms", "One daemon", "Sharded", "Replicated")
            whole_calls(single, cluster, spheres, rays)


if __name__ == "__main__":
    main()
