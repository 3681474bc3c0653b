"""Writes the benchmark's results into docs/performance.md, and draws the chart beside it.

The page marks each table's place with `<!-- gpu -->` or `<!-- cpu -->`, and `<!-- end -->`.
"""

import argparse
import json
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from loadtest import chart
from loadtest.report import FLOAT64, figure
from loadtest.run import IN_PROCESS, ON_THE_DEVICE, THROUGH_HTTP
from loadtest.scenes import SCENES
from support.client import Document
from support.daemon import ROOT

PLACE = re.compile(r"(<!-- (gpu|cpu) -->\n).*?(<!-- end -->)", re.DOTALL)
LAST_COLUMNS = {"gpu": "Float64 units busy", "cpu": "CPU time over the peer's"}
CUBQL = "cuBQL, measured separately"


class Line(NamedTuple):
    job: str
    row: str
    case: str
    peer_row: str = ""  # Of the same case. Its note names the peer.


def _call(job: str, case: str, peer_row: str = "") -> Line:
    return Line(job, IN_PROCESS, case, peer_row)


def _race(job: str, case: str) -> Line:
    return Line(job, "raysphere", case, "peer")


FIRST_ANSWERS = (
    Line("First answer with empty caches: `local()` and the README's map", "first answer", "map"),
    Line("Then the first periodic set and its map", "first answer", "then a periodic map"),
)
LINES = {
    "gpu": (
        _call("Map of the gas, 2048², centre rays", "map", "tiles"),
        _call("Map, 1024², centre rays", "map, 1/2 side", "tiles"),
        _call("Map, 512², centre rays", "map, 1/4 side", "tiles"),
        _call("Map, 2048², pixel means", "means"),
        _call("Map, 1024², pixel means", "means, 1/2 side"),
        _call("Map, 512², pixel means", "means, 1/4 side"),
        _call("Map, 2048², centre rays, four channels", "four channels"),
        Line("That map in one channel with each result kept, over dropped", "kept / dropped", "map"),
        Line("Map, 1024², in one bin of distance, on the device", ON_THE_DEVICE, "one bin"),
        Line("Map, 1024², in 64 bins, on the device", ON_THE_DEVICE, "64 bins"),
        _call("Mean density in 256³ cells", "cell means"),
        _call("Density at 512³ points, a result of 1 GiB", "densities"),
        Line("Map, 2048², centre rays, through HTTP", THROUGH_HTTP, "map"),
        Line("Map, 2048², pixel means, through HTTP", THROUGH_HTTP, "means"),
        Line("Sky, through HTTP", THROUGH_HTTP, "sky"),
        Line("Stars, through HTTP", THROUGH_HTTP, "stars"),
        Line("Map, 2048², from arrays of rays, on the device", "sum", "map"),
        Line("Sky, on the device", "sum", "sky"),
        Line("Stars, on the device", "sum", "stars"),
        _call("Transfer, 1024², centre rays", "transfer"),
        _call("Transfer through gas that is 10,000 times as opaque", "transfer, opaque"),
        _call("Transfer, 1024², pixel means", "transfer, means"),
        _call("10,000 spectra of 1,024 bins", "spectra"),
        _call("Cube of 256² pixel means in 128 bins", "cube"),
        _call("Radii of the gas from 48 neighbours, with the upload", "neighbours"),
        _call("The bed, lit by 4096² paths", "lit bed", "grid tracer"),
        _call("Its view factors, from 400 rays a sphere", "view factors"),
        _call("Accessible area of the molecule, 100 points an atom", "accessible area"),
        _call("400³ voxels of the molecule", "voxels"),
        _call("All hits in `uniform`", "all hits"),
        _call("Nearest hit in `uniform`", "nearest hit"),
        *(
            Line(f"{row.capitalize()} in `{scene}`, on the device", row, scene)
            for row in ("all hits", "nearest hit", "tree build")
            for scene in SCENES
        ),
        _call("One ray in `uniform`", "one ray"),
        Line("One ray through HTTP", "one ray: median", "1 connection"),
        Line("One ray a request, on 256 connections", "one ray: rate", "256 connections"),
        Line("The 99th percentile of their latency", "one ray: p99", "256 connections"),
        *FIRST_ANSWERS,
    ),
    "cpu": (
        _race("Map of the gas, 512², centre rays", "map"),
        _race("Map in a periodic box", "periodic map"),
        _race("Map of pixel means", "means"),
        _race("1,000 spectra of 1,024 bins in a periodic box", "spectra"),
        _race("Radii of the gas from 32 neighbours", "neighbours"),
        _race("Accessible area of the molecule, 100 points an atom", "accessible area"),
        _race("Accessible area, 960 points an atom", "accessible area, 960 points"),
        _race("Nearest surface, on a grid 0.5 Å apart", "nearest surface"),
        Line("A flight of a path in the bed over a `limit=1` ray, in CPU time", "flight / nearest hit", "CPU time"),
        *FIRST_ANSWERS,
    ),
}


