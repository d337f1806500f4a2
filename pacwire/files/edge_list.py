"""The pairs of names in an edge list, whatever its separator, comments and heading."""

import csv
import io
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

from pacwire.errors import InputError
from pacwire.files.export import ESCAPED
from pacwire.files.text import fold, read_text

MOST_LINES = 5_000_000
LINES_INSPECTED = 100
_FROM = "source|src|from|u|head|origin|left|l|(from|source)[ _]?(node)?[ _]?(id)?"
_TO = "target|dst|dest|destination|to|v|tail|right|r|(to|target)[ _]?(node)?[ _]?(id)?"
_ROLE = (
    "(node|vertex|id|client|server|person|people|well|user|item|plant|insect|name)s?[ _]?[12ab]?"
)
_COMMENT = ("#", "%", "//")

Row = tuple[int, list[str]]


def read_pairs(path: Path, header: bool | None, notes: list[str]) -> Iterator[Sequence[str]]:
    text = read_text(path)
    if max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise InputError(f"{path} has more than the limit of {MOST_LINES:,} lines.")
    stripped = enumerate((line.rstrip() for line in io.StringIO(text, newline=None)), 1)
    lines = (
        (number, line)
        for number, line in stripped
        if line.strip(" \t,;|") and not line.lstrip(' "').startswith(_COMMENT)
    )
    top = list(islice(lines, LINES_INSPECTED))
    separator = next((s for s in "\t;|," if 2 * sum(s in line for _, line in top) >= len(top)), "")
    first_rows = [row for _, row in _rows(path, top, separator)]
    skipped, columns = _heading(first_rows, header)
    if skipped and header is None and not _named(first_rows[skipped - 1]):
        notes.append(f"Read line {top[skipped - 1][0]} as a heading, and not as an edge.")
    for _, row in _rows(path, chain(top[skipped:], lines), separator):
        yield [row[column] if column < len(row) else "" for column in columns]


def _rows(path: Path, lines: Iterable[tuple[int, str]], separator: str) -> Iterator[Row]:
    for number, line in lines:
        try:
            if '"' not in line:
                cells = line.partition(" #")[0].split(separator or None)
            elif separator:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            else:
                cells = shlex.split(line)
        except (csv.Error, ValueError) as error:
            raise InputError(f"{path}, line {number}: {error}.") from None
        yield number, [_unescaped(cell.strip()) for cell in cells]


def _unescaped(cell: str) -> str:
    return re.sub(*ESCAPED, cell) if cell.startswith("'") else cell


def _heading(rows: Sequence[list[str]], header: bool | None) -> tuple[int, tuple[int, int]]:
    """How many rows are a title and header, and the two columns that hold an edge's ends."""
    if header is False:
        return 0, (0, 1)
    for place, row in enumerate(rows[:10]):
        if (columns := _named(row)) and _appears_once(rows, place):
            return place + 1, columns
    if header:
        return 1, (0, 1)

    # Words above a column that is otherwise all numbers, or numbered names, are not vertices.
    body = [row for row in rows[len(rows) // 2 :] if len(row) > 1 and all(row[:2])]
    for column in range(3):
        if body and all(re.search(r"\d", "".join(row[column : column + 1])) for row in body):
            cells = enumerate(("".join(row[column : column + 1]) for row in rows[:4]), 1)
            words = [place for place, cell in cells if cell and not re.search(r"\d", cell)]
            # Only a row whose names appear nowhere else: "center 0" is an edge if "center 1" is.
            return max((p for p in words if _appears_once(rows, p - 1)), default=0), (0, 1)
    return 0, (0, 1)


def _appears_once(rows: Sequence[list[str]], place: int) -> bool:
    later = set(chain.from_iterable(row[:2] for row in rows[place + 1 :]))
    return not later & set(filter(None, rows[place][:2]))


def _named(row: list[str]) -> tuple[int, int] | None:
    def where(pattern: str) -> list[int]:
        return [i for i, cell in enumerate(row) if re.fullmatch(pattern, fold(cell))]

    if (starts := where(_FROM)) and (ends := where(_TO)):
        return starts[0], ends[0]
    return (0, 1) if where(_ROLE)[:2] == [0, 1] else None
