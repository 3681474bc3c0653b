"""Refuses a table that was read, if it has a second plausible reading, as the daemon's text_table/doubts.c does."""

import re

import numpy as np

from raysphere._errors import FileFormatError
from raysphere._readers.table_layout import Layout
from raysphere._readers.table_text import BLANKS, WORD, Kind, is_among, kind_of
from raysphere._readers.text import quote
from raysphere._tensors import Array

_LAST_ROWS = 8  # How far from the end a row of totals is looked for.
_FIRST_ROWS = 100  # Enough to tell whether a column counts them.
_SUM_TOLERANCE = 1e-3  # A total may have been rounded.
_SUMMARIES = (
    "total subtotal grand sum summe gesamt mean average avg mittelwert median min minimum max maximum std stdev count"
)
_ANY_MARK = re.compile(r"#.*")
_BARE_MARK = re.compile(r"#(?<!\S#)(?![ \t]).*")
_WHOLE_WORD = re.compile(rf"{WORD.pattern}[0-9_]?")
_WORD_OR_SIGN = re.compile(rf"{WORD.pattern}|[,;\t\n(\[_/:=0-9]")
_UNITS = (  # Each entry has the spellings of one unit.
    "pm",
    "angstrom å",
    "nm nanometre nanometer",
    "um \N{MICRO SIGN}m \N{GREEK SMALL LETTER MU}m micron micrometre micrometer",
    "mm millimetre millimeter",
    "cm centimetre centimeter",
    "m metre meter",
    "km kilometre kilometer",
    "inch inche",
    "ft feet",
    "pixel voxel",
    "au",
    "pc",
    "kpc ckpc pkpc",
    "mpc cmpc pmpc",
    "gpc",
)


def _refusal(layout: Layout, line: int, doubt: str) -> FileFormatError:
    return FileFormatError(f"line {layout.table.number(line)}, {quote(layout.table.line(line))}, {doubt}")


def check_lines(layout: Layout, count: int) -> None:
    """Those that were skipped, and a first row that may be none. `count` rows were read."""
    for line, kind in layout.table.lines(layout.first_row):
        if kind == Kind.CONTENT and _may_be_row(layout, line):
            raise _refusal(
                layout,
                line,
                'may be a title, or a row that is damaged or out of place; start a title with "# ", or mend the row',
            )
    if (comment := _first_comment_like_a_row(layout, count)) is not None:
        raise _refusal(
            layout,
            comment,
            "may be a comment or a row; put a blank after a comment's #, or a row's first field in double quotes",
        )
    if count > 1 and _numbers_the_columns(layout):
        raise _refusal(
            layout,
            layout.first_row,
            "may be a header that numbers the columns, or a row; pick columns by the header, as in"
            " columns='x:0,y:1,z:2,r:3', or write the row's 0 as 0e0",
        )


def _may_be_row(layout: Layout, line: int) -> bool:
    if layout.header is not None:
        return line < layout.header and layout.best_census(line).good
    census = layout.census(line, layout.separator)
    if not census.words:
        return census.numbers + census.others + census.fits > 1
    enough = census.words if layout.separator == BLANKS else 1
    return census.fits and census.filled >= layout.columns.least and census.numbers >= enough


def _first_comment_like_a_row(layout: Layout, count: int) -> int | None:
    table, top = layout.table, 0 if layout.header is None else layout.table.line_end(layout.header)
    if count and any(pick.index == 0 for pick in layout.columns.picks.values()):
        return None  # No number starts with #.
    for mark in (_BARE_MARK if count else _ANY_MARK).finditer(table.text, top):
        line = table.text.rfind("\n", 0, mark.start()) + 1
        if not table.text[line : mark.start()].strip(" \t") and kind_of(table.line(line)) == Kind.COMMENT:
            census = layout.best_census(line)
            if census.good or (not count and census.fits and census.numbers >= 3):
                return line
    return None


def _numbers_the_columns(layout: Layout) -> bool:
    """As pandas heads the columns of a bare array, after an empty field if it writes its index."""
    cells = list(filter(None, layout.table.split(layout.first_row, layout.separator)[0]))
    return layout.header is None and cells == list(map(str, range(len(cells))))


