"""Splits the lines of a network's file into cells, and skips its comments."""

import csv
import io
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pacwire.errors import InputError
from pacwire.files.export import is_escaped_text, unescape_cell
from pacwire.files.separators import guess_separator

LINES_INSPECTED = 100
_COMMENT_STARTS = ("#", "%", "//")
_HASHTAG = re.compile(r'[ "]*#[^\s#]')
_OPENING_QUOTE = re.compile(r'(^|[\t,;|]) *"')
# What networkx writes: an edge's attributes, and names that are tuples.
_ATTRIBUTES = re.compile(r"""[\s,;|]"?\{(['"].*)?\}"?$""")
_TUPLES = re.compile(r"(\([^()]*\))[ \t](\([^()]*\))")

NumberedRow = tuple[int, list[str]]


class LineReader:
    """The rows of a text, each with its line number.

    Attributes:
        separator: The character between cells, or "" for any run of spaces.
        top: The first rows, from which the format and the header are detected.
        line_count: How many lines the text has.
        has_weights: Whether a line read so far had a weight among networkx's attributes.
        hashtag_lines: The lines that were skipped as comments, but might be edges.
    """

    def __init__(self, path: Path, text: str, separator: str | None) -> None:
        self._path = path
        self._text = text
        self._is_escaped = is_escaped_text(text)
        self.line_count = text.count("\n")
        self.has_weights = False
        self.hashtag_lines: set[int] = set()
        self.separator = self._guess_separator() if separator is None else separator.strip(" ")
        self.top = list(islice(self.rows(), LINES_INSPECTED))

    def rows(self, after: int = 0, *, below_header: bool = False) -> Iterator[NumberedRow]:
        """The rows past line `after`. Below a header, `#rain,#storm` is an edge, not a comment."""
        for number, line in self._lines():
            if number <= after:
                continue
            if not _is_comment(line):
                yield number, self._split(number, line, below_header)
            elif _HASHTAG.match(line) and self.separator and self.separator in line:
                if below_header:
                    yield number, self._split(number, line, below_header)
                else:
                    self.hashtag_lines.add(number)

    def _guess_separator(self) -> str:
        lines = (_TUPLES.sub("x x", line) for _, line in self._lines() if not _is_comment(line))
        return guess_separator("\n".join(islice(lines, LINES_INSPECTED)), allow_spaces=True) or ""

    def _lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not empty, without networkx's attributes."""
        for number, whole in enumerate(io.StringIO(self._text, newline=None), 1):
            line = whole.rstrip()
            if line.endswith(("}", '}"')) and (attributes := _ATTRIBUTES.search(line)):
                self.has_weights |= "weight" in (attributes[1] or "")
                line = line[: attributes.start()]
            if line.strip(" \t,;|"):
                yield number, line

    def _split(self, number: int, line: str, below_header: bool) -> list[str]:
        separator = self.separator
        if line.count('"') % 2 and _OPENING_QUOTE.search(line):
            raise InputError(f"{self._path}, line {number}: a quotation mark is not closed.")
        try:
            if not separator and (tuples := _TUPLES.match(line)):
                cells = [*tuples.groups(), *line[tuples.end() :].split()]
            elif '"' in line and separator:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            elif '"' in line:
                cells = shlex.split(line)
            elif separator:
                cells = (line if below_header else line.partition(" # ")[0]).split(separator)
            else:
                cells = line.partition(" #")[0].split()
        except (csv.Error, ValueError) as error:
            raise InputError(f"{self._path}, line {number}: {error}.") from None
        cells = [cell.strip() for cell in cells]
        return list(map(unescape_cell, cells)) if self._is_escaped and "'" in line else cells


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(_COMMENT_STARTS)


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?", cell))
