"""The lines and cells of a text table, as the daemon's table_text.c finds them. A line is known by where it starts."""

import re
from collections import deque
from collections.abc import Iterator
from enum import Enum, auto

from raysphere._readers.text import Row

BLANKS = " "
"""As a separator: any run of spaces and tabs."""
SEPARATORS = ";\t, "
"""In order of preference."""

WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")

_FILLING = SEPARATORS + '"'
# Not what a spreadsheet writes for a failed formula: that is a bad row. It saves a comment with a separator in quotes.
_COMMENT = re.compile(
    r'[ \t]*(?:"(?=#[^"]*[;\t, "]*$))?#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|ERROR!)',
)


class Kind(Enum):
    EMPTY = auto()
    COMMENT = auto()
    CONTENT = auto()


def _cell_pattern(separator: str) -> re.Pattern[str]:
    """Finds a quoted or a bare cell, and the row's end if that follows. A quote that nothing closes is text."""
    padding = "[ ]" if separator == "\t" else "[ \t]"
    separators = " \t" if separator == BLANKS else separator
    end = rf"\n|\Z|(?<={padding})# "
    quoted = rf'"([^"]*(?:""[^"]*)*)"(?=[{separators}]|{padding}*(?:[{separators}]|{end}))'
    bare = rf"((?:[^{separators}\n#]+|(?<!{padding})#|#(?! ))*)"
    return re.compile(rf"{padding}*(?:{quoted}|{bare}){padding}*(?:(?=({end}))|{separator.strip(BLANKS)})")


_CELLS = {separator: _cell_pattern(separator) for separator in SEPARATORS}
_NEEDLESS_QUOTES = {
    separator: re.compile(rf'(?:(?:"[^"{within}#]+"|[^"{within}#]*)(?:[{within}]|\Z))*')
    for separator, within in zip(SEPARATORS, (";", "\t", ",", " \t"), strict=True)
}


def is_among(word: str, words: str) -> bool:
    """Whether it is one of these blank-separated words, in any letter case, or its plural."""
    return not {word.lower(), word.lower().removesuffix("s")}.isdisjoint(words.split())


def kind_of(line: str) -> Kind:
    if "#" in line and _COMMENT.match(line):
        return Kind.COMMENT
    return Kind.CONTENT if line.strip(_FILLING) else Kind.EMPTY


class TableText:
    def __init__(self, text: str) -> None:
        self.text = text

    def line_end(self, at: int) -> int:
        end = self.text.find("\n", at)
        return len(self.text) if end < 0 else end

    def line(self, at: int) -> str:
        return self.text[at : self.line_end(at)]

    def number(self, at: int) -> int:
        """Of the line that holds `at`, counted from 1."""
        return self.text.count("\n", 0, at) + 1

    def lines(self, stop: int) -> Iterator[tuple[int, Kind]]:
        """Those that start before `stop`."""
        at = 0
        while at < stop:
            yield at, kind_of(self.line(at))
            at = self.line_end(at) + 1

    def split(self, at: int, separator: str, width: int | None = None) -> tuple[list[str], int]:
        """A row's cells, and a place in its last line. Between blanks, # starts a comment after `width` cells."""
        cells: list[str] = []
        for match in _CELLS[separator].finditer(self.text, at):
            cell = (match[1] or match[2] or "").strip(" \t")
            if len(cells) == width and separator == BLANKS and cell.startswith("#"):
                break
            cells.append(cell)
            if match[3] is not None:
                break
        return cells, match.end()

    def rows(self, at: int, separator: str, width: int, starts: deque[int]) -> Iterator[Row]:
        """All from `at` on. Adds where each starts to `starts`. Cells may keep the blanks around them."""
        text, number, plain_separator = self.text, self.number(at), None if separator == BLANKS else separator
        while at < len(text):
            if (end := text.find("\n", at)) < 0:
                end = len(text)
            line, first = text[at:end], number
            if line.strip(_FILLING) and not ("#" in line and _COMMENT.match(line)):
                if '"' not in line and ("#" not in line or (plain_separator and "# " not in line)):
                    cells = line.split(plain_separator)
                elif _NEEDLESS_QUOTES[separator].fullmatch(line):
                    cells = line.replace('"', "").split(plain_separator)
                else:
                    cells, last = self.split(at, separator, width)
                    end = self.line_end(last)
                    number += text.count("\n", at, end)
                starts.append(at)
                yield first, cells
            at, number = end + 1, number + 1
