"""Lines and cells, as the daemon's text_table/cells.c finds them. A line is known by where it starts."""

import csv
import re
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import compress

from raysphere._readers.text import Rows, split_rows

BLANKS = " "
"""As a separator: any run of spaces and tabs."""
SEPARATORS = ";\t, "
"""In order of preference."""

WORD = re.compile(r"[A-Za-z\x80-\U0010ffff]+")

_FILLING = SEPARATORS + '"'
# Not what a spreadsheet writes for a failed formula: that is a bad row. It saves a comment with a separator in quotes.
_COMMENT_MARK = r"#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?|NULL!|ERROR!)"
_COMMENT = re.compile(rf'[ \t]*(?:"(?=#[^"]*[{_FILLING}]*$))?{_COMMENT_MARK}')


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
_BLOCK_SIZE = 1 << 16  # Characters.
_EMPTY_LINE = re.compile(rf"\n[{_FILLING}]*\n")
_COMMENT_LINE = re.compile(rf"\n[ \t]*{_COMMENT_MARK}.*")
_BLANK_SEPARATED_CELL = re.compile(r'"([^"]*(?:""[^"]*)*)"|(\S+)')
_PLAIN_QUOTES = {  # Each pair holds one whole cell, within a line.
    separator: re.compile(rf'(?:(?:{padding}"[^"\n]*(?:""[^"\n]*)*"|[^"\n{ends}]*)[\n{ends}])*')
    for separator, ends, padding in zip(SEPARATORS, (";", "\t", ",", " \t"), (" *", " *", " *", ""), strict=True)
}
_POSSIBLE_COMMENT = re.compile(r'#(?: |(?<=[\s"]#))')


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

    def start_of(self, numbers: Sequence[int]) -> list[int]:
        """Where these lines start. They are near the end, and in order."""
        at, number, starts = len(self.text), self.number(len(self.text)) + 1, []
        for wanted in numbers[::-1]:
            while number > wanted:
                at, number = self.text.rfind("\n", 0, at), number - 1
            starts.append(at + 1)
        return starts[::-1]

    def rows(self, at: int, separator: str, width: int) -> Iterator[Rows]:
        """All from `at` on. Most blocks of lines are plain enough to split at once. Cells may keep their padding."""
        number = self.number(at)
        while at < len(self.text):
            end = self.line_end(at + _BLOCK_SIZE)
            block = f"\n{self.text[at:end]}\n"
            if '"' not in block or (not _POSSIBLE_COMMENT.search(block) and _PLAIN_QUOTES[separator].fullmatch(block)):
                yield _split_block(block, number, separator, width)
            else:
                rows, end = self._split_singly(at, end, number, separator, width)
                yield rows
            at, number = end + 1, number + self.text.count("\n", at, end) + 1

    def _split_singly(self, at: int, stop: int, number: int, separator: str, width: int) -> tuple[Rows, int]:
        """Those that start up to `stop`, one by one, and where the last ends."""
        numbers, rows = [], []
        while at <= stop:
            line = self.line(at)
            end = at + len(line)
            if kind_of(line) == Kind.CONTENT:
                numbers.append(number)
                if '"' in line or "#" in line:
                    cells, last = self.split(at, separator, width)
                    end = self.line_end(last)
                    number += self.text.count("\n", at, end)
                else:
                    cells = line.split(separator.strip(BLANKS) or None)
                rows.append(cells)
            at, number = end + 1, number + 1
        return Rows(numbers, rows), at - 1


def _split_block(block: str, number: int, separator: str, width: int) -> Rows:
    """The block starts and ends with a line end. Its first line has this number."""
    if "#" in block:
        block = re.sub(" # .*" if separator == "\t" else "[ \t]# .*", "", _COMMENT_LINE.sub("\n", block))
    lines = block[1:-1].split("\n")
    numbers: Sequence[int] = range(number, number + len(lines))
    if _EMPTY_LINE.search(block):
        filled = [line.strip(_FILLING) for line in lines]
        numbers, lines = list(compress(numbers, filled)), list(compress(lines, filled))
    if '"' not in block and (separator != BLANKS or "#" not in block):
        return split_rows(numbers, lines, separator.strip(BLANKS) or None)
    if separator != BLANKS:
        return Rows(numbers, list(csv.reader(lines, delimiter=separator, skipinitialspace=True)))
    if '"' in block:
        rows = [[quoted or bare for quoted, bare in _BLANK_SEPARATED_CELL.findall(line)] for line in lines]
    else:
        rows = list(map(str.split, lines))
    return Rows(numbers, [row[:width] if len(row) > width and row[width].startswith("#") else row for row in rows])
