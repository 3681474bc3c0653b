"""The command: python -m raysphere load|rays|points|sets|log."""

import argparse
import json
import os
import re
import sys
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raysphere import Client, Error, Hits, Values, read_spheres
from raysphere._client import DEFAULT_URL
from raysphere._readers import READERS
from raysphere._readers.columns import Radius
from raysphere._readers.vectors import read_vectors
from raysphere._tensors import Tensors


def load(client: Client, name: str, file: Path, period: list[float] | None, durable: bool, **reading: Any) -> None:
    info = client.put(name, read_spheres(file, **reading), period=period, durable=durable)
    print(json.dumps(info))


def rays(
    client: Client, name: str, file: Path | None, columns: str | None, output: Path | None, **options: Any
) -> None:
    origins, directions, ends = (options.pop(option) for option in ("origin", "direction", "end"))
    if (file is None) == (origins is None):
        raise ValueError("give either a file of rays or --origin")
    if file and directions is None and ends is None:
        origins, directions = np.hsplit(read_vectors(file, ("x", "y", "z", "dx", "dy", "dz"), columns), 2)
    elif (directions is None) == (ends is None):
        raise ValueError("give either --direction or --end")
    elif file:
        origins = read_vectors(file, "xyz", columns)
    _write(client.rays(name, origins, directions, ends=ends, **options), options["mode"], output)


def points(
    client: Client, name: str, file: Path | None, columns: str | None, output: Path | None, **options: Any
) -> None:
    point = options.pop("point")
    if (file is None) == (point is None):
        raise ValueError("give either a file of points or --point")
    _write(
        client.points(name, read_vectors(file, "xyz", columns) if file else point, **options), options["mode"], output
    )


def sets(client: Client) -> None:
    _print_lines(client.sets())


def log(client: Client, **page: Any) -> None:
    _print_lines(client.queries(**page))


def _print_lines(records: Iterable[object]) -> None:
    for record in records:
        print(json.dumps(record))


def _write(result: Hits | Values, mode: str, output: Path | None) -> None:
    """Saves the arrays, or prints them as CSV with a row for each hit or value."""
    columns: dict[str, Any] = result.fields if isinstance(result, Hits) else {mode: result}
    if output:
        np.savez(output, **(columns | {"offsets": result.offsets} if isinstance(result, Hits) else columns))
    else:
        queries = np.repeat(np.arange(len(result)), result.counts if isinstance(result, Hits) else 1)
        _print_csv({"query": queries, **columns})


def _print_csv(columns: Tensors) -> None:
    flat = {}
    for name, column in columns.items():
        if column.ndim == 1:
            flat[name] = column.astype(np.int8) if column.dtype == bool else column
        else:
            flat |= {f"{name}_{axis}": values for axis, values in zip("xyzr", column.T, strict=False)}
    print(*flat, sep=",")
    for row in zip(*flat.values(), strict=True):
        print(*row, sep=",")


def vector(text: str) -> list[float]:
    x, y, z = map(float, text.split(","))
    return [x, y, z]


def radius(text: str) -> Radius:
    if "=" in text:
        return {label.strip(): float(value) for label, value in (pair.split("=") for pair in text.split(","))}
    try:
        return float(text)
    except ValueError:
        return text


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m raysphere", description="Loads and queries a raysphere daemon.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            run.__name__, help=summary, description=summary, epilog="A key is read from RAYSPHERE_API_KEY."
        )
        sub.set_defaults(run=run)
        url = os.environ.get("RAYSPHERE_URL", DEFAULT_URL)
        sub.add_argument("--url", default=url, help=f"the daemon; by default RAYSPHERE_URL or {DEFAULT_URL}")
        sub.add_argument("--ca-file", type=Path, help="certificates to trust for https")
        return sub

    _add_load_options(command(load, "create or replace a set from a file"))
    _add_ray_options(command(rays, "trace rays and print the results as CSV"))
    sub = command(points, "test points and print the results as CSV")
    _add_query_options(sub, "x, y, z", ("hits", "count", "any", "sum"))
    sub.add_argument(
        "--point", type=vector, action="append", metavar="X,Y,Z", help="instead of a file; may be repeated"
    )
    command(sets, "list the sets, as a line of JSON each")
    sub = command(log, "list the latest queries, as a line of JSON each")
    sub.add_argument("--set", help="only the queries on this set")
    sub.add_argument("--limit", type=int, default=20, help="how many; 20 by default")
    sub.add_argument("--before", type=int, metavar="ID", help="only older queries")
    return parser


