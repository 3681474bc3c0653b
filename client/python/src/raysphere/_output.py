"""What the command makes of a result: CSV, NumPy's files, or a picture."""

import struct
import zlib
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from raysphere._columns import flat_columns
from raysphere._paths import Pairs, Paths, Tally
from raysphere._results import Arrays, Hits, Result, Transfer
from raysphere._tensors import Array

_COLOURS = [(0, 0, 8), (70, 20, 110), (190, 55, 80), (250, 150, 30), (255, 255, 220)]  # From least to most.
_DECADES = 6  # The most that a logarithmic scale spans.


def save(result: Result, mode: str, path: Path) -> None:
    """A .npy file takes the one array of a mode that has one. Any other name gets all the arrays, as .npz."""
    if isinstance(result, Hits):
        arrays: dict[str, Any] = result.fields | {"offsets": result.offsets}
    else:
        arrays = dict(result) if isinstance(result, Arrays) else {mode: np.asarray(result)}
    if path.suffix.lower() == ".npy" and len(arrays) == 1:
        with path.open("wb") as file:
            np.save(file, *arrays.values())
    else:
        np.savez(path, **arrays)


def print_csv(result: Result, options: Mapping[str, Any]) -> None:
    """Prints a row for each hit, probe or query."""
    if isinstance(result, Hits | Paths | Tally | Pairs):
        columns = result.to_dict()
    elif isinstance(result, Transfer):
        columns = _transfer_columns(result, options)
    elif isinstance(result, Arrays):
        columns = {"query": np.arange(len(next(iter(result.values())))), **flat_columns(result)}
    else:
        names = _value_names(options)
        table = np.asarray(result, np.int8 if result.dtype == bool else None).reshape(-1, len(names))
        columns = {"query": np.arange(len(table)), **dict(zip(names, table.T, strict=True))}
    print(*columns, sep=",")
    for row in zip(*columns.values(), strict=True):
        print(*row, sep=",")


def _transfer_columns(result: Transfer, options: Mapping[str, Any]) -> dict[str, Array]:
    """Such as intensity_blue. Bands are numbered if one channel serves several."""
    columns = {"query": np.arange(result.transmission[..., 0].size)}
    for field, option in (("transmission", "absorption"), ("intensity", "emission")):
        names = options[option] or []
        for band, name in enumerate(names if len(set(names)) == len(names) else range(len(names))):
            columns[f"{field}_{name}"] = result[field][..., band].ravel()
    return columns | ({"depth": result.depth.ravel()} if "depth" in result else {})


def _value_names(options: Mapping[str, Any]) -> list[str]:
    """Such as sum_3_mass, for the channel mass in bin 3."""
    bins = len(options["edges"]) - 1 if options.get("edges") else options.get("bins") or 0
    axes = [[options["mode"]], list(map(str, range(bins))), options.get("channels")]
    return ["_".join(words) for words in product(*filter(None, axes))]


def save_picture(image: Array, logarithmic: bool, path: Path) -> tuple[float, float]:
    """Writes a PNG with a pixel for each value. Returns the values of the darkest and the brightest colour."""
    low, high = float(image.min()), float(image.max())
    if logarithmic and high > 0:
        low = max(float(image[image > 0].min()), high / 10**_DECADES)
        # The darkest colour is kept for pixels below the scale, such as empty ones.
        levels = np.where(image < low, 0, np.interp(np.log(image.clip(low)), np.log([low, high]), [1, 255]))
    else:
        levels = np.interp(image, [low, high], [0, 255]) if high > low else np.zeros(image.shape)
    stops = np.linspace(0, 255, len(_COLOURS))
    palette = np.column_stack([np.interp(np.arange(256), stops, colour) for colour in np.transpose(_COLOURS)])
    rows = np.pad(levels.round().astype(np.uint8), [(0, 0), (1, 0)])  # Each begins with 0, for no filter.
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", *image.shape[::-1], 8, 3, 0, 0, 0),  # 8 bits a pixel, from a palette.
        b"PLTE" + palette.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(rows.tobytes()),
        b"IEND",
    ]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))
    return low, high
