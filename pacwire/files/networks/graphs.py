"""A network's file as a simple undirected graph."""

import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.files.networks.formats import read_pairs
from pacwire.files.networks.request import Request


@dataclass(frozen=True)
class Edges:
    """A simple graph without networkx's dictionaries: `ends` holds places in `vertices`."""

    vertices: list[Any]
    ends: NDArray[np.int32]
    notes: list[str]
    read: str = ""
    two_sided: bool = False

    @classmethod
    def simple(cls, vertices: list[Any], flat_ends: Iterable[int], notes: list[str]) -> "Edges":
        given = np.sort(np.fromiter(flat_ends, np.int64).reshape(-1, 2), axis=1)
        proper = given[given[:, 0] != given[:, 1]]
        distinct = np.unique(proper[:, 0] << 32 | proper[:, 1])
        if repeated := len(proper) - len(distinct):
            notes = [*notes, f"Counted {repeated:,} repeated edge(s) once."]
        if loops := len(given) - len(proper):
            notes = [*notes, f"Left out {loops:,} self-loop(s)."]
        return cls(vertices, np.column_stack(np.divmod(distinct, 2**32)).astype(np.int32), notes)


def read_graph(
    path: str | os.PathLike[str],
    *,
    bipartite: bool = False,
    header: bool | None = None,
    source: str | None = None,
    target: str | None = None,
    format: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Any:
    """Read a network. `graph.graph["read"]` says how, and `graph.graph["notes"]` what was left out.

    With `bipartite`, or where the file says so, an edge's ends are of separate sets: vertices are
    ("L", name) and ("R", name), with a `bipartite` attribute of 0 or 1. `header` says whether the
    first row names the columns, where that cannot be seen. `source` and `target` are the names or
    numbers of the ends' columns. docs/files.md lists the formats.
    """
    import networkx as nx

    request = Request(bipartite, header, source, target, format, encoding, separator)
    edges = read_edges(path, request)
    graph = nx.Graph(notes=edges.notes, read=edges.read)
    names = edges.vertices
    graph.add_nodes_from(
        (v, {"bipartite": "LR".index(v[0])} if edges.two_sided else {}) for v in names
    )
    graph.add_edges_from((names[u], names[v]) for u, v in edges.ends)
    return graph


def read_edges(path: str | os.PathLike[str], request: Request) -> Edges:
    pairs = read_pairs(Path(path), request)
    two_sided = request.bipartite or pairs.two_sided
    places = dict[Any, int]()
    flat_ends = array("i")
    for pair in pairs.ends:
        ends = [
            places.setdefault((side, name) if two_sided else name, len(places))
            for side, name in zip("LR", pair, strict=False)
            if name
        ]
        if len(ends) == 2:
            flat_ends.extend(ends)
    if not places:
        raise InputError(f"{path} has no vertices.")
    notes = pairs.notes
    if not flat_ends:
        notes.append("Found no edges: a line needs two names, separated by a space, tab or comma.")
    is_assumed = request.bipartite and not pairs.two_sided
    if is_assumed and (both := sum(("R", v[1]) in places for v in places if v[0] == "L")):
        notes.append(
            f"{both:,} name(s) are in both columns, and each is read as two vertices, as with "
            "--bipartite. If they are one, this is not a two-sided network."
        )
    notes += _look_alikes(list(places), two_sided)
    edges = Edges.simple(list(places), flat_ends, notes)
    read = (
        f"Read {path} as {pairs.kind}{', with two sides' if two_sided else ''}: "
        f"{len(places):,} vertices, {len(edges.ends):,} edges."
    )
    return replace(edges, read=read, two_sided=two_sided)


def _look_alikes(vertices: list[Any], two_sided: bool) -> list[str]:
    first_spelling: dict[Any, str] = {}
    for side, name in vertices if two_sided else (("", vertex) for vertex in vertices):
        if (
            not name.isdecimal()
            and (first := first_spelling.setdefault((side, name.casefold()), name)) != name
        ):
            return [f"{first!r} and {name!r} differ only in letter case, and are two vertices."]
    return []
