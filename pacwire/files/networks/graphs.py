"""Reads a network's file as a simple undirected graph."""

import os
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError, count_of
from pacwire.files.networks.formats import read_named_edges
from pacwire.files.networks.options import NetworkOptions
from pacwire.files.text import is_total


@dataclass(frozen=True)
class Edges:
    """A simple graph as arrays, which take far less memory than networkx's dictionaries.

    Attributes:
        vertices: The vertices' names.
        ends: A row for each edge, with the positions of its two ends in `vertices`.
        notes: What the user should know about this reading.
        read: One line that gives the format and the counts.
        two_sided: Whether the vertices are ("L", name) and ("R", name).
    """

    vertices: list[Any]
    ends: NDArray[np.int32]
    notes: list[str]
    read: str = ""
    two_sided: bool = False

    @classmethod
    def simple(cls, vertices: list[Any], flat_ends: Iterable[int], notes: list[str]) -> "Edges":
        """Drop self-loops and repeated edges. `flat_ends` lists both ends of each edge in turn."""
        given = np.sort(np.fromiter(flat_ends, np.int64).reshape(-1, 2), axis=1)
        proper = given[given[:, 0] != given[:, 1]]
        distinct = np.unique(proper[:, 0] << 32 | proper[:, 1])
        if repeated := len(proper) - len(distinct):
            notes = [*notes, f"Counted {count_of(repeated, 'repeated edge')} once."]
        if loops := len(given) - len(proper):
            notes = [*notes, f"Left out {count_of(loops, 'self-loop')}."]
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
    """Read a network's file as an undirected networkx graph, without weights or self-loops.

    Args:
        path: An edge list, an adjacency matrix or list, or another format in the manual's page
            on files. It may be compressed.
        bipartite: Treat an edge's two ends as members of separate sets. Vertices are then
            `("L", name)` and `("R", name)`, with a `bipartite` attribute of 0 or 1. Some formats
            say this themselves.
        header: Whether an edge list's first row names the columns. By default it is detected.
        source: The name of the column of first ends, or its number, counted from 1.
        target: The same for second ends. Give both or neither.
        format: The file's format, such as "adjacency-list". By default it is detected.
        encoding: The text's encoding, if it is not UTF-8, UTF-16 or Windows-1252.
        separator: The character between cells. By default it is detected.

    Returns:
        A `networkx.Graph`. `graph.graph["read"]` says how the file was read, and
        `graph.graph["notes"]` lists what was left out.

    Example:
        >>> import pathlib, tempfile
        >>> from pacwire.resilience import read_graph
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     path = pathlib.Path(folder, "friends.csv")
        ...     _ = path.write_text("source,target\\nann,bo\\nbo,cy\\n")
        ...     graph = read_graph(path)
        >>> list(graph.edges)
        [('ann', 'bo'), ('bo', 'cy')]
    """
    import networkx as nx

    options = NetworkOptions(bipartite, header, source, target, format, encoding, separator)
    edges = read_edges(path, options)
    graph = nx.Graph(notes=edges.notes, read=edges.read)
    names = edges.vertices
    graph.add_nodes_from(
        (v, {"bipartite": "LR".index(v[0])} if edges.two_sided else {}) for v in names
    )
    graph.add_edges_from((names[u], names[v]) for u, v in edges.ends)
    return graph


def read_edges(path: str | os.PathLike[str], options: NetworkOptions) -> Edges:
    """As `read_graph`, but as arrays."""
    named = read_named_edges(Path(path), options)
    two_sided = options.bipartite or named.two_sided
    places = dict[Any, int]()
    flat_ends = array("i")
    for pair in named.ends:
        ends = [
            places.setdefault((side, name) if two_sided else name, len(places))
            for side, name in zip("LR", pair, strict=False)
            if name
        ]
        if len(ends) == 2:
            flat_ends.extend(ends)
    if not places:
        raise InputError(f"{path} has no vertices.")
    notes = named.notes
    if not flat_ends:
        notes.append("Found no edges: a line needs two names, separated by a space, tab or comma.")
    sides_are_assumed = options.bipartite and not named.two_sided
    if sides_are_assumed and (both := sum(("R", v[1]) in places for v in places if v[0] == "L")):
        notes.append(
            f"Found {count_of(both, 'name')} in both columns. Each is read as two vertices, as "
            "with --bipartite. If they are one, this is not a two-sided network."
        )
    last = next(reversed(places))
    if is_total(name := last[1] if two_sided else last):
        notes.append(f"Read {name!r} as a vertex. If it is a row of totals, delete that row.")
    notes += _check_case(list(places), two_sided)
    edges = Edges.simple(list(places), flat_ends, notes)
    read = (
        f"Read {path} as {named.kind}{', with two sides' if two_sided else ''}: "
        f"{count_of(len(places), 'vertex', 'vertices')}, {count_of(len(edges.ends), 'edge')}."
    )
    return replace(edges, read=read, two_sided=two_sided)


def _check_case(vertices: list[Any], two_sided: bool) -> list[str]:
    """A note on the first two names that differ only in letter case, if there are any."""
    first_spelling: dict[Any, str] = {}
    for side, name in vertices if two_sided else (("", vertex) for vertex in vertices):
        if name.isdecimal():
            continue
        first = first_spelling.setdefault((side, name.casefold()), name)
        if first != name:
            return [f"{first!r} and {name!r} differ only in letter case, and are two vertices."]
    return []
