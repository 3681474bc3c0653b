"""The command's grammar."""

import argparse
import json
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from raysphere._client import DEFAULT_URL
from raysphere._modes import MODES
from raysphere._options import Per, Profile, Sampling
from raysphere._probes import Grid
from raysphere._readers import READERS
from raysphere._readers.request import Radius
from raysphere._version import __version__

DAEMON_COMMANDS = {"serve": "run the daemon", "devices": "list the OpenCL devices"}


def parse(words: Iterable[str]) -> dict[str, Any]:
    return vars(_parser().parse_args(_attach_negative_values(words)))


def in_shell_terms(message: object) -> str:
    """Spells `smoothing_factor=` and the like, in the readers' advice, as the command's options."""
    text = str(message).replace("ids=False", "--no-ids")
    text = text.replace("read it with radius=0, and put it with neighbours=", "--neighbours ")
    text = re.sub(r"period=\((\S+), (\S+), (\S+?)\)", r"--period \1,\2,\3", text)
    names = "format|columns|radius|radius_factor|channels|frame|period|smoothing_factor|volume_factor|particle_type"
    argument = rf"\b({names})=(?=(['\w-])?)"
    return re.sub(argument, lambda match: "--" + match[1].replace("_", "-") + (" " if match[2] else ""), text)


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]


def vector(text: str) -> list[float]:
    x, y, z = numbers(text)
    return [x, y, z]


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def radius(text: str) -> Radius:
    if "=" in text:
        return {label.strip(): float(value) for label, value in (pair.split("=") for pair in text.split(","))}
    try:
        return float(text)
    except ValueError:
        return text


def number_or_channel(text: str) -> float | str:
    return text if text[:1].isalpha() else float(text)


def grid(text: str) -> Grid:
    try:
        return Grid(**json.loads(text))
    except (ValueError, TypeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="raysphere", description="Exact ray and point queries on sphere sets.")
    parser.add_argument("--version", action="version", version=f"raysphere {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND", dest="command")
    for name, summary in DAEMON_COMMANDS.items():
        commands.add_parser(name, help=summary)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(
            name, help=summary, description=summary, epilog="A key is read from RAYSPHERE_API_KEY."
        )
        url = os.environ.get("RAYSPHERE_URL", DEFAULT_URL)
        engine = sub.add_mutually_exclusive_group()
        engine.add_argument("--url", default=url, help=f"the daemon; by default RAYSPHERE_URL or {DEFAULT_URL}")
        engine.add_argument("--db", type=Path, help="no daemon: run the engine in this process, on this database")
        sub.add_argument("--ca-file", type=Path, help="certificates to trust for https")
        sub.add_argument("--client-name", metavar="NAME", help="stands for you in the query log")
        return sub

    _add_load_options(command("load", "create or replace a set from a file"))
    _add_ray_options(command("rays", "trace rays and print the results as CSV"))
    _add_point_options(command("points", "test points and print the results as CSV"))
    _add_map_options(command("map", "project or slice a set, and save the map as .npy or .png"))
    command("sets", "list the sets, as a line of JSON each")
    _add_log_options(command("log", "list the latest queries, as a line of JSON each"))
    return parser


