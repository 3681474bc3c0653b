"""Text tables as people save them. docs/formats.md has the rules, which the daemon's reader shares."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path

from raysphere._readers.columns import POSITIONS_HINT
from raysphere._readers.foreign import refuse_binary
from raysphere._readers.request import Request
from raysphere._readers.rows import RowReader
from raysphere._readers.table_doubts import check_first_column, check_last_rows, check_lines, check_units
from raysphere._readers.table_layout import MOST_LINES_ABOVE, Layout
from raysphere._readers.table_text import BLANKS, SEPARATORS, Kind, TableText
from raysphere._readers.text import Rows, open_text, parse_number
from raysphere._sets import SphereSet

_XYZR = ("x", "y", "z", "r")
_PERIOD_MARK = "##PERIODIC::"  # As YADE starts a periodic packing.


def load_text(path: Path) -> TableText:
    with open_text(path) as file:
        table = TableText(file.read())
    if "\0" in table.text:
        refuse_binary(table.text.encode())
    return table


def open_rows(layout: Layout) -> tuple[RowReader, Iterator[Rows]]:
    columns, separator, hint = layout.columns, layout.separator, ""
    if separator == "\t" and len({pick.index for pick in columns.picks.values()}) == columns.most:
        separator = BLANKS  # Where every cell is a number, tabs and spaces may mix.
    if layout.unnamed:
        hint = f"; without a header the columns are {' '.join(columns.headings)}, so {POSITIONS_HINT}"
        hint += ", or pass radius= for x y z alone" if "radius" in columns.picks else ""
    elif layout.header is not None:
        hint = f"; if the header on line {layout.table.number(layout.header)} does not fit, {POSITIONS_HINT}"
        hint = "" if layout.census(layout.first_row, layout.separator).fits else hint
    rows = layout.table.rows(layout.first_row, separator, columns.most)
    return RowReader(columns, layout.request, layout.separator, hint), rows


def spheres_of_table(table: TableText, request: Request, unnamed: Sequence[str], guessed: bool = False) -> SphereSet:
    """`guessed` says that no format vouches for `unnamed`, the columns of a table that does not name them."""
    layout = Layout(table, request, unnamed)
    reader, rows = open_rows(layout)
    found = reader.spheres(rows)
    check_lines(layout, len(found))
    if guessed and layout.unnamed:
        check_first_column(layout, found.spheres)
    check_last_rows(layout, reader.lines, found.spheres)
    check_units(layout)
    return replace(found, period=_stated_period(layout))


def _stated_period(layout: Layout) -> tuple[float, ...] | None:
    if (mark := layout.table.text.find(_PERIOD_MARK, 0, layout.first_row)) < 0:
        return None
    cells, _ = layout.table.split(mark + len(_PERIOD_MARK), BLANKS)
    lengths = [length for length in map(parse_number, cells[:3]) if length is not None and 0 <= length <= 1e100]
    return tuple(lengths) if len(lengths) == 3 and any(lengths) else None


def read_table(path: Path, request: Request) -> SphereSet:
    if request.radius is not None:
        return spheres_of_table(load_text(path), request, _XYZR[:3])
    return spheres_of_table(load_text(path), request, _XYZR, guessed=True)


def read_xyzr(path: Path, request: Request) -> SphereSet:
    """Four numbers, by themselves or after labels that end with a name, as Voronota writes them."""
    table = load_text(path)
    return spheres_of_table(table, request, [*"_" * _count_labels(table), *_XYZR])


def _count_labels(table: TableText) -> int:
    for line, kind in islice(table.lines(len(table.text)), MOST_LINES_ABOVE):
        for separator in SEPARATORS if kind == Kind.CONTENT else "":
            numbers = [parse_number(cell) is not None for cell in table.split(line, separator)[0]]
            if numbers[-4:] == [True] * 4:
                return 0 if numbers[-5:-4] != [False] else len(numbers) - 4
    return 0
