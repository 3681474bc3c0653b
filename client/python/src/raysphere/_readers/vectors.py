"""Files of rays or points, for the command."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import name_and_unit, split_names
from raysphere._readers.table import split_table
from raysphere._readers.text import naming_errors, parse_columns, read_lines
from raysphere._tensors import Array, as_rows


def read_vectors(path: Path, wanted: Sequence[str], columns: str | None) -> Array:
    """The `wanted` columns of a table or .npy file. Without a header or `columns`, it must have just those."""
    headings = split_names(columns)
    with naming_errors(path):
        if path.suffix.lower() == ".npy":
            array = as_rows("the array", np.load(path), len(headings or wanted))
            return array[:, _find(wanted, headings or wanted)]
        table = split_table(read_lines(path), headings)
        if not table.headings and len(table.first_row) != len(wanted):
            raise FileFormatError(
                f"has {len(table.first_row)} columns; say which are {', '.join(wanted)} with columns="
            )
        return parse_columns(table.rows, table.headings or wanted, _find(wanted, table.headings or wanted))[0]


def _find(wanted: Sequence[str], headings: Sequence[str]) -> list[int]:
    names = [name_and_unit(heading)[0] for heading in headings]
    for name in wanted:
        if names.count(name) != 1:
            raise FileFormatError(f"needs one column {name} among ({', '.join(names)}); name them all with columns=")
    return [names.index(name) for name in wanted]