class Results(NamedTuple):
    """Those of one type of device."""

    setting: Document
    rows: dict[tuple[str, str], Document]  # By name and case.


class Entry(NamedTuple):
    """A line's rows. Those that were not measured are empty."""

    job: str
    ours: Document
    peer: Document
    last: Document


def read_results(paths: Iterable[Path]) -> dict[str, Results]:
    """By the type of device. A later file's rows replace an earlier one's, so that a section can be run again."""
    by_type: dict[str, Results] = {}
    for path in paths:
        setting = json.loads(path.read_text())
        first, rows = by_type.setdefault(setting["device"]["type"], Results(setting, {}))
        if (setting["device"]["name"], setting["size"]) != (first["device"]["name"], first["size"]):
            raise SystemExit(f"{path} is from another device or size than the files before it.")
        rows.update({(row["row"], row["case"]): row for row in setting["rows"]})
    return by_type


def entries(device: str, results: Results) -> Iterator[Entry]:
    for job, row, case, peer_row in LINES[device]:
        if not (ours := results.rows.get((row, case))):
            print(f"Not measured, and left out: {job}", file=sys.stderr)
            continue
        peer = results.rows.get((peer_row, case), {})
        if "cuBQL" in ours:
            peer = {"note": CUBQL, "median": ours["cuBQL"], "unit": "ms"}
        if wrong := ours.get("wrong") or peer.get("wrong"):
            raise SystemExit(f"{job} has a wrong answer: {wrong}")
        last = row + FLOAT64 if device == "gpu" else "CPU time / peer's"
        yield Entry(job, ours, peer, results.rows.get((last, case), {}) if peer or device == "gpu" else {})


def _quantity(row: Document) -> str:
    units = {"us": " µs", "x": "×"}  # noqa: RUF001
    return figure(row["median"]) + units.get(row["unit"], f" {row['unit']}") if row else ""


def _table(device: str, setting: Document, shown: list[Entry]) -> str:
    described = setting["device"]
    name = re.sub(r"^(pthread|cpu)-[a-z0-9-]+-|\(R\)", "", described["name"])  # PoCL adds a prefix.
    lines = [
        f"Measured on {name}, with {setting['cores']} cores ({described['platform']}, driver {described['driver']}).",
        "",
        f"| Job | raysphere | Peer | Its time | {LAST_COLUMNS[device]} |",
        "|---|--:|---|--:|--:|",
    ]
    for job, ours, peer, last in shown:
        cells = job, f"**{_quantity(ours)}**", peer.get("note", ""), _quantity(peer), _quantity(last)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="the benchmark's JSON, from a GPU and from a CPU")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md", help="to fill in")
    options = parser.parse_args(arguments)
    by_type = read_results(options.results)
    shown = {device: list(entries(device, results)) for device, results in by_type.items()}

    def fill(place: re.Match[str]) -> str:
        """The table of a type of device that has no results stays as it is."""
        opening, device, closing = place.groups()
        if device not in shown:
            return place[0]
        return f"{opening}\n{_table(device, by_type[device].setting, shown[device])}\n\n{closing}"

    options.page.write_text(PLACE.sub(fill, options.page.read_text()))
    speeds = {
        f"{device.upper()}: {job} ({peer['note'].partition(',')[0]})".replace("`", ""): peer["median"] / ours["median"]
        for device in shown
        for job, ours, peer, _ in shown[device]
        if peer
    }
    chart.save(speeds, options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main(sys.argv[1:])
