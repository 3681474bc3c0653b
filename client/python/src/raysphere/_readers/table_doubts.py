"""Warns where a table that was read has a second plausible reading, as the daemon's table_doubts.c does."""

import re
from collections.abc import Iterator

import numpy as np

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
_WORD_OR_SIGN = re.compile(rf"{WORD.pattern}|[,;\t\n(\[_/:=]")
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


def _name(layout: Layout, line: int) -> str:
    return f"line {layout.table.number(line)}, {quote(layout.table.line(line))},"


def doubt_lines(layout: Layout, count: int) -> Iterator[str]:
    """Of lines that were skipped, and of a first row that may be none. `count` rows were read."""
    if layout.doubtful_header is not None:
        yield (
            f"{_name(layout, layout.doubtful_header)} was skipped, but may be a header with other names;"
            " say what the columns are, as in columns='x,y,z,diameter'"
        )
    for line, kind in layout.table.lines(layout.first_row):
        if kind == Kind.CONTENT and _may_be_row(layout, line):
            yield f'{_name(layout, line)} was skipped as a title, but may be a row; mend it, or start it with "# "'
            break
    if (comment := _first_comment_like_a_row(layout, count)) is not None:
        yield (
            f"{_name(layout, comment)} and any like it were skipped as comments, but may be rows;"
            " put a row's first field in double quotes, or a blank after a comment's #"
        )
    if count > 1 and _numbers_the_columns(layout):
        yield (
            f"{_name(layout, layout.first_row)} was read as a sphere, but may be a header that numbers the columns;"
            " if so, pick them by it, as in columns='x:0,y:1,z:2,r:3'"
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


def doubt_first_column(layout: Layout, spheres: Array) -> Iterator[str]:
    """If its values are whole numbers that all differ, and either rise by one or stand beside fractions.

    The spheres of a chain along x are no case for it.
    """
    x, y, z, _ = spheres[:_FIRST_ROWS].T
    if len(x) < 3 or np.any((x < 0) | (x % 1 != 0)) or len(set(x)) < len(x) or _numbers_the_columns(layout):
        return
    if (np.ptp(y) or np.ptp(z)) and (np.all(np.diff(x) == 1) or np.any(y % 1)):
        yield (
            f"line {layout.table.number(layout.first_row)} and those below were read as x y z r, but their first column"
            " may be an id; say which, with columns='x,y,z,r' or as in columns='id,x,y,z' with radius=0.5"
        )


def doubt_last_rows(layout: Layout, lines: Array, spheres: Array) -> Iterator[str]:
    last_rows = layout.table.start_of(lines[-_LAST_ROWS:].tolist())
    for line in last_rows:
        cells = layout.table.split(line, layout.separator)[0][: layout.columns.most]
        labelled = any((word := _WHOLE_WORD.match(cell)) and is_among(word[0], _SUMMARIES) for cell in cells)
        if labelled or (line == last_rows[-1] and _ends_with_sums(spheres)):
            yield f'{_name(layout, line)} was read as a sphere, but may sum up the others; if so, start it with "# "'
            return


def _ends_with_sums(spheres: Array) -> bool:
    if len(spheres) < 3 or not spheres[-1, 3]:
        return False
    return all(abs(part[-1] - part[:-1].sum()) <= _SUM_TOLERANCE * np.abs(part[:-1]).sum() for part in spheres.T[::-1])


def doubt_units(layout: Layout) -> Iterator[str]:
    if "radius" not in layout.columns.picks or layout.request.radius_factor is not None:
        return
    stated = _stated_units(layout)
    if len({_find_unit(word[0]) for word in stated.values()}) > 1:
        yield (
            f"line {layout.table.number(stated['radii'].start())} gives the radii the unit {quote(stated['radii'][0])},"
            f" but the positions have {quote(stated['positions'][0])}; convert the radii with radius_factor="
        )


def _find_unit(word: str) -> str | None:
    return next((unit for unit in _UNITS if is_among(word, unit)), None)


def _stated_units(layout: Layout) -> dict[str, re.Match[str]]:
    """The first unit that the lines above the rows give each subject: "Radii in kpc", "position (Mpc/h)" or "r_um"."""
    stated: dict[str, re.Match[str]] = {}
    subject, announced, after_subject = None, False, False
    for match in _WORD_OR_SIGN.finditer(layout.table.text, 0, layout.first_row):
        word = match[0]
        if not WORD.match(word):
            subject = None if word in ",;\t\n" else subject
            announced |= word in "([_/:="
            continue
        if named := _subject_of(layout, word):
            subject = named
        elif subject and (announced or (after_subject and len(word) > 1)) and _find_unit(word):
            stated.setdefault(subject, match)
        announced, after_subject = is_among(word, "in"), named is not None and len(word) > 1
    return stated


def _subject_of(layout: Layout, word: str) -> str | None:
    if is_among(word, "x y z pos position coordinate centre center"):
        return "positions"
    heads_radii = word.lower() == layout.columns.name_of("radius")
    return "radii" if heads_radii or is_among(word, "r radius radii diameter") else None
