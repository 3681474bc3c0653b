"""Writes the benchmark's results into docs/performance.md, and draws the chart beside it.

The page marks each table's place with `<!-- gpu NAME -->` or `<!-- cpu NAME -->`, and `<!-- end -->`.
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from loadtest import chart
from loadtest.report import figure
from loadtest.results import Results, read_results
from loadtest.scenes import JOBS, SCENES
from loadtest.sections.sizes import GROWTH_SIZES
from support.client import Document
from support.daemon import ROOT

PLACE = re.compile(r"(<!-- (gpu|cpu) ([a-z ]+) -->\n).*?(<!-- end -->)", re.DOTALL)
SHOWN_SHARE = 0.03  # Of a query's time, for a kernel to be listed.

Block = Callable[[Results], str]
Cell = Callable[[Document], str]


def _table(header: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = "|---|" + "--:|" * (len(header) - 1)
    first, *others = ("| " + " | ".join(cells) + " |" for cells in (header, *lines))
    return "\n".join([first, rule, *others])


def _value(row: Document) -> str:
    return figure(row["median"]) if row else ""


def _ours(row: Document) -> str:
    return f"**{_value(row)}**" if row else "not run"


def _with_unit(row: Document) -> str:
    return f"{_value(row)} {row['unit'].replace('us', 'µs')}" if row else "not run"


def _target(row: Document) -> str:
    if "target" not in row:
        return ""
    return ("≥ " if row["relation"] == ">=" else "") + figure(row["target"]) + ("" if row["met"] else ", **missed**")


def _cubql(row: Document) -> str:
    return figure(row["cuBQL"]) if "cuBQL" in row else ""


def _matrix(corner: str, cases: Sequence[str], *lines: tuple[str, str, Cell]) -> Block:
    """A column for each case. A line has a label, the name of its rows and what to show of them."""

    def block(results: Results) -> str:
        cells = [[label, *(show(results.get(name, case)) for case in cases)] for label, name, show in lines]
        return _table([corner, *cases], (line for line in cells if any(line[1:])))

    return block


def _rows_table(labelled: Iterable[tuple[str, Document]]) -> str:
    return _table(["", "Measured", "Target"], ([label, _with_unit(row), _target(row)] for label, row in labelled))


def _listing(*lines: tuple[str, str, str]) -> Block:
    """A line has a label, and the name and case of its row."""
    return lambda results: _rows_table((label, results.get(name, case)) for label, name, case in lines)


def _label(row: Document) -> str:
    return f"{row['row']}, {row['case']}"


def _section(name: str) -> Block:
    return lambda results: _rows_table((_label(row), row) for row in results.rows.values() if row["section"] == name)


def _beside_peers(*names: str) -> Iterator[tuple[str, str, Cell]]:
    for name in names:
        yield f"**{name.capitalize()}**", name, _ours
        yield "Target", name, _target
        yield "cuBQL", name, _cubql
        yield "Embree", f"Embree: {name}", _value


def _kernels(results: Results) -> str:
    rows = [results.get("sum", "map"), *(results.get("all hits", scene) for scene in SCENES)]
    spent = {_label(row): row["kernel_ms"] for row in rows if row}
    names = {
        name: None for times in spent.values() for name in times if times[name] > SHOWN_SHARE * sum(times.values())
    }
    lines = (
        [f"`{name}`", *(figure(times[name]) if name in times else "" for times in spent.values())] for name in names
    )
    return _table(["Kernel, ms", *spent], lines)


def _setting(results: Results) -> str:
    device = results.setting["device"]
    return f"Measured on {results.hardware()} ({device['platform']}, driver {device['driver']})."


def _peers(results: Results) -> str:
    notes = ((row["case"], row["note"]) for row in results.rows.values() if row["row"] == "time / peer's")
    return "\n".join(f"- {case}: {note}." for case, note in notes)


def _verdict(results: Results) -> str:
    """Lists every miss, whether or not another table shows its row."""
    rows = results.rows.values()
    judged, compared = [row for row in rows if "met" in row], [row for row in rows if "worse" in row]
    missed, worse = [row for row in judged if not row["met"]], [row for row in compared if row["worse"]]
    parts = [f"{len(judged) - len(missed)} of the {len(judged)} targets that were measured are met."]
    if missed:
        parts.append(_rows_table((_label(row), row) for row in missed))
    if compared:
        parts.append(f"Over 10% worse than the baseline: {len(worse)} of the {len(compared)} rows that it also ran.")
    if worse:
        lines = ([_label(row), _with_unit(row), figure(row["baseline"])] for row in worse)
        parts.append(_table(["", "Measured", "Baseline"], lines))
    return "\n\n".join(parts)


BLOCKS: dict[str, Block] = {
    "setting": _setting,
    "verdict": _verdict,
    "kernels": _kernels,
    "peers": _peers,
    "tables": _section("tables"),
    "calls": _matrix(
        "ms",
        ("map", "four channels", "sampling=area", "accessible area", "voxels"),
        ("**Through HTTP**", "through HTTP", _ours),
        ("Target", "through HTTP", _target),
        ("Times the plain map's", "through HTTP / map's", _value),
        ("Target", "through HTTP / map's", _target),
        ("**With `local()`**", "in process", _ours),
    ),
    "more jobs": _listing(
        ("That map by tiles, with its download", "tiles", "through HTTP"),
        ("The map with `local()`, over that", "in process / tiles", "map"),
        ("Four channels over one, on the device", "on the device / map's", "four channels"),
        ("Sightlines in 1,024 bins with three channels, on the device", "sum", "bins"),
        ("A transfer image of half the map's side, with `local()`", "in process", "transfer"),
        ("The same as pixel means", "in process", "transfer, means"),
        ("The same through gas that is 10,000 times as opaque", "in process", "transfer, opaque"),
        ("The gas's radii from 48 neighbours, with `local()`", "in process", "neighbours"),
        ("A tilted cell over a rectangular one, on the device: a map", "tilted / rectangular", "map"),
        ("The same for all hits", "tilted / rectangular", "all hits"),
        ("The same for the nearest hit", "tilted / rectangular", "nearest hit"),
        ("The nearest surface for each point in `uniform`, on the device", "nearest surface", "uniform"),
        ("The map's rays with `mode=count`, on the device", "count", "map"),
        ("Float64 multiply-adds that the device can do", "float64 multiply-adds", "the device"),
    ),
    "paths": _listing(
        ("The bed, lit by a beam of paths, with `local()`", "in process", "lit bed"),
        ("The same by a tracer that is written for this bed", "grid tracer", "lit bed"),
        ("Its view factors from 400 rays a sphere", "in process", "view factors"),
        ("A flight of a path over a ray with `limit=1`, in CPU time", "flight / nearest hit", "CPU time"),
    ),
    "columns": _matrix(
        "",
        JOBS,
        ("**ms**", "sum", _ours),
        ("Target", "sum", _target),
        ("cuBQL", "sum", _cubql),
        ("Terms, 10^9", "terms", _value),
        ("Terms a second, 10^9", "terms a second", _value),
        ("Times the arithmetic limit", "time / arithmetic limit", _value),
        ("A term's cost over the map's", "cost of a term / map's", _value),
        ("Target", "cost of a term / map's", _target),
    ),
    "tools": _matrix(
        "",
        ("map", "sampling=area", "accessible area", "nearest surface", "neighbours"),
        ("**raysphere, ms**", "raysphere", _ours),
        ("The peer, ms", "peer", _value),
        ("Our time over the peer's", "time / peer's", _value),
        ("Target", "time / peer's", _target),
        ("The same in CPU time", "CPU time / peer's", _value),
        ("Target", "CPU time / peer's", _target),
    ),
    "scenes": _matrix("ms", list(SCENES), *_beside_peers("all hits", "nearest hit", "count", "points", "tree build")),
    "cliffs": _listing(
        ("Nearest hits among 100 clusters, each 1e-7 across", "nearest hit", "tiny clusters"),
        ("A halo at its worst place in a periodic cell, over its best", "worst place / best", "periodic halo"),
        ("Points with `limit=1`: radius 0.3 over 0.03", "wide radius / narrow", "limit=1"),
        ("Gaps to a hundredth of the spheres: by `layers`, over as a set", "by layer / as a set", "gap to a solute"),
        ("`uniform` with one more sphere at 1e100, over without: the worst row", "outlier / uniform", "*"),
        ("`auto` over the better method: the worst of 16 to 1M spheres and 1 to 16,384 rays", "auto / best", "*"),
        ("`mode=sum` over `count` in `uniform`, for the profile `uniform`", "sum / count", "uniform"),
        ("The same for `cubic_spline`", "sum / count", "cubic_spline"),
        ("The same for `wendland_c2`", "sum / count", "wendland_c2"),
    ),
    "requests": _listing(
        ("All hits of a batch, NumPy to NumPy, with `local()`", "in process", "all hits"),
        ("The same through HTTP", "NumPy to NumPy", "all hits"),
        ("Nearest hits of a batch, NumPy to NumPy, with `local()`", "in process", "nearest hit"),
        ("The same through HTTP", "NumPy to NumPy", "nearest hit"),
        ("All hits of one ray, with `local()`", "in process", "one ray"),
        ("The same through HTTP, on one connection", "one ray: median", "1 connection"),
        ("The same as a Boost.Compute pipeline: test, scan, compact, sort", "Boost.Compute: one ray", "in process"),
        ("One ray a request, on 256 connections", "one ray: rate", "256 connections"),
        ("Their p99", "one ray: p99", "256 connections"),
        ("Their rate over that of `/healthz`", "rate / healthz's", "256 connections"),
        ("p99 of one ray while another client streams batches", "one ray: p99", "beside batches"),
        ("All hits of 10,000 rays, JSON both ways", "JSON both ways", "10000 rays"),
        ("Upload 1M spheres until they can be queried, in memory", "binary upload", "in memory"),
        ("The same, durable", "binary upload", "durable"),
        ("The same in memory, from 46 MB of JSON", "JSON upload", "time"),
        ("The rise in host memory meanwhile, over that body", "JSON upload", "memory / body"),
        ("Move all the spheres in memory and trace 1,000 rays, by PUT", "move all and query", "by PUT"),
        ("The same by PATCH", "move all and query", "by PATCH"),
        ("Patch 1,000 spheres in memory", "patch 1000", "in memory"),
    ),
    "first answer": _listing(
        ("`local()`, and the README's map", "first answer", "map"),
        ("Then the first periodic set, and its map", "first answer", "then a periodic map"),
    ),
    "growth": _matrix(
        "",
        [f"{count:,} spheres" for count in GROWTH_SIZES],
        ("All hits of a batch, ms", "growth: all hits", _value),
        ("Generate and build, ms", "growth: tree build", _value),
        ("Resident, MB", "growth: resident", _value),
    ),
    "memory": _matrix(
        "",
        list(SCENES),
        ("Resident, bytes a sphere", "resident memory", _value),
        ("Peak scratch, MB", "scratch memory", _value),
        ("Target", "scratch memory", _target),
        ("Peak on the device, the set included, MB", "peak device memory", _value),
        ("Peak on the host, MB", "peak host memory", _value),
    ),
}


def fill(page: str, by_type: dict[str, Results]) -> str:
    """The tables of a type of device that has no results stay as they are."""

    def replace(place: re.Match[str]) -> str:
        opening, device, name, closing = place.groups()
        return f"{opening}\n{BLOCKS[name](by_type[device])}\n\n{closing}" if device in by_type else place[0]

    return PLACE.sub(replace, page)


def main(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, help="the benchmark's JSON, from a GPU and from a CPU")
    parser.add_argument("--page", type=Path, default=ROOT / "docs/performance.md", help="to fill in")
    options = parser.parse_args(arguments)
    by_type = read_results(options.results)
    options.page.write_text(fill(options.page.read_text(), by_type))
    chart.save(by_type, options.page.with_suffix(".svg"))


if __name__ == "__main__":
    main(sys.argv[1:])
