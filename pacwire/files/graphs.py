"""Edge lists, GraphML and GML as simple undirected networkx graphs."""

import io
import os
import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.files.edge_list import read_pairs
from pacwire.files.text import read_bytes, read_text


@dataclass(frozen=True)
class Edges:
    """A simple graph without networkx's dictionaries: `ends` holds places in `vertices`."""

    vertices: list[Any]
    ends: NDArray[np.int32]
    notes: list[str]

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
    path: str | os.PathLike[str], *, bipartite: bool = False, header: bool | None = None
) -> Any:
    """Read an edge list, GraphML or GML. `graph.graph["notes"]` says what was left out.

    With `bipartite`, an edge list's columns are separate sets: vertices are ("L", name) and
    ("R", name), with a `bipartite` attribute of 0 or 1. `header` says whether the first row names
    the columns, where that cannot be seen.
    """
    import networkx as nx

    edges = read_edges(path, bipartite=bipartite, header=header)
    graph = nx.Graph(notes=edges.notes)
    names = edges.vertices
    graph.add_nodes_from((v, {"bipartite": "LR".index(v[0])} if bipartite else {}) for v in names)
    graph.add_edges_from((names[u], names[v]) for u, v in edges.ends)
    return graph


def read_edges(
    path: str | os.PathLike[str], *, bipartite: bool = False, header: bool | None = None
) -> Edges:
    file = Path(path)
    notes = list[str]()
    if file.suffix.lower() in (".graphml", ".xml", ".gml"):
        pairs = _markup(file, bipartite, notes)
    else:
        pairs = read_pairs(file, header, notes)
    places = dict[Any, int]()
    flat_ends = array("i")
    for pair in pairs:
        ends = [
            places.setdefault((side, name) if bipartite else name, len(places))
            for side, name in zip("LR", pair, strict=False)
            if name
        ]
        if len(ends) == 2:
            flat_ends.extend(ends)
    if not places:
        raise InputError(f"{file} has no vertices.")
    if not flat_ends:
        notes.append("Found no edges: a line needs two names, separated by a space, tab or comma.")
    if bipartite and (both := sum(("R", v[1]) in places for v in places if v[0] == "L")):
        notes.append(
            f"{both:,} name(s) are in both columns, and each is read as two vertices, as with "
            "--bipartite. If they are one, this is not a two-sided network."
        )
    return Edges.simple(list(places), flat_ends, notes)


def _markup(path: Path, bipartite: bool, notes: list[str]) -> Iterator[Sequence[str]]:
    import networkx as nx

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
    if graph.is_directed():
        notes.append("Read the directed edges as undirected.")
    yield from (("", names[node]) if on_right[node] else (names[node],) for node in graph)
    for u, v in graph.edges():
        if bipartite and on_right[u] == on_right[v]:
            raise InputError(f"{path}: {names[u]!r} and {names[v]!r} are joined, and on one side.")
        yield (names[v], names[u]) if on_right[u] else (names[u], names[v])
