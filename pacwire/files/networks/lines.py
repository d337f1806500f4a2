"""The cells of a network's lines, whatever their separator and comments."""

import csv
import io
import re
import shlex
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from pacwire.errors import InputError
from pacwire.files.export import unescaped_cell

LINES_INSPECTED = 100
_COMMENT = ("#", "%", "//")
# What networkx writes: an edge's attributes, and names that are tuples.
_ATTRIBUTES = re.compile(r"""[\s,;|]"?\{(['"].*)?\}"?$""")
_TUPLES = re.compile(r"(\([^()]*\))[ \t](\([^()]*\))")

Row = tuple[int, list[str]]


class Lines:
    """With no `separator`, cells are parted by spaces. `top` has the first rows."""

    def __init__(self, path: Path, text: str, separator: str | None) -> None:
        self._path = path
        self._text = text
        self.has_attributes = False
        self.doubtful: list[int] = []
        self.count = text.count("\n")
        top = islice((line for _, line in self._lines() if not _is_comment(line)), LINES_INSPECTED)
        bare = [_TUPLES.sub("", line) for line in top]
        usual = next((s for s in "\t;|," if 2 * sum(s in line for line in bare) >= len(bare)), "")
        self.separator = usual if separator is None else separator.strip(" ")
        self.top = list(islice(self.rows(), LINES_INSPECTED))

    def rows(self, after: int = 0, *, below_heading: bool = False) -> Iterator[Row]:
        """Below a heading, a line such as `#rain,#storm` is no comment."""
        for number, line in self._lines():
            if number <= after:
                continue
            if _is_comment(line):
                is_named = (
                    re.match(r'[ "]*#[^\s#]', line) and self.separator and self.separator in line
                )
                if is_named and not below_heading and number not in self.doubtful[-1:]:
                    self.doubtful.append(number)
                if not (is_named and below_heading):
                    continue
            yield number, self._cells(number, line, below_heading)

    def _lines(self) -> Iterator[tuple[int, str]]:
        for number, whole in enumerate(io.StringIO(self._text, newline=None), 1):
            line = whole.rstrip()
            if line.endswith(("}", '}"')) and (attributes := _ATTRIBUTES.search(line)):
                self.has_attributes |= "weight" in (attributes[1] or "")
                line = line[: attributes.start()]
            if line.strip(" \t,;|"):
                yield number, line

    def _cells(self, number: int, line: str, below_heading: bool) -> list[str]:
        separator = self.separator
        try:
            if not separator and (tuples := _TUPLES.match(line)):
                cells = [*tuples.groups(), *line[tuples.end() :].split()]
            elif '"' in line and separator:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            elif '"' in line:
                cells = shlex.split(line)
            elif separator:
                cells = (line if below_heading else line.partition(" # ")[0]).split(separator)
            else:
                cells = line.partition(" #")[0].split()
        except (csv.Error, ValueError) as error:
            raise InputError(f"{self._path}, line {number}: {error}.") from None
        return [_unescaped(cell.strip()) for cell in cells]


def _is_comment(line: str) -> bool:
    return line.lstrip(' "').startswith(_COMMENT)


def _unescaped(cell: str) -> str:
    return unescaped_cell(cell) if cell.startswith("'") else cell


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[+-]?(\d+[.,]?\d*|\.\d+)([eE][+-]?\d+)?", cell))
