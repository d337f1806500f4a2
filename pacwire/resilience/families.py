"""The graphs that a search chooses among, as connected parts, and the best way to combine them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.pieces import connected_pieces, edges_of, left
from pacwire.resilience.polynomials import explorations

# The largest n for each degree, and for trees (None). One more takes several times as long.
LIMITS = {None: 17, 1: 100_000, 2: 11, 3: 7, 4: 6, 5: 6, 6: 6}

Shape = tuple[int, int]  # a part's vertices in L and in R. A tree's are all counted in R.
Choice = tuple[tuple[Shape, int], ...]


@dataclass(frozen=True)
class Family:
    """`edges[shape][i]` is a part, and `ways[shape][i]` its polynomial."""

    n: int
    degree: int | None
    edges: Mapping[Shape, Array]
    ways: Mapping[Shape, Array]

    def spare(self, choice: Choice) -> int:
        """The L-vertices left isolated."""
        return self.n - sum(a for (a, _), _ in choice) if self.degree else 0

    def graph(self, choice: Choice) -> Any:
        if self.degree is None:
            tree = nx.empty_graph(self.n)
            tree.add_edges_from(self.edges[choice[0][0]][choice[0][1]].tolist())
            return tree
        pairs = []
        used = np.zeros(2, int)
        for (a, b), index in choice:
            pairs += (self.edges[a, b][index] - (0, a) + used).tolist()
            used += a, b
        return half_regular(self.n, pairs)


def half_regular(n: int, pairs: Iterable[Iterable[int]]) -> Any:
    graph = nx.Graph()
    for side, letter in enumerate("LR"):
        graph.add_nodes_from((f"{letter}{i}" for i in range(n)), bipartite=side)
    graph.add_edges_from((f"L{u}", f"R{v}") for u, v in pairs)
    return graph


def check_size(n: int, degree: int | None) -> None:
    if degree is not None and not 1 <= degree <= n:
        raise InputError(f"The degree must be from 1 to n, which is {n}, and not {degree}.")
    if degree not in LIMITS:
        raise InputError(f"The search is limited to degree {max(filter(None, LIMITS))}.")
    if not 1 <= n <= LIMITS[degree]:
        among = f"at degree {degree}" if degree else "among trees"
        raise InputError(f"The search {among} is limited to n from 1 to {LIMITS[degree]:,}.")


@lru_cache(maxsize=2)
def family(n: int, degree: int | None) -> Family:
    parts = defaultdict(list)
    if degree is None:
        parts[0, n] = [list(tree.edges) for tree in nx.nonisomorphic_trees(n)] if n > 1 else [[]]
    for piece in connected_pieces(n, degree) if degree else ():
        parts[left(piece), len(piece)].append(edges_of(piece))
    edges = {shape: np.array(graphs, np.int8) for shape, graphs in sorted(parts.items())}
    return Family(n, degree, edges, {shape: explorations(parts[shape]) for shape in edges})


def knapsack(n: int, gain: Mapping[Shape, Array]) -> list[list[Shape]]:
    """At each point, the shapes with the most gain that use all of R and at most all of L."""
    shapes = list(gain)
    nothing = 0 * next(iter(gain.values()))
    most = {(a, 0): nothing for a in range(n + 1)}
    last = {}
    for a, b in ((a, b) for b in range(1, n + 1) for a in range(n + 1)):
        if fit := [i for i, (da, db) in enumerate(shapes) if (a - da, b - db) in most]:
            sums = np.array(
                [most[a - shapes[i][0], b - shapes[i][1]] + gain[shapes[i]] for i in fit]
            )
            most[a, b] = sums.max(axis=0)
            last[a, b] = np.take(fit, sums.argmax(axis=0)).tolist()

    def trace(point: int, a: int, b: int) -> list[Shape]:
        da, db = shape = shapes[last[a, b][point]]
        return [shape, *(trace(point, a - da, b - db) if b > db else ())]

    return [trace(point, n, n) for point in range(len(nothing))]


def describe(graph: Any) -> str:
    """Such as "K(2,3) + 2 × K(2,1)", with the size of L first, or "star"."""
    sides = dict(graph.nodes(data="bipartite"))
    if None in sides.values():
        degrees = sorted((d for _, d in graph.degree), reverse=True)
        if degrees[0] in (2, len(graph) - 1):
            return "path" if degrees[0] == 2 else "star"
        inner = ",".join(str(d) for d in degrees if d > 1)
        return "fork" if inner == "3,2" else f"tree with inner degrees {inner}"
    names = Counter[str]()
    for part in nx.connected_components(graph):
        b = sum(sides[v] for v in part)
        degrees = [len(graph[v]) for v in part if not sides[v]]
        if sum(degrees) == b * len(degrees):
            names[f"K({len(degrees)},{b})" if b else "isolated"] += 1
        elif all(len(graph[v]) == 2 for v in part):
            names[f"{len(part)}-cycle"] += 1
        else:
            names[f"L-degrees {','.join(map(str, sorted(degrees, reverse=True)))}"] += 1
    ordered = sorted(names.items(), key=lambda each: each[0] == "isolated")
    return " + ".join(_counted(name, count) for name, count in ordered)


def _counted(name: str, count: int) -> str:
    if name == "isolated":
        return f"{count} isolated"
    return f"{count} × {name}" if count > 1 else name
