"""Edge lists, GraphML and GML as simple undirected networkx graphs."""

import csv
import io
import os
import re
import shlex
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import networkx as nx

from pacwire.errors import InputError
from pacwire.files.text import fold, read_bytes, read_text

MOST_LINES = 5_000_000
LINES_INSPECTED = 100
_FROM = "source|src|from|u|head|origin|left|l|(from|source)[ _]?(node)?[ _]?(id)?"
_TO = "target|dst|dest|destination|to|v|tail|right|r|(to|target)[ _]?(node)?[ _]?(id)?"
_ROLE = (
    "(node|vertex|id|client|server|person|people|well|user|item|plant|insect|name)s?[ _]?[12ab]?"
)
_COMMENT = ("#", "%", "//")

Row = tuple[int, list[str]]


def read_graph(
    path: str | os.PathLike[str], *, bipartite: bool = False, header: bool | None = None
) -> Any:
    """Read an edge list, GraphML or GML. `graph.graph["notes"]` says what was left out.

    With `bipartite`, an edge list's columns are separate sets: vertices are ("L", name) and
    ("R", name), with a `bipartite` attribute of 0 or 1. `header` says whether the first row names
    the columns, where that cannot be seen.
    """
    file, notes = Path(path), list[str]()
    if file.suffix.lower() in (".graphml", ".xml", ".gml"):
        pairs = _markup(file, bipartite, notes)
    else:
        pairs = _edge_list(file, header, notes)
    graph, repeated, loops = nx.Graph(notes=notes), 0, 0
    for pair in pairs:
        ends: list[Any] = []
        for side, name in enumerate(pair):
            if name:
                ends.append(("LR"[side], sys.intern(name)) if bipartite else sys.intern(name))
                if ends[-1] not in graph:
                    graph.add_node(ends[-1], **({"bipartite": side} if bipartite else {}))
        if len(ends) == 2 and ends[0] == ends[1]:
            loops += 1
        elif len(ends) == 2:
            repeated += graph.has_edge(*ends)
            graph.add_edge(*ends)
    if not graph:
        raise InputError(f"{file} has no vertices.")
    notes += [f"Counted {repeated:,} repeated edge(s) once."] * bool(repeated)
    notes += [f"Left out {loops:,} self-loop(s)."] * bool(loops)
    return graph


def _markup(path: Path, bipartite: bool, notes: list[str]) -> Iterator[Sequence[str]]:
    is_gml = path.suffix.lower() == ".gml"
    content: Any = read_text(path) if is_gml else io.BytesIO(read_bytes(path))
    try:
        if is_gml:  # as a multigraph, or a repeated edge would be an error
            opening = r"\bgraph\s*\[(\s*multigraph \d)?"
            content = re.sub(opening, "graph [ multigraph 1 ", content, count=1)
            graph = nx.parse_gml(content, label=None)
        else:
            graph = nx.read_graphml(content)
    except Exception as error:  # the parsers raise many kinds
        raise InputError(f"{path} is not a readable {path.suffix} file: {error}.") from None
    names = {node: str(label) for node, label in graph.nodes(data="label") if label is not None}
    if not is_gml or len(set(names.values())) < len(graph):
        names = {node: str(node) for node in graph}
    sides = dict(graph.nodes(data="bipartite"))
    on_right = {node: bipartite and str(side) in ("1", "True") for node, side in sides.items()}
    if bipartite and None in sides.values():
        raise InputError(f"{path}: give every vertex a 'bipartite' attribute, 0 for L and 1 for R.")
    notes += ["Read the directed edges as undirected."] * graph.is_directed()
    yield from (("", names[node]) if on_right[node] else (names[node],) for node in graph)
    for u, v in graph.edges():
        if bipartite and on_right[u] == on_right[v]:
            raise InputError(f"{path}: {names[u]!r} and {names[v]!r} are joined, and on one side.")
        yield (names[v], names[u]) if on_right[u] else (names[u], names[v])


def _edge_list(path: Path, header: bool | None, notes: list[str]) -> Iterator[Sequence[str]]:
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
        yield number, [cell.strip() for cell in cells]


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
