"""Files of rays or points, for the command."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raysphere._readers import reporting
from raysphere._readers.arrays import npy_columns
from raysphere._readers.foreign import read_head, refuse_binary
from raysphere._readers.request import CHANNEL, OPTIONAL_ROLES, Request
from raysphere._readers.table import load_text, open_rows
from raysphere._readers.table_doubts import check_lines
from raysphere._readers.table_layout import Layout
from raysphere._tensors import Array


def read_vectors(path: Path, wanted: Sequence[str], columns: str | None) -> Array:
    """The `wanted` columns of a table or .npy file, x, y and z first. Unless they are named, it has just those."""
    request = Request(unwanted={"radius", *OPTIONAL_ROLES})
    with reporting(path):
        request.choose_columns(columns)
        request.choose_channels(wanted[3:])
        if path.suffix.lower() == ".npy":
            array = np.load(path)
            numbers, _ = npy_columns(array if array.dtype.names else np.atleast_2d(array), request, wanted)
        else:
            refuse_binary(read_head(path))
            layout = Layout(load_text(path), request, wanted)
            reader, rows = open_rows(layout)
            numbers = reader.numbers(rows)
            check_lines(layout, len(reader.lines))
    return np.column_stack([numbers[role] for role in (*"xyz", *(CHANNEL + name for name in wanted[3:]))])
