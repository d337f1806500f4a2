"""Finds an edge list's header, if it has one, and the two columns that hold an edge's ends."""

import re
from collections.abc import Sequence
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from pacwire.errors import InputError, suggest
from pacwire.files.networks.options import NetworkOptions
from pacwire.files.text import fold

ROWS_SEARCHED = 10  # for a header with known names
ROWS_SEARCHED_FOR_WORDS = 4
_FROM = "source|src|from|u|i|head|origin|left|l|(from|source)[ _]?(node)?[ _]?(id)?"
_TO = "target|dst|dest|destination|to|v|j|tail|right|r|(to|target)[ _]?(node)?[ _]?(id)?"
_EITHER_END = (
    "(node|vertex|id|client|server|person|people|well|user|item|plant|insect|name)s?[ _]?[12ab]?"
)
_INDEX_NAMES = ("", "unnamed: 0", "index")

EndColumns = tuple[int, int]
CellRows = Sequence[list[str]]


class EdgeHeader(NamedTuple):
    """`height` counts the rows above the edges: the header and any title. 0 means no header."""

    height: int = 0
    columns: EndColumns = (0, 1)


def find_edge_header(path: Path, rows: CellRows, options: NetworkOptions) -> EdgeHeader:
    """`rows` are the file's first rows. --source and --target override the columns."""
    if options.source is None or options.target is None:
        return _detect_header(rows, options.header)
    given = options.source, options.target
    if options.names_columns_by_number:
        width = max(map(len, rows), default=0)
        if not all(1 <= int(number) <= width for number in given):
            raise InputError(f"{path} has no columns {' and '.join(given)}. They count from 1.")
        columns = int(given[0]) - 1, int(given[1]) - 1
        return EdgeHeader(_detect_header(rows, options.header).height, columns)

    for place, row in enumerate(rows[:ROWS_SEARCHED] if options.header is not False else ()):
        names = list(map(fold, row))
        if all(fold(name) in names for name in given):
            return EdgeHeader(place + 1, (names.index(fold(given[0])), names.index(fold(given[1]))))
    first = rows[0] if rows else []
    missing = next((name for name in given if fold(name) not in map(fold, first)), given[0])
    raise InputError(f"{path} has no column {missing!r}. {suggest(missing, first)}")


def _detect_header(rows: CellRows, has_header: bool | None) -> EdgeHeader:
    if has_header is False or not rows:
        return EdgeHeader()
    for place, row in enumerate(rows[:ROWS_SEARCHED]):
        columns = find_usual_ends(row) or _find_twin_names(rows, place)
        if columns and _names_never_recur(rows, place):
            return EdgeHeader(place + 1, columns)
    if _starts_with_index(rows[0]) and (has_header or first_column_numbers_rows(rows[1:])):
        return EdgeHeader(1, (1, 2))
    return EdgeHeader(1 if has_header else _count_rows_of_words(rows))


def find_usual_ends(row: list[str]) -> EndColumns | None:
    """The columns of an edge's ends, if the row has usual names such as "source" and "target"."""

    def find(pattern: str) -> list[int]:
        return [i for i, cell in enumerate(row) if re.fullmatch(pattern, fold(cell))]

    if (sources := find(_FROM)) and (targets := find(_TO)):
        return sources[0], targets[0]
    ends = find(_EITHER_END)
    if ends[:3] == [0, 1, 2] and fold(row[0]) == "id":  # the edge's own id comes first
        return 1, 2
    first = int(_starts_with_index(row))
    return (first, first + 1) if ends[:2] == [first, first + 1] else None


def _find_twin_names(rows: CellRows, place: int) -> EndColumns | None:
    """Two names such as V1 and V2, just below any title, unless vertices are named like them."""
    later = rows[place + 1 :]
    is_below_edges = any(sum(map(bool, row)) > 1 for row in rows[1:place])
    if not later or is_below_edges:
        return None
    for column, pair in enumerate(pairwise(rows[place])):
        if twins := re.fullmatch(r"(\D+)(?:1\t\1[2]|a\t\1b)", "\t".join(map(fold, pair))):
            same_pattern = re.escape(twins[1]) + r"(\d+|\D)"
            others = (cell for row in (*rows[:place], *later) for cell in row[column : column + 2])
            if not any(re.fullmatch(same_pattern, fold(cell)) for cell in others):
                return column, column + 1
    return None


def _count_rows_of_words(rows: CellRows) -> int:
    """How many rows at the top have a word in a column whose other cells all have digits."""
    edges = [row for row in rows[len(rows) // 2 :] if len(row) > 1 and all(row[:2])]
    for column in range(3):
        if edges and all(_has_digit(cell_at(row, column)) for row in edges):
            top = [cell_at(row, column) for row in rows[:ROWS_SEARCHED_FOR_WORDS]]
            words = [place for place, cell in enumerate(top) if cell and not _has_digit(cell)]
            # "center 0" is an edge if "center 1" is one.
            if headers := [place for place in words if _names_never_recur(rows, place)]:
                return headers[-1] + 1
    return 0


def _names_never_recur(rows: CellRows, place: int) -> bool:
    """Whether this row's first two cells are absent from later rows, as column names would be."""
    later = set(chain.from_iterable(row[:2] for row in rows[place + 1 :]))
    return not later & set(filter(None, rows[place][:2]))


def _starts_with_index(row: list[str]) -> bool:
    return len(row) > 2 and fold(row[0]) in _INDEX_NAMES


def _has_digit(cell: str) -> bool:
    return re.search(r"\d", cell) is not None


def first_column_numbers_rows(rows: CellRows) -> bool:
    firsts = [row[0] for row in rows]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def cell_at(row: list[str], column: int) -> str:
    """The cell, or a blank if the row is too short."""
    return row[column] if column < len(row) else ""