def _add_load_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("name", help="the set")
    sub.add_argument("file", type=Path)
    sub.add_argument("--format", choices=READERS, help="by default the content decides")
    sub.add_argument("--columns", help="a name for each column, as in id,x,y,z,r, or headings, as in x:Xc,r:Rvir")
    sub.add_argument("--radius", type=radius, help="a number, a column's name, or one for each type: C=1.7,N=1.55")
    sub.add_argument("--radius-factor", type=float, help="multiplies the radii, as when they have another unit")
    sub.add_argument("--channels", metavar="NAMES", help="columns or datasets to keep as channels")
    sub.add_argument("--no-ids", dest="ids", action="store_false", help="number the rows, whatever ids the file has")
    sub.add_argument("--frame", type=int, help="from 0, or back from -1, the default")
    sub.add_argument("--smoothing-factor", type=float, help="a particle's radius over its smoothing length")
    sub.add_argument("--volume-factor", type=float, help="a particle's radius over that from its mass and density")
    sub.add_argument("--particle-type", type=int, help="of a snapshot; 0 by default")
    sub.add_argument("--neighbours", type=int, metavar="K", help="radii from the K-th nearest other centre")
    space = sub.add_mutually_exclusive_group()
    space.add_argument("--cell", type=numbers, metavar="AX,AY,...,CZ", help="three edges, instead of the file's")
    space.add_argument("--period", type=vector, metavar="LX,LY,LZ", help="instead of the file's; 0 leaves an axis open")
    sub.add_argument("--in-memory", dest="durable", action="store_false", help="do not store the set on disk")
    sub.add_argument("--no-replace", dest="replace", action="store_false", help="fail if the set exists")


def _add_sum_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("name", help="the set")
    sub.add_argument("--profile", choices=get_args(Profile), help="the kernel of a sum")
    sub.add_argument("--channels", type=names, metavar="NAMES", help="to sum in place of the weight")
    sub.add_argument("--layers", type=int, metavar="MASK", help="only spheres that share a bit with it")
    sub.add_argument("--method", choices=("auto", "flat", "tree"))


def _add_sampling_option(sub: argparse.ArgumentParser, default: Sampling) -> None:
    meaning = f"the middle of each pixel or cell, or the mean over it; {default} by default"
    sub.add_argument("--sampling", choices=get_args(Sampling), help=meaning)


def _add_light_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--absorption", type=names, metavar="NAMES", help="channels whose sums are optical depths")
    sub.add_argument("--emission", type=names, metavar="NAMES", help="channels whose light those dim")


def _add_query_options(sub: argparse.ArgumentParser, layout: str, kind: str) -> None:
    _add_sum_options(sub)
    sub.add_argument("file", type=Path, nargs="?", help=f"a table or .npy with the columns {layout}")
    sub.add_argument("--columns", help="a name for each column of the file; _ skips one")
    sub.add_argument("--grid", type=grid, metavar="JSON", help="instead of a file: origin, steps, shape and so on")
    sub.add_argument("--surfaces", type=int, metavar="SAMPLES", help="instead of a file: so many on each sphere")
    sub.add_argument("--offset", type=float, help="of those samples from the surface")
    sub.add_argument("--output", type=Path, metavar="FILE", help="save the arrays as .npz, or the only one as .npy")
    sub.add_argument("--mode", choices=[name for name, mode in MODES.items() if kind in mode.kinds], default="hits")
    sub.add_argument("--limit", type=int, help="keep the nearest hits only")
    sub.add_argument("--max-distance", type=float)
    sub.add_argument("--radius", type=float, help="thickens each query")
    sub.add_argument("--exclude", type=int, metavar="ID", help="a sphere to ignore")
    sub.add_argument("--fields", help="what each hit carries, such as id,distance,sphere")
    _add_sampling_option(sub, "centre")
    sub.add_argument("--group", type=int, metavar="N", help="add up each N consecutive results")


def _add_point_options(sub: argparse.ArgumentParser) -> None:
    _add_query_options(sub, "x, y, z", "points")
    sub.add_argument(
        "--point", type=vector, action="append", metavar="X,Y,Z", help="instead of a file; may be repeated"
    )