def _add_load_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("name", help="the set")
    sub.add_argument("file", type=Path)
    sub.add_argument("--format", choices=READERS, help="by default the content decides")
    sub.add_argument("--columns", help="a name for each column, such as id,x,y,z,r; _ skips one")
    sub.add_argument("--radius", type=radius, help="a number, a column's name, or one for each type: C=1.7,N=1.55")
    sub.add_argument("--frame", type=int, help="from 0, or back from -1, the default")
    sub.add_argument("--smoothing-factor", type=float, help="a particle's radius over its smoothing length")
    sub.add_argument("--particle-type", type=int, help="of a snapshot; 0 by default")
    sub.add_argument("--period", type=vector, metavar="LX,LY,LZ", help="instead of the file's; 0 leaves an axis open")
    sub.add_argument("--in-memory", dest="durable", action="store_false", help="do not store the set on disk")


def _add_query_options(sub: argparse.ArgumentParser, layout: str, modes: Sequence[str]) -> None:
    sub.add_argument("name", help="the set")
    sub.add_argument("file", type=Path, nargs="?", help=f"a table or .npy with the columns {layout}")
    sub.add_argument("--columns", help="a name for each column of the file; _ skips one")
    sub.add_argument("--output", type=Path, metavar="FILE.npz", help="save the arrays instead of printing them")
    sub.add_argument("--mode", choices=modes, default="hits")
    sub.add_argument("--limit", type=int, help="keep the nearest hits only")
    sub.add_argument("--method", choices=("auto", "flat", "tree"))
    sub.add_argument("--radius", type=float, help="thickens each query")
    sub.add_argument("--layers", type=int, metavar="MASK", help="only spheres that share a bit with it")
    sub.add_argument("--exclude", type=int, metavar="ID", help="a sphere to ignore")
    sub.add_argument("--fields", help="what each hit carries, such as id,distance,sphere")
    sub.add_argument("--profile", choices=("uniform", "cubic_spline", "wendland_c2"), help="for --mode sum")


def _add_ray_options(sub: argparse.ArgumentParser) -> None:
    modes = ("hits", "count", "any", "sum", "intervals", "covered")
    _add_query_options(sub, "x, y, z, dx, dy, dz, or with --direction or --end just x, y, z", modes)
    for option, meaning in (
        ("--origin", "instead of a file"),
        ("--direction", "any length"),
        ("--end", "of a segment"),
    ):
        sub.add_argument(option, type=vector, action="append", metavar="X,Y,Z", help=f"{meaning}; may be repeated")
    sub.add_argument("--min-distance", type=float)
    sub.add_argument("--max-distance", type=float)
    sub.add_argument("--inside", choices=("hit", "skip"), help="what to do with spheres that a ray starts in")


def _attach_negative_values(words: Iterable[str]) -> list[str]:
    """Turns `--origin -1,0,0` into `--origin=-1,0,0`, since argparse would take the value for an option."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]", word) and joined and joined[-1].startswith("--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _in_shell_terms(message: object) -> str:
    """Spells `smoothing_factor=` and the like, in the readers' advice, as the command's options."""
    argument = r"\b(format|columns|radius|frame|smoothing_factor|particle_type)=(?=(['-])?)"
    return re.sub(argument, lambda match: "--" + match[1].replace("_", "-") + (" " if match[2] else ""), str(message))


def main(words: Sequence[str]) -> None:
    options = vars(_parser().parse_args(_attach_negative_values(words)))
    run, url, ca_file = (options.pop(option) for option in ("run", "url", "ca_file"))
    try:
        with Client(url, api_key=os.environ.get("RAYSPHERE_API_KEY"), ca_file=ca_file) as client:
            run(client, **options)
    except BrokenPipeError:
        sys.stdout = None  # The reader, such as `head`, has had enough: leave without flushing.
    except (Error, ValueError, OSError, ImportError) as error:
        sys.exit(f"raysphere: {_in_shell_terms(error)}")


if __name__ == "__main__":
    warnings.formatwarning = lambda message, *_, **__: f"raysphere: {_in_shell_terms(message)}\n"
    main(sys.argv[1:])
