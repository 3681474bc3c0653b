"""What the text formats share: numbered lines, numbers and frames."""

import gzip
import io
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from typing import IO, NamedTuple, TypeVar, cast

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._sets import SphereSet
from raysphere._tensors import Array

Line = tuple[int, str]
"""A line's number, from 1, and its text."""
Frame = TypeVar("Frame")

_NUMBER = re.compile(
    r"[-+\N{MINUS SIGN}]?(\d+(,\d+|\.\d*)?|[.,]\d+)([ed][-+]?\d+)?|[-\N{MINUS SIGN}]?(inf|infinity|nan)",
    re.ASCII | re.IGNORECASE,
)
SPELLINGS = str.maketrans({",": ".", "D": "e", "d": "e", "\N{MINUS SIGN}": "-"})
OPEN_HINT = "to read the spheres without their images, pass period=(0, 0, 0)"
_BATCH_SIZE = 2048  # Rows.
_ROUNDING_TILT = 1e-7  # Of an edge's length: above what cos 90 degrees comes to in single precision.


class Rows(NamedTuple):
    """A batch of them."""

    lines: Sequence[int]
    cells: Sequence[list[str]]
    """Of each row, or of each column."""
    by_column: bool = False


def split_rows(lines: Sequence[int], texts: Sequence[str], separator: str | None) -> Rows:
    """Where all rows are as wide, one split gives the columns. A list for each row takes far longer."""
    width = len(texts[0].split(separator)) if texts else 0
    joint = f"{separator or ' '}\0{separator or ' '}"
    cells = joint.join(texts).split(separator)
    if len(cells) + 1 == len(texts) * (width + 1) and cells[width :: width + 1].count("\0") + 1 == len(texts):
        return Rows(lines, [cells[index :: width + 1] for index in range(width)], by_column=True)
    return Rows(lines, [text.split(separator) for text in texts])


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def open_text(path: Path) -> IO[str]:
    # Only numbers and column names are read, so a label in another encoding does no harm.
    return io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace")


def read_lines(path: Path) -> Iterator[Line]:
    with open_text(path) as file:
        yield from enumerate(file, 1)


def quote(text: str) -> str:
    """The start of a user's text, for a message."""
    text = text.strip()
    return repr(text if len(text) <= 60 else text[:60] + "...")


def parse_number(text: str) -> float | None:
    """Also takes a typographic minus, a decimal comma and Fortran's D for the exponent."""
    return float(text.translate(SPELLINGS)) if _NUMBER.fullmatch(text.strip()) else None


def choose_frame(frames: Iterable[Frame], index: int) -> tuple[Frame, str]:
    """Indexes as a list would, but keeps no frame that cannot be the one. Also returns advice for if it is cut off."""
    latest: deque[Frame] = deque(maxlen=max(-index, 0))
    count = 0
    for count, frame in enumerate(frames, 1):
        if count == index + 1:
            return frame, f"; frame={index - 1} reads the one before" if index else ""
        latest.append(frame)
    if not -count <= index < 0:
        raise FileFormatError(f"there is no frame {index}: the file has {count}")
    return latest[0], f"; frame={index - 1} reads the one before" if count > -index else ""


def frame_rows(lines: Sequence[Line], count: int, start: int, advice: str) -> Iterator[Rows]:
    """The blank-separated rows of the frame that begins on line `start` and announces `count` atoms."""
    if len(lines) != count:
        raise FileFormatError(f"the frame on line {start} has {len(lines)} of its {count} atoms{advice}")
    if count > 1 and not lines[-1][1].endswith("\n") and len(lines[-1][1].split()) < len(lines[-2][1].split()):
        raise FileFormatError(f"line {lines[-1][0]} is cut off{advice}")
    return (split_rows(numbers, texts, None) for numbers, texts in in_batches(lines))


def in_batches(lines: Sequence[Line]) -> Iterator[tuple[list[int], list[str]]]:
    """Their numbers and their texts."""
    for first in range(0, len(lines), _BATCH_SIZE):
        batch = lines[first : first + _BATCH_SIZE]
        yield list(map(itemgetter(0), batch)), list(map(itemgetter(1), batch))


def refuse_cut_number(lines: Sequence[Line], advice: str, always: bool = False) -> None:
    """Refuses a last line without a line end: `always`, or if its last field has fewer decimals than those above."""
    if not lines or lines[-1][1][-1].isspace():
        return
    *above, last = (len(text.split()[-1].partition(".")[2]) for _, text in lines[-10:])
    if always or last < min(above, default=0):
        raise FileFormatError(
            f"line {lines[-1][0]} has no line end, so its last number may be cut off;"
            f" if it is whole, end the line{advice}"
        )


def with_cell(spheres: SphereSet, cell: Array, periodic: Sequence[bool], line: int) -> SphereSet:
    """The rows of `cell` are its edges. One that is tilted only by rounding gives a period."""
    edges = np.where(np.array(periodic)[:, np.newaxis], cell, 0) + 0.0
    if not np.all(np.abs(edges) <= 1e100):
        raise FileFormatError(f"line {line}: the cell's edges must be numbers from -1e100 to 1e100; {OPEN_HINT}")
    lengths = np.abs(edges.diagonal())
    if np.any(np.abs(edges - np.diag(edges.diagonal())) > _ROUNDING_TILT * lengths[:, np.newaxis]):
        return replace(spheres, cell=tuple(map(tuple, edges.tolist())))
    return replace(spheres, period=tuple(lengths.tolist()) if lengths.any() else None)
