"""A text table through each reader, beside pandas.read_csv, and whether their times grow as the lines do."""

import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import raysphere
from loadtest.run import THROUGH_HTTP, Run
from loadtest.service import MEGABYTE, SET, repeat, timed, wall_times

LINES = 1_000_000
DECIMALS = 6


def _daemon_times(client: raysphere.Client, path: Path) -> list[float]:
    """Sending and parsing: the whole request, less the engine's work on the spheres."""
    runs = repeat(lambda: timed(lambda: client.put_table(SET, path, durable=False)["timing_ms"]))
    return [wall_ms - sum(timing[stage] for stage in ("queue", "upload", "build", "store")) for timing, wall_ms in runs]


def _measure_readers(client: raysphere.Client, path: Path, lines: int) -> dict[str, list[float]]:
    import pandas as pd

    spheres = np.random.default_rng(1).uniform(0, [100, 100, 100, 1], (lines, 4)).round(DECIMALS)
    np.savetxt(path, spheres, f"%.{DECIMALS}f", ",", header="x,y,z,r", comments="")
    client.put_table(SET, path, durable=False)
    assert np.array_equal(client.spheres(SET).spheres, spheres), "the daemon misread the table"
    assert np.array_equal(raysphere.read_spheres(path).spheres, spheres), "read_spheres misread the table"
    assert np.allclose(pd.read_csv(path), spheres), "pandas misread the table"
    readers: dict[str, Callable[[Path], object]] = {"read_spheres": raysphere.read_spheres, "pandas": pd.read_csv}
    times = {name: wall_times(partial(read, path)) for name, read in readers.items()}
    return {"daemon": _daemon_times(client, path), **times}


def measure_tables(run: Run) -> None:
    with run.client(THROUGH_HTTP) as client, tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "spheres.csv")
        tenth = _measure_readers(client, path, LINES // 10)
        for reader, times in _measure_readers(client, path, LINES).items():
            note = f"{LINES:,} lines, {path.stat().st_size / MEGABYTE:.0f} MB"
            run.report.add("read a table", reader, times, "ms", note=note)
            if reader != "pandas":
                growth = [ms / statistics.median(tenth[reader]) for ms in times]
                run.report.add("table / a tenth of it", reader, growth, "x")
