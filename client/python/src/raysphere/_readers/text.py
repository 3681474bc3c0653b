"""What the text formats share: numbered lines, numbers, frames and cells."""

import csv
import gzip
import io
import warnings
import zlib
from array import array
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from pathlib import Path
from typing import IO, TypeVar, cast

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._tensors import Array

Line = tuple[int, str]
"""A line's number, from 1, and its text."""
Row = tuple[int, list[str]]
"""A line's number and its fields."""
Frame = TypeVar("Frame")

_SPELLINGS = str.maketrans({",": ".", "D": "e", "d": "e", "\N{MINUS SIGN}": "-"})


@contextmanager
def naming_errors(path: Path) -> Iterator[None]:
    """Puts the file's name before what a reader, NumPy or gzip finds wrong with it."""
    try:
        yield
    except (ValueError, EOFError, csv.Error, zlib.error) as error:
        raise FileFormatError(f"{path}: {error}") from None


def open_bytes(path: Path) -> IO[bytes]:
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def read_lines(path: Path) -> Iterator[Line]:
    # Only numbers and column names are read, so a label in another encoding does no harm.
    with io.TextIOWrapper(open_bytes(path), encoding="utf-8-sig", errors="replace") as file:
        yield from enumerate(file, 1)


def parse_number(text: str) -> float | None:
    """Also takes a decimal comma and Fortran's D for the exponent."""
    try:
        return float(text.translate(_SPELLINGS))
    except ValueError:
        return None


def parse_columns(rows: Iterable[Row], names: Sequence[str], wanted: Sequence[int]) -> tuple[Array, Array]:
    """Returns the numbers in the `wanted` columns, two or more, as [N, len(wanted)], and each row's line number."""
    values, lines, pick = array("d"), array("q"), itemgetter(*wanted)
    comma_line = point_line = 0
    for line, fields in rows:
        if len(fields) < len(names) or "".join(fields[len(names) :]).strip():
            raise FileFormatError(f"line {line} has {len(fields)} fields, not {len(names)}")
        picked = pick(fields)
        try:
            values.fromlist(list(map(float, picked)))
        except ValueError:
            values.fromlist([_require_number(line, names[index], fields[index]) for index in wanted])
            comma_line = comma_line or line * ("," in "".join(picked))
        point_line = point_line or line * ("." in "".join(picked))
        lines.append(line)
    if comma_line and point_line:
        raise FileFormatError(
            f"line {comma_line} has a comma in a number and line {point_line} a point;"
            " use one decimal mark, and none between thousands"
        )
    return np.array(values).reshape(-1, len(wanted)), np.array(lines)


def _require_number(line: int, name: str, text: str) -> float:
    if (number := parse_number(text)) is None:
        raise FileFormatError(f"line {line}: {name.strip()} is {text.strip()[:40]!r}, not a number")
    return number


def choose_frame(frames: Iterable[Frame], index: int) -> Frame:
    """Indexes as a list would, but keeps no frame that cannot be the one."""
    latest: deque[Frame] = deque(maxlen=max(-index, 0))
    count = 0
    for count, frame in enumerate(frames, 1):
        if count == index + 1:
            return frame
        latest.append(frame)
    if not -count <= index < 0:
        raise FileFormatError(f"there is no frame {index}: the file has {count}")
    return latest[0]


def frame_rows(lines: Sequence[Line], count: int, start: int) -> Iterator[Row]:
    """The blank-separated rows of the frame that begins on line `start` and announces `count` atoms."""
    if len(lines) != count:
        raise FileFormatError(
            f"the frame on line {start} has {len(lines)} of its {count} atoms; frame=-2 reads the one before the last"
        )
    return ((number, text.split()) for number, text in lines)


def period_of(cell: Array, periodic: Sequence[bool]) -> tuple[float, ...] | None:
    """The period of a cell whose rows are its edges."""
    edges = cell * np.array(periodic)[:, np.newaxis]
    if np.any(edges != np.diag(edges.diagonal())):
        warnings.warn("the periodic cell is tilted, which a period cannot express: the set is left open", stacklevel=4)
        return None
    return tuple(np.abs(edges.diagonal()).tolist()) if edges.any() else None
