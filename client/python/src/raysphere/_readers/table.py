"""Text tables as people save them: finds the header and the separator, and skips titles and comments."""

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from raysphere._errors import FileFormatError
from raysphere._readers.columns import Radius, roles_of, spheres_from_rows
from raysphere._readers.text import Line, Row, parse_number, read_lines
from raysphere._sets import SphereSet

_SEPARATORS = (";", "\t", ",", " ")  # In order of preference. A blank stands for any run of them.
_HAS_CONTENT = re.compile(r'[^\s,;"]')
# Not a spreadsheet's error value, such as #DIV/0! or #N/A: that is a bad row.
_COMMENT_MARK = re.compile(r'^\s*"?#(?![A-Z/0]+[!?]|N/A)#*\s*')
_BLANK_SEPARATED_FIELD = re.compile(r'"([^"]*)"|(#.*)|(\S+)')
_XYZ = ["x", "y", "z"]


@dataclass
class Table:
    headings: Sequence[str] | None
    first_row: list[str]
    rows: Iterator[Row]
    """All of them, the first included."""


def read_table(path: Path, columns: Sequence[str] | None = None, radius: Radius = None) -> SphereSet:
    table = split_table(read_lines(path), columns)
    if table.headings:
        return spheres_from_rows(table.rows, table.headings, radius)
    width = len(table.first_row)
    if width == (4 if radius is None else 3):
        return spheres_from_rows(table.rows, [*_XYZ, "r"][:width], radius)
    if width == 5 and _begin_with_ids(rows := list(table.rows)):
        warnings.warn(f"{path} has no header: read as columns='id,x,y,z,r'", stacklevel=3)
        return spheres_from_rows(rows, ["id", *_XYZ, "r"], radius)
    raise _unnamed(width)


def read_xyzr(path: Path, columns: Sequence[str] | None = None, radius: Radius = None) -> SphereSet:
    """Four numbers, by themselves or after labels that end with a name, as Voronota writes them."""
    table = split_table(read_lines(path), columns)
    labels = table.first_row[:-4]
    if not table.headings and labels and parse_number(labels[-1]) is not None:
        raise _unnamed(len(table.first_row))
    return spheres_from_rows(table.rows, table.headings or [*"_" * len(labels), *_XYZ, "r"], radius)


def _unnamed(width: int) -> FileFormatError:
    return FileFormatError(
        f"has {width} columns and no header that names x, y and z; name them all with columns=,"
        " such as 'id,x,y,z,r', where _ skips one"
    )


def _begin_with_ids(rows: Sequence[Row]) -> bool:
    """Whether only the first column holds whole numbers, all different, as in the input of Voro++."""
    first, *others = zip(*(fields[:5] for _, fields in rows), strict=False)
    counts_rows = len(set(first)) == len(rows) and all(text.strip().isdecimal() for text in first)
    return counts_rows and all(any((parse_number(text) or 0) % 1 for text in column) for column in others)


def split_table(lines: Iterable[Line], columns: Sequence[str] | None) -> Table:
    """`columns` replaces the header, if there is one."""
    lines = (line for line in lines if _HAS_CONTENT.search(line[1]))
    headings, header_passed, above = columns, False, (0, "")
    for number, text in lines:
        is_comment = bool(_COMMENT_MARK.match(text))
        if not is_comment:
            separator = _choose_separator(text, headings)
            fields = _trimmed(_split(text, separator))
            if header_passed or _is_data(fields, headings):
                if not headings:
                    _refuse_unknown_header(above, separator, len(fields))
                return Table(headings, fields, _rows(chain([(number, text)], lines), separator))
        if not header_passed and (header := _as_header(text)):
            headings, header_passed = columns or header, not is_comment
        above = (number, text)
    if not header_passed:
        raise FileFormatError("holds no table: no line has three numbers or names x, y and z")
    return Table(headings, [], iter(()))


def _as_header(text: str) -> list[str] | None:
    text = _COMMENT_MARK.sub("", text)
    for separator in _SEPARATORS:
        # Between blanks, a unit stays with its name.
        headings = _trimmed(_split(re.sub(r"\s+(?=[(\[])", "", text), separator))
        if set(_XYZ) <= set(roles_of(headings)):
            return headings
    return None


def _refuse_unknown_header(line: Line, separator: str, width: int) -> None:
    """Refuses to take columns as unnamed when the line above them seems to give them other names."""
    number, text = line
    words = _trimmed(_split(_COMMENT_MARK.sub("", text), separator))
    if len(words) == width and not _count_numbers(words) and (any(roles_of(words)) or not _COMMENT_MARK.match(text)):
        raise FileFormatError(f"line {number} does not name x, y and z; name all the columns with columns=")


def _choose_separator(text: str, headings: Sequence[str] | None) -> str:
    def merit(separator: str) -> tuple[bool, int, bool]:
        fields = _trimmed(_split(text, separator))
        numbers, fits = _count_numbers(fields), len(fields) == (len(headings) if headings else 4)
        return fits and numbers >= 3, numbers, fits

    return max(_SEPARATORS, key=merit)


def _is_data(fields: Sequence[str], headings: Sequence[str] | None) -> bool:
    """Tells a row, even one with a bad or missing value, from a title."""
    numbers, filled = _count_numbers(fields), sum(1 for field in fields if field.strip())
    if headings and len(fields) == len(headings) and numbers >= 3:
        return True
    return len(fields) >= 3 and numbers >= min(3, filled) and 2 * numbers >= filled


def _count_numbers(fields: Iterable[str]) -> int:
    return sum(parse_number(field) is not None for field in fields)


def _trimmed(fields: list[str]) -> list[str]:
    while fields and not fields[-1].strip():
        fields.pop()
    return fields


def _split(text: str, separator: str) -> list[str]:
    if separator != " ":
        if '"' not in text:
            return text.split(separator)
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    if '"' not in text and "#" not in text:
        return text.split()
    return [quoted or bare for quoted, comment, bare in _BLANK_SEPARATED_FIELD.findall(text) if not comment]


def _rows(lines: Iterator[Line], separator: str) -> Iterator[Row]:
    for number, text in lines:
        if "#" in text and _COMMENT_MARK.match(text):
            continue
        while '"' in text and _ends_inside_quotes(text, separator):
            if (more := next(lines, None)) is None:
                raise FileFormatError(f"line {number} opens a quote that is never closed")
            text += more[1]
        yield number, _split(text, separator)


def _ends_inside_quotes(text: str, separator: str) -> bool:
    return separator != " " and _split(text, separator)[-1].endswith("\n")
