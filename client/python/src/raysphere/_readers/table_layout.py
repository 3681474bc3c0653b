"""Finds the table in a text: its header, its separator and its first row.

The daemon's text_table/layout.c has the same rules, and gives their reasons.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from raysphere._errors import FileFormatError
from raysphere._readers.columns import LENGTHS, POSITIONS_HINT, Columns, add_channels
from raysphere._readers.request import Request
from raysphere._readers.table_text import BLANKS, SEPARATORS, WORD, Kind, TableText, is_among, kind_of
from raysphere._readers.text import parse_number, quote

MOST_LINES_ABOVE = 10_000

_HEADER_REACH = 50  # How many lines below a doubtful one a header may still turn it into a title.
_LONGEST_UNIT = 4  # In words.
_LABEL = re.compile(r"[^:=,;\n]*[:=] ")  # Such as "Columns: " or "Box size = ".
_COMMENT_MARKS = re.compile(rf'["# \t]*(?:{_LABEL.pattern})?')
_COUNT = re.compile(r"[ \t]*[0-9]+[ \t]*")
_OTHER_MARKS = re.compile(r"[%/ ]*")


@dataclass
class Census:
    """A line's cells by one separator. Empty ones and those in skipped columns are not counted."""

    separator: str
    numbers: int
    others: int
    words: int
    """Those of the others that start with a letter, and do not stand for a missing value."""
    filled: int
    """All cells up to the last that is not empty."""
    fits: bool
    good: bool
    """It fits, and every column that is read has a number."""


@dataclass
class _HeadingLine:
    start: int
    end: int
    names: Columns
    name_for_each: bool
    """By some separator it has a name, known or not, for each column."""