def _add_ray_options(sub: argparse.ArgumentParser) -> None:
    _add_query_options(sub, "x, y, z, dx, dy, dz, or with --direction or --end just x, y, z", "rays")
    for option, meaning in (
        ("--origin", "instead of a file"),
        ("--direction", "any length"),
        ("--end", "of a segment"),
    ):
        sub.add_argument(option, type=vector, action="append", metavar="X,Y,Z", help=f"{meaning}; may be repeated")
    sub.add_argument("--seed", type=int, help="of the rays from --surfaces, and of paths")
    sub.add_argument("--min-distance", type=float)
    sub.add_argument("--inside", choices=("hit", "skip"), help="what to do with spheres that a ray starts in")
    sub.add_argument("--bins", type=int, help="a sum for each of so many equal parts of the range, or of --span")
    sub.add_argument(
        "--edges", type=numbers, metavar="E0,E1,...", help="a sum between each two of these distances or velocities"
    )
    sub.add_argument("--span", type=numbers, metavar="LOW,HIGH", help="the velocities that a spectrum's bins cover")
    sub.add_argument("--velocity", type=names, metavar="NAMES", help="three channels, or one for the part along a ray")
    sub.add_argument("--width", type=number_or_channel, help="b of a spectrum's lines: a number or a channel")
    sub.add_argument("--hubble", type=float, help="added to the velocity for each unit of distance")
    sub.add_argument("--wrap", action="store_true", default=None, help="join the two ends of a spectrum")
    _add_light_options(sub)
    sub.add_argument("--tau", type=float, help="an optical depth, whose distance is wanted")
    sub.add_argument("--absorptivity", type=number_or_channel, help="of paths: a number or a channel; 1 by default")
    sub.add_argument(
        "--specular", type=number_or_channel, help="likewise, the share of mirror reflections; 0 by default"
    )
    sub.add_argument("--bounces", type=int, help="the most reflections of a path")
    sub.add_argument("--first", type=int, metavar="INDEX", help="of the first path, for rays that are given")
    sub.add_argument("--per", choices=get_args(Per), help="what paths are counted for; ray by default")


def _add_map_options(sub: argparse.ArgumentParser) -> None:
    _add_sum_options(sub)
    _add_sampling_option(sub, "area")
    _add_light_options(sub)
    sub.add_argument("--output", type=Path, action="append", required=True, metavar="FILE", help="may be repeated")
    sub.add_argument(
        "--shape", type=numbers, default=512, metavar="ROWS,COLUMNS", help="or one for both; 512 by default"
    )
    sub.add_argument("--direction", type=vector, default=[0, 0, -1], metavar="X,Y,Z", help="down z by default")
    sub.add_argument("--up", type=vector, metavar="X,Y,Z", help="by default z, or y when looking along z")
    sub.add_argument("--centre", type=vector, metavar="X,Y,Z", help="by default that of the set, or its periodic cell")
    sub.add_argument("--width", type=float, help="by default enough for all of it")
    sub.add_argument("--depth", type=float, help="likewise")
    sub.add_argument("--slice", dest="sliced", action="store_true", help="the values in the plane through the centre")
    sub.add_argument("--linear", action="store_true", help="colour the picture by value, not by its logarithm")


def _add_log_options(sub: argparse.ArgumentParser) -> None:
    sub.add_argument("--set", help="only the queries on this set")
    sub.add_argument("--limit", type=int, default=20, help="how many; 20 by default")
    sub.add_argument("--before", type=int, metavar="ID", help="only older queries")
    sub.add_argument("--since", metavar="TIME", help="in RFC 3339, such as 2030-01-31T12:00:00Z")
    sub.add_argument("--until", metavar="TIME", help="likewise")
    sub.add_argument("--status", type=int, help="such as 400")
    sub.add_argument("--min-ms", type=float, help="only queries that took so long")
    sub.add_argument("--client", metavar="NAME", help="only this client's")
    sub.add_argument("--not-client", metavar="NAME", help="all but this client's")


def _attach_negative_values(words: Iterable[str]) -> list[str]:
    """Turns `--origin -1,0,0` into `--origin=-1,0,0`, since argparse would take the value for an option."""
    joined: list[str] = []
    for word in words:
        if re.match(r"-[\d.]", word) and joined and joined[-1].startswith("--"):
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined
