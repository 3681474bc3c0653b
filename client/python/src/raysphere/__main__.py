"""The command: `raysphere`, or `python -m raysphere`."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from raysphere import Client, Error, Grid, SetInfo, Surfaces, local, read_spheres
from raysphere._arguments import DAEMON_COMMANDS, in_shell_terms, parse
from raysphere._engine import daemon_command
from raysphere._output import print_csv, save, save_picture
from raysphere._readers.vectors import read_vectors
from raysphere._results import Result
from raysphere._tensors import Array


def load(client: Client, /, name: str, file: Path, **reading: Any) -> None:
    putting = {key: reading.pop(key) for key in ("cell", "neighbours", "durable", "replace")}
    if putting["neighbours"] is not None:
        if any(reading[key] is not None for key in ("radius", "radius_factor", "smoothing_factor", "volume_factor")):
            raise ValueError("--neighbours gives the radii, so it goes with no other option for them")
        reading["radius"] = 0
    info = client.put(name, read_spheres(file, **reading), **putting)
    print(json.dumps(info))


def rays(
    client: Client, /, name: str, file: Path | None, columns: str | None, output: Path | None, **options: Any
) -> None:
    directions, ends = options.pop("direction"), options.pop("end")
    origins = _probes(file, "origin", options)
    if file and directions is None and ends is None:
        origins, directions = np.hsplit(read_vectors(file, ("x", "y", "z", "dx", "dy", "dz"), columns), 2)
    elif isinstance(origins, Grid | Surfaces):
        if directions or ends:
            raise ValueError("--grid and --surfaces take no --direction or --end; a grid has its own direction or eye")
    elif (directions is None) == (ends is None):
        raise ValueError("give either --direction or --end")
    elif file:
        origins = read_vectors(file, "xyz", columns)
    _write(client.rays(name, origins, directions, ends=ends, **options), options, output)


def points(
    client: Client, /, name: str, file: Path | None, columns: str | None, output: Path | None, **options: Any
) -> None:
    given = _probes(file, "point", options)
    _write(client.points(name, read_vectors(file, "xyz", columns) if file else given, **options), options, output)


def _probes(file: Path | None, listed: str, options: dict[str, Any]) -> Any:
    """Takes the one source of probes out of the options."""
    samples, offset, seed = options.pop("surfaces"), options.pop("offset"), options.get("seed")
    unused_seed = None if options["mode"] == "paths" else options.pop("seed", None)
    if samples is None and (offset, unused_seed) != (None, None):
        raise ValueError("--offset and --seed go with --surfaces, and --seed also with --mode paths")
    sources = (
        file,
        options.pop(listed),
        options.pop("grid"),
        None if samples is None else Surfaces(samples, offset, seed),
    )
    given = [source for source in sources if source is not None]
    if len(given) != 1:
        raise ValueError(f"give either a file, --{listed}, --grid or --surfaces")
    return given[0]


def _write(result: Result, options: dict[str, Any], output: Path | None) -> None:
    if output:
        save(result, options["mode"], output)
    else:
        print_csv(result, options)


def draw_map(client: Client, /, name: str, output: list[Path], linear: bool, sliced: bool, **options: Any) -> None:
    """Prints the view and the colour scale, which the files do not hold."""
    for path in output:
        if path.suffix.lower() not in (".npy", ".png"):
            raise ValueError(f"--output must end in .npy or .png, unlike {path}")
        if (
            path.suffix.lower() == ".png"
            and len(options["channels"] or options["emission"] or options["absorption"] or ()) > 1
        ):
            raise ValueError(f"{path} can show one channel; name just one, or save them all as .npy")
    view = {key: options.pop(key) for key in ("centre", "direction", "up", "width", "depth", "shape")}
    view = _complete_view(view, client.describe(name))
    grid = Grid.image(**view)
    image = _draw(client, name, grid, sliced, options)
    said = view | {"shape": grid.shape, "pixel_area": grid.pixel_area}
    for path in output:
        if path.suffix.lower() == ".png":
            said["colours"] = save_picture(image.reshape(grid.shape), not linear, path)
        else:
            with path.open("wb") as file:
                np.save(file, image)
    print(json.dumps(said))


def _draw(client: Client, name: str, grid: Grid, sliced: bool, options: dict[str, Any]) -> Array:
    light = {option: options.pop(option) for option in ("absorption", "emission")}
    if sliced:
        if options.pop("sampling") == "area" or any(light.values()):
            raise ValueError("--slice gives the values at points, so it takes no --sampling area or --absorption")
        return np.asarray(client.points(name, grid, mode="sum", **options))
    if not any(light.values()):
        return np.asarray(client.rays(name, grid, mode="sum", **options))
    seen = client.rays(name, grid, mode="transfer", **options, **light)
    return seen.get("intensity", seen.transmission)


def _complete_view(view: dict[str, Any], info: SetInfo) -> dict[str, Any]:
    """Fills in what was left out, so that the map shows the set's cell, and its bounds in the open directions."""
    edges = np.array(info["cell"] or np.zeros((3, 3)))
    low, high = np.array(info["bounds"] or [[0] * 3, [1] * 3])
    along_edges = np.diag(edges.any(axis=1)) if info["period"] else np.linalg.pinv(edges) @ edges
    onto_open = np.eye(3) - along_edges
    up = view["up"] or ([0, 0, 1] if any(view["direction"][:2]) else [0, 1, 0])
    centre = view["centre"] or (onto_open @ (low + high) / 2 + edges.sum(axis=0) / 2).tolist()
    pixel = Grid.image(centre, view["direction"], up, 1, 0, view["shape"])
    axes = np.vstack([pixel.steps * pixel.shape[1], np.asarray(pixel.direction)])
    reach = 2 * np.maximum(high - centre, centre - low)
    height, width, depth = (np.abs(axes @ edges.T).sum(axis=1) + np.abs(axes @ onto_open) @ reach).tolist()
    whole = {"centre": centre, "up": up, "width": max(width, height * pixel.shape[1] / pixel.shape[0]), "depth": depth}
    return view | {key: value for key, value in whole.items() if view[key] is None}


def sets(client: Client, /) -> None:
    _print_lines(client.sets())


def log(client: Client, /, **page: Any) -> None:
    _print_lines(client.queries(**page))


def _print_lines(records: Iterable[object]) -> None:
    for record in records:
        print(json.dumps(record))


_COMMANDS: dict[str, Callable[..., None]] = {
    "load": load,
    "rays": rays,
    "points": points,
    "map": draw_map,
    "sets": sets,
    "log": log,
}


def main(words: Sequence[str]) -> None:
    try:
        if words and words[0] in DAEMON_COMMANDS:
            os.execv(daemon_command(), ["raysphere", *words])
        options = parse(words)
        command, url, db, ca_file, name = map(options.pop, ("command", "url", "db", "ca_file", "client_name"))
        key = os.environ.get("RAYSPHERE_API_KEY")
        with local(db, name=name) if db else Client(url, api_key=key, name=name, ca_file=ca_file) as client:
            _COMMANDS[command](client, **options)
    except BrokenPipeError:
        sys.stdout = None  # The reader, such as `head`, has had enough: leave without flushing.
    except (Error, ValueError, OSError, ImportError, MemoryError) as error:
        sys.exit(f"raysphere: {in_shell_terms(error)}")


def run() -> None:
    main(sys.argv[1:])


if __name__ == "__main__":
    run()
