"""From rows of text to columns of numbers, for every text format."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.columns import LENGTHS, TYPE_NAMES, Columns
from raysphere._readers.request import CHANNEL, Request
from raysphere._readers.text import SPELLINGS, Rows, parse_number, quote
from raysphere._readers.values import IDS_HINT, assemble, validity
from raysphere._sets import SphereSet
from raysphere._tensors import Array

Cells = Sequence[Sequence[str]]

_DIGITS_AND_MARKS = re.compile(r"(?=\D*[0-9])[-+.,'\s0-9]*")
_LOOSE_COMMA = re.compile(r",(?!\d)")
# As in "1,234", but not "0,125", "1,5" or "1234,567".
_MAY_SET_OFF_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2}[.,]\d{3}(?![\deEdD])")


@dataclass
class _Mark:
    first: tuple[int, int, str] | None = None
    """The line, column and text of the first number with it."""
    proven: bool = False
    """It stands in some number where it cannot set off thousands."""


class RowReader:
    """Reads the columns that have a role, a batch of rows at a time. Refusals name the line.

    `hint` ends a refusal that suggests other columns than those assumed.
    """

    def __init__(self, columns: Columns, request: Request, separator: str = " ", hint: str = "") -> None:
        self._columns, self._request, self._hint = columns, request, hint
        self._marks = {".": _Mark(proven=separator not in ";\t"), ",": _Mark()}
        self._unmarked = False  # Some length has no decimal mark.
        self.lines: Array = np.empty(0, np.int64)

    def spheres(self, rows: Iterable[Rows]) -> SphereSet:
        radius = self._columns.picks.get("radius")
        return assemble(
            self.numbers(rows), self._request, lambda row: f"line {self.lines[row]}", bool(radius and radius.diameter)
        )

    def numbers(self, rows: Iterable[Rows]) -> dict[str, Array]:
        """Keyed by role."""
        batches, all_lines = [], []
        for batch in chain([Rows([], [])], rows):
            batches.append(self._read_batch(batch.lines, self._by_column(batch)))
            all_lines.append(np.array(batch.lines, np.int64))
        self.lines = np.concatenate(all_lines)
        self._judge_marks()
        return {role: np.concatenate([batch.pop(role) for batch in batches]) for role in list(batches[0])}

    def _read_batch(self, lines: Sequence[int], by_column: Cells) -> dict[str, Array]:
        numbers, faults = {}, []
        for role, pick in self._columns.picks.items():
            cells = by_column[pick.index]
            joined = "\0".join(cells)
            numbers[role] = _parse_numbers(cells, joined)
            valid, rule = validity(role, numbers[role])
            if valid.all():
                self._note_marks(role, lines, cells, joined)
            else:
                row = int(valid.argmin())
                faults.append((lines[row], pick.index, self._describe_fault(role, cells[row], rule)))
        if faults:
            line, _, fault = min(faults)
            raise FileFormatError(f"line {line}: {fault}")
        if isinstance(self._request.radius, Mapping):
            numbers["radius"] = self._radii_by_type(self._request.radius, lines, by_column)
        return numbers

    def _by_column(self, batch: Rows) -> Cells:
        """Refuses a row that has too few or too many cells."""
        least, most = self._columns.least, self._columns.most
        if batch.by_column and least <= len(batch.cells) <= most:
            return batch.cells
        rows: Cells = list(zip(*batch.cells, strict=True)) if batch.by_column else batch.cells
        if not all(least <= width <= most for width in set(map(len, rows))):
            for row, cells in enumerate(rows):
                if not self._columns.fit(cells):
                    if row:  # An earlier fault comes first.
                        self._read_batch(batch.lines[:row], list(zip(*rows[:row], strict=False)))
                    fields = f"{len(cells)} fields" if len(cells) != 1 else f"just {quote(cells[0])}: 1 field"
                    raise FileFormatError(f"line {batch.lines[row]} has {fields}, not {least}{self._hint}")
        return list(zip(*rows, strict=False)) or [()] * least

    def _describe_fault(self, role: str, cell: str, rule: str) -> str:
        name = role.removeprefix(CHANNEL)
        remedy = f"; to ignore the column, pass columns='{role}:_'" if role in ("layers", "weight") else ""
        if parse_number(cell) is None:
            if role == "id":
                remedy = f"; if the line is not a row, start it with #; or {IDS_HINT}"
            if _DIGITS_AND_MARKS.fullmatch(cell):
                remedy = "; write one decimal mark, and nothing between thousands"
            return f"{name} is {quote(cell)}, not a number{remedy}"
        return f"{name} is {cell.strip()[:40]}, but must be {rule}{self._hint if role == 'radius' else remedy}"

    def _note_marks(self, role: str, lines: Sequence[int], cells: Sequence[str], joined: str) -> None:
        if role in LENGTHS and not self._marks["."].proven:
            self._unmarked |= joined.count(".") < len(cells)
        for sign, mark in self._marks.items():
            if sign not in joined:
                continue
            if not mark.first or mark.first[0] >= lines[0]:
                row = next(row for row, cell in enumerate(cells) if sign in cell)
                found = (lines[row], self._columns.picks[role].index, cells[row])
                mark.first = min(mark.first or found, found)
            mark.proven = mark.proven or len(_MAY_SET_OFF_THOUSANDS.findall(joined)) < joined.count(sign)

    def _judge_marks(self) -> None:
        """A point is doubted only where a spreadsheet may have written it, and beside whole numbers."""
        point, comma = self._marks.values()
        if point.first and comma.first:
            signs = {"a point": point.first, "a comma": comma.first}
            earlier, later = sorted(signs, key=signs.__getitem__)
            raise FileFormatError(
                f"line {signs[later][0]} has {later} in a number and line {signs[earlier][0]} {earlier};"
                " write one decimal mark, and nothing between thousands"
            )
        mark = point if point.first and self._unmarked else comma
        if not mark.first or mark.proven:
            return
        line, _, cell = mark.first
        raise FileFormatError(
            f"line {line} has {quote(cell)}, whose mark may be decimal or set off thousands;"
            " add a 0 to that number if it is decimal, or else write nothing between thousands"
        )

    def _radii_by_type(self, radii: Mapping[Any, float], lines: Sequence[int], by_column: Cells) -> Array:
        names = self._columns.names
        if not (columns := [by_column[names.index(name)] for name in TYPE_NAMES if name in names]):
            raise FileFormatError(f"a radius for each type needs a column named {' or '.join(TYPE_NAMES)}")
        by_label, found = {str(label): radius for label, radius in radii.items()}, np.full(len(lines), np.nan)
        for labels in columns:
            found = np.where(np.isnan(found), [by_label.get(label.strip(), np.nan) for label in labels], found)
        if np.isnan(found).any():
            row = int(np.isnan(found).argmax())
            labels = [column[row].strip() for column in columns]
            raise FileFormatError(f"line {lines[row]}: radius= has no entry for {' or '.join(labels)}")
        return found


def _parse_numbers(cells: Sequence[str], joined: str) -> Array:
    """NaN where there is none. Python's float is fast, but takes more than a table may hold, such as 1_000."""
    plain = cells
    if any(sign in joined for sign in ",Dd\N{MINUS SIGN}") and not _LOOSE_COMMA.search(joined):
        joined = joined.translate(SPELLINGS)
        plain = joined.split("\0")
    if joined.isascii() and "_" not in joined and len(plain) == len(cells):
        with suppress(ValueError):
            return np.fromiter(map(float, plain), np.float64, len(cells))
    return np.array(list(map(parse_number, cells)), np.float64)