class Layout:
    """`unnamed` has the columns of a table that neither a header nor the request names."""

    def __init__(self, table: TableText, request: Request, unnamed: Sequence[str]) -> None:
        self.table, self.request = table, request
        self.columns = Columns(request.positions or unnamed, request)
        if not request.positions and not request.headings.keys().isdisjoint(LENGTHS):
            self.columns = Columns(unnamed, Request())
        self.header: int | None = None
        self.separator = BLANKS
        self._stray: int | None = None  # The first line that must be a row, unless a header follows it.
        stop = self._search()
        self.first_row = stop if self._stray is None else self._stray
        if self.header is not None:
            self.columns.check(request, f"line {table.number(self.header)}")
        elif request.positions:
            self.columns.check(request, "columns=")
        else:
            self._check_without_header()
        if self._stray is None and (self.header is None or stop < len(table.text)):
            raise FileFormatError(
                f"holds no table: lines 1 to {table.number(max(stop - 1, 0))} have no row of numbers outside comments;"
                f" give it a header with x, y, z and r, or {POSITIONS_HINT}"
            )

    @property
    def unnamed(self) -> bool:
        return self.header is None and not self.request.positions

    def census(self, line: int, separator: str) -> Census:
        cells, _ = self.table.split(line, separator, self.columns.most)
        picked = [cells[pick.index] if pick.index < len(cells) else "" for pick in self.columns.picks.values()]
        counted = [cell for cell in (*picked, *cells[self.columns.most :]) if cell]
        others = [cell for cell in counted if parse_number(cell) is None]
        fits = self.columns.fit(cells)
        return Census(
            separator,
            numbers=len(counted) - len(others),
            others=len(others),
            words=sum(
                bool(WORD.match(cell)) and not is_among(cell, "na n/a null none missing error") for cell in others
            ),
            filled=max((index + 1 for index, cell in enumerate(cells) if cell), default=0),
            fits=fits,
            good=fits and not others and all(picked),
        )

    def best_census(self, line: int) -> Census:
        """By the first separator that makes the line a good row, or else the one that finds most numbers in it."""
        censuses = [self.census(line, separator) for separator in SEPARATORS]
        return max(censuses, key=lambda one: (one.good, not one.good and one.numbers, one.fits))

    def _search(self) -> int:
        """Returns the line at which it stopped."""
        line, looked_at, lines_since_stray, plain_header = 0, 0, 0, False
        while line < len(self.table.text) and looked_at < MOST_LINES_ABOVE:
            kind = kind_of(self.table.line(line))
            looked_at += kind != Kind.EMPTY
            # A comment does not replace a plain header.
            if (kind == Kind.CONTENT or (kind == Kind.COMMENT and not plain_header)) and (
                header := self._try_header(line, kind)
            ):
                lines_since_stray, plain_header = 0, kind == Kind.CONTENT
                line = header.end if plain_header else line
            elif kind == Kind.CONTENT:
                census = self.best_census(line)
                if self._stray is not None:
                    lines_since_stray += 1
                elif census.good or self._must_be_row(line, plain_header) or self._resembles_row(line, census):
                    self._stray, self.separator = line, census.separator
                if census.good or lines_since_stray == _HEADER_REACH:
                    break
            line = min(self.table.line_end(line) + 1, len(self.table.text))
        return line

    def _must_be_row(self, line: int, plain_header: bool) -> bool:
        """Below a header that is a comment, the number of rows may still stand alone."""
        return self.header is not None and (plain_header or not _COUNT.fullmatch(self.table.line(line)))

    def _resembles_row(self, line: int, census: Census) -> bool:
        if census.fits and census.separator != BLANKS:
            return census.numbers >= 2
        return census.numbers >= 3 and census.numbers > census.others and not _LABEL.match(self.table.text, line)

    def _try_header(self, line: int, kind: Kind) -> _HeadingLine | None:
        """Beside columns by position, a header is a title that may still name channels."""
        candidate = self._read_heading_line(line, kind, self.columns.least)
        if self.request.positions:
            if candidate.names.least == self.columns.least:
                add_channels(self.columns, candidate.names)
            return None
        if not candidate.names.missing(self.request):
            self.columns, self.header, self._stray = candidate.names, line, None
            return candidate
        return None

    def _read_heading_line(self, line: int, kind: Kind, width: int) -> _HeadingLine:
        """By the first separator that finds all the names, or else the one that finds most."""
        marks = (_COMMENT_MARKS if kind == Kind.COMMENT else _OTHER_MARKS).match(self.table.text, line)
        assert marks
        readings = []
        for separator in SEPARATORS:
            cells, end = self.table.split(marks.end(), separator)
            names = Columns(_join_units(cells) if separator == BLANKS else cells, self.request)
            name_for_each = names.least == width and all(map(_is_name, names.headings[:width]))
            readings.append(_HeadingLine(line, end, names, name_for_each))
            if not names.missing(self.request):
                return readings[-1]
        best = max(readings, key=lambda one: len(one.names.picks))
        best.name_for_each = any(one.name_for_each for one in readings)
        return best

    def _false_header(self, doomed: bool) -> _HeadingLine | None:
        """The line above the rows that is most like a header, though it lacks a name."""
        first = None if self._stray is None else self.census(self._stray, self.separator)
        doomed |= not (first and first.fits)
        width = first.filled if first else self.columns.least
        lines = self.table.lines(self.first_row)
        alike = [
            one
            for one in (self._read_heading_line(line, kind, width) for line, kind in lines if kind != Kind.EMPTY)
            if one.name_for_each or set("xyz") <= one.names.picks.keys() or (doomed and len(one.names.picks) >= 2)
        ]
        return max(reversed(alike), key=lambda one: len(one.names.picks), default=None)

    def _check_without_header(self) -> None:
        """The columns go by position: if the request allows it, and no line says otherwise."""
        wished = [role for role in LENGTHS if role in self.request.headings]
        missing = wished[0] if wished else self.columns.missing(self.request)
        if header := self._false_header(doomed=missing is not None):
            role = header.names.missing(self.request)
            assert role
            raise FileFormatError(
                f"line {self.table.number(header.start)}, {quote(self.table.line(header.start))}, looks like a header"
                f" but {header.names.describe_missing(role, self.request)}. If it is a title, {POSITIONS_HINT}"
            )
        if missing:
            raise FileFormatError(
                f"has no header with the column {self.request.headings[missing]}; add one, or {POSITIONS_HINT}"
            )


def _is_name(heading: str) -> bool:
    return heading[:1] not in "0123456789+-.\N{MINUS SIGN}" and parse_number(heading) is None


def _join_units(words: list[str]) -> list[str]:
    """Between blanks, a unit in brackets stays with its name."""
    headings, at = [], 0
    while at < len(words):
        unit = words[at + 1 : at + 1 + _LONGEST_UNIT]
        ends = [count for count, word in enumerate(unit, 1) if word.endswith((")", "]"))]
        count = 1 + (ends[0] if ends and unit[0].startswith(("(", "[")) else 0)
        headings.append(" ".join(words[at : at + count]))
        at += count
    return headings
