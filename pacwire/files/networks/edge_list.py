"""An edge list: which rows are a heading, and which two columns hold an edge's ends."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from pathlib import Path

from pacwire.errors import InputError, suggest
from pacwire.files.networks.lines import Lines, is_number
from pacwire.files.networks.request import WEIGHTS, Pairs, Request
from pacwire.files.text import fold

_FROM = "source|src|from|u|i|head|origin|left|l|(from|source)[ _]?(node)?[ _]?(id)?"
_TO = "target|dst|dest|destination|to|v|j|tail|right|r|(to|target)[ _]?(node)?[ _]?(id)?"
_ROLE = (
    "(node|vertex|id|client|server|person|people|well|user|item|plant|insect|name)s?[ _]?[12ab]?"
)
_INDEX = ("", "unnamed: 0", "index")
_WEIGHT = "weight|score|strength|value|count|distance|capacity|prob"

Columns = tuple[int, int]


def read_edge_list(path: Path, lines: Lines, request: Request, two_sided: bool) -> Pairs:
    rows = [row for _, row in lines.top]
    skipped, columns = _heading(path, rows, request)
    heading = rows[skipped - 1] if skipped else []
    body = rows[skipped:]
    if heading and body and all(len(row) == len(heading) + 1 for row in body) and _counts_up(body):
        heading = ["", *heading]  # R leaves the index out of the heading
        columns = columns if _by_number(request) else (columns[0] + 1, columns[1] + 1)
    notes = []
    if skipped and request.header is None and not (request.source or _named(heading)):
        notes.append(f"Read line {lines.top[skipped - 1][0]} as a heading, and not as an edge.")
    if not (heading or request.source or request.format):
        notes += _doubts(body)
    cells = [cell for row in body for cell in row[2:]]
    if len(cells) > 2 * len(body) and cells.count("0") > len(cells) / 3 and not request.source:
        notes.append("It has many zeros. If it is a matrix, give --format adjacency-matrix.")
    if lines.has_attributes or _has_weights(heading, body, columns):
        notes.append(WEIGHTS)

    def ends() -> Iterator[list[str]]:
        lines.doubtful.clear()
        after = lines.top[skipped - 1][0] if skipped else 0
        first = lines.top[0][0] if lines.top else 0
        for _, row in lines.rows(after, below_heading=bool(skipped)):
            yield [row[column] if column < len(row) else "" for column in columns]
        if comments := [number for number in lines.doubtful if number > first]:
            notes.append(
                f"Read {len(comments):,} line(s) that start with # as comments, first line "
                f"{comments[0]}. If they are edges, put a heading above the edges."
            )

    names = ["".join(heading[c : c + 1]) or f"column {c + 1}" for c in columns]
    return Pairs(f"an edge list (from: {names[0]}, to: {names[1]})", ends(), notes, two_sided)


def _heading(path: Path, rows: Sequence[list[str]], request: Request) -> tuple[int, Columns]:
    """How many rows are a title and header, and the columns of the ends."""
    if request.source is None or request.target is None:
        return _usual_heading(rows, request.header)
    given = request.source, request.target
    if _by_number(request):
        if not all(1 <= int(number) <= max(map(len, rows), default=0) for number in given):
            raise InputError(f"{path} has no columns {' and '.join(given)}. They count from 1.")
        return _usual_heading(rows, request.header)[0], (int(given[0]) - 1, int(given[1]) - 1)
    for place, row in enumerate(rows[:10] if request.header is not False else ()):
        names = list(map(fold, row))
        if all(fold(name) in names for name in given):
            return place + 1, (names.index(fold(given[0])), names.index(fold(given[1])))
    first = rows[0] if rows else []
    missing = next((name for name in given if fold(name) not in map(fold, first)), given[0])
    raise InputError(f"{path} has no column {missing!r}. {suggest(missing, first)}")


def _by_number(request: Request) -> bool:
    return all(name and name.isdecimal() for name in (request.source, request.target))


def _usual_heading(rows: Sequence[list[str]], header: bool | None) -> tuple[int, Columns]:
    if header is False or not rows:
        return 0, (0, 1)
    for place, row in enumerate(rows[:10]):
        if (columns := _named(row) or _paired(rows, place)) and _appears_once(rows, place):
            return place + 1, columns
    if len(rows[0]) > 2 and fold(rows[0][0]) in _INDEX and (header or _counts_up(rows[1:])):
        return 1, (1, 2)
    if header:
        return 1, (0, 1)

    # Words above a column that is otherwise all numbers, or numbered names, are not vertices.
    body = [row for row in rows[len(rows) // 2 :] if len(row) > 1 and all(row[:2])]
    for column in range(3):
        if body and all(re.search(r"\d", "".join(row[column : column + 1])) for row in body):
            cells = enumerate(("".join(row[column : column + 1]) for row in rows[:4]), 1)
            words = [place for place, cell in cells if cell and not re.search(r"\d", cell)]
            # Only a row whose names appear nowhere else: "center 0" is an edge if "center 1" is.
            if skipped := max((p for p in words if _appears_once(rows, p - 1)), default=0):
                return skipped, (0, 1)
    return 0, (0, 1)


def _appears_once(rows: Sequence[list[str]], place: int) -> bool:
    later = set(chain.from_iterable(row[:2] for row in rows[place + 1 :]))
    return not later & set(filter(None, rows[place][:2]))


def _named(row: list[str]) -> Columns | None:
    def where(pattern: str) -> list[int]:
        return [i for i, cell in enumerate(row) if re.fullmatch(pattern, fold(cell))]

    if (starts := where(_FROM)) and (ends := where(_TO)):
        return starts[0], ends[0]
    roles = where(_ROLE)
    if roles[:3] == [0, 1, 2] and fold(row[0]) == "id":
        return 1, 2
    first = int(len(row) > 2 and fold(row[0]) in _INDEX)
    return (first, first + 1) if roles[:2] == [first, first + 1] else None


def _paired(rows: Sequence[list[str]], place: int) -> Columns | None:
    """Two names such as V1 and V2 below any title, if no later name is of their pattern."""
    later = rows[place + 1 :]
    if not later or any(sum(map(bool, row)) > 1 for row in rows[1:place]):
        return None
    for column, pair in enumerate(pairwise(rows[place])):
        if twins := re.fullmatch(r"(\D+)(?:1\t\1[2]|a\t\1b)", "\t".join(map(fold, pair))):
            others = (
                fold(cell) for row in (*rows[:place], *later) for cell in row[column : column + 2]
            )
            if not any(re.fullmatch(re.escape(twins[1]) + r"(\d+|\D)", cell) for cell in others):
                return column, column + 1
    return None


def _counts_up(rows: Sequence[list[str]]) -> bool:
    """Whether the first column could number the rows."""
    firsts = [row[0] for row in rows]
    return all(map(str.isdecimal, firsts)) and len(set(firsts)) == len(firsts)


def _has_weights(heading: list[str], body: Sequence[list[str]], columns: Columns) -> bool:
    if heading:
        return any(
            re.search(_WEIGHT, fold(name)) for c, name in enumerate(heading) if c not in columns
        )
    third = {"".join(row[max(columns) + 1 :][:1]) for row in body} - {""}
    return len(third) > 1 and all(map(is_number, third))


def _doubts(rows: Sequence[list[str]]) -> list[str]:
    """About a list with no heading."""
    widths = {len(list(filter(None, row))) for row in rows}
    if len(widths - {1}) > 2:
        return [
            "The lines differ in length, and only two names of each were read. For a vertex and "
            "all its neighbours on each line, give --format adjacency-list."
        ]
    numbers = [str(i) for i in range(len(rows) + 1)]
    if (
        len(rows) > 4
        and min(widths) > 2
        and [row[0] for row in rows] in (numbers[:-1], numbers[1:])
    ):
        return ["Column 1 counts the lines. If it is no vertex, give --source 2 --target 3."]
    return []