def check_first_column(layout: Layout, spheres: Array) -> None:
    """It may hold ids if it has whole numbers that all differ, and either rise by one or stand beside fractions.

    The spheres of a chain along x are no case for it.
    """
    x, y, z, _ = spheres[:_FIRST_ROWS].T
    if len(x) < 3 or np.any((x < 0) | (x % 1 != 0)) or len(set(x)) < len(x):
        return
    if (np.ptp(y) or np.ptp(z)) and (np.all(np.diff(x) == 1) or np.any(y % 1)):
        raise _refusal(
            layout,
            layout.first_row,
            "and those below may start with x or with an id; say which, with columns='x,y,z,r' or as in"
            " columns='id,x,y,z' with radius=0.5",
        )


def check_last_rows(layout: Layout, lines: Array, spheres: Array) -> None:
    doubt = 'may sum up the others, or be a sphere; start it with "# " to skip it, or to keep it,'
    last_rows = layout.table.start_of(lines[-_LAST_ROWS:].tolist())
    for line in last_rows:
        cells = layout.table.split(line, layout.separator)[0][: layout.columns.most]
        if any((word := _WHOLE_WORD.match(cell)) and is_among(word[0], _SUMMARIES) for cell in cells):
            raise _refusal(layout, line, f"{doubt} change its label")
    if _ends_with_sums(spheres):
        raise _refusal(layout, last_rows[-1], f"{doubt} move it up")


def _ends_with_sums(spheres: Array) -> bool:
    if len(spheres) < 3 or not spheres[-1, 3]:
        return False
    return all(abs(part[-1] - part[:-1].sum()) <= _SUM_TOLERANCE * np.abs(part[:-1]).sum() for part in spheres.T[::-1])


def check_units(layout: Layout) -> None:
    if "radius" not in layout.columns.picks or layout.request.radius_factor is not None:
        return
    radii, positions = map(_stated_units(layout).get, ("radii", "positions"))
    if radii and not (positions and _find_unit(positions[0]) == _find_unit(radii[0])):
        raise FileFormatError(
            f"line {layout.table.number(radii.start())} gives the radii the unit {quote(radii[0])}, but the positions"
            f" have {quote(positions[0]) if positions else 'none'}; convert the radii with radius_factor=,"
            " which is 1 if the units are the same"
        )


def _find_unit(word: str) -> str | None:
    return next((unit for unit in _UNITS if is_among(word, unit)), None)


def _stated_units(layout: Layout) -> dict[str, re.Match[str]]:
    """The first unit that the lines above the rows give each subject: "Radii in kpc", "position (Mpc/h)" or "r_um".

    One unit serves a list, as in "x y z r (mm)" and "x, y, z and r in mm", unless it touches its name.
    """
    stated: dict[str, re.Match[str]] = {}
    in_cell: set[str] = set()  # The subjects that wait for a unit.
    in_line: set[str] = set()
    announced = after_in = after_subject = False
    for match in _WORD_OR_SIGN.finditer(layout.table.text, 0, layout.first_row):
        word = match[0]
        if not WORD.match(word):
            in_cell = set() if word in ",;\t\n" else in_cell
            in_line = set() if word == "\n" else in_line
            if word.isdigit():
                announced = after_in = after_subject = False
            announced |= word in "([_/:="
            continue
        if named := _subject_of(layout, word):
            in_cell = {named} if match.string.startswith(("(", "[", "_"), match.end()) else in_cell | {named}
            in_line.add(named)
        elif in_cell and (announced or after_in or (after_subject and len(word) > 1)) and _find_unit(word):
            stated = dict.fromkeys(in_line if after_in else in_cell, match) | stated
            in_cell, in_line = set(), set()
        announced, after_in, after_subject = False, is_among(word, "in"), named is not None and len(word) > 1
    return stated


def _subject_of(layout: Layout, word: str) -> str | None:
    name_of = layout.columns.name_of
    if word.lower() == name_of("x") or is_among(word, "x y z xc px pos position coordinate centre center"):
        return "positions"
    return "radii" if word.lower() == name_of("radius") or is_among(word, "r rad rvir radius radii diameter") else None
