"""The graphs among which a search chooses.

Infections add up over components. So a search lists only the connected graphs, grouped by shape,
and then combines them by solving a knapsack problem.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import networkx as nx
import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.enumeration import connected_graphs, edges_of, left_size
from pacwire.resilience.polynomials import polynomial_coefficients

# The largest n for each degree, and for trees (None). One more takes several times as long.
MAX_N = {None: 17, 1: 100_000, 2: 11, 3: 7, 4: 6, 5: 6, 6: 6}

Shape = tuple[int, int]  # a part's vertices in L and in R. A tree's are all counted in R.
Selection = tuple[tuple[Shape, int], ...]  # components, each as its shape and its index there


@dataclass(frozen=True)
class Candidates:
    """All the connected graphs that can be components of the answer.

    `edges[shape][i]` is one graph, and `coefficients[shape][i]` its polynomial.
    A `degree` of None stands for trees.
    """

    n: int
    degree: int | None
    edges: Mapping[Shape, Array]
    coefficients: Mapping[Shape, Array]

    def isolated_count(self, choice: Selection) -> int:
        """The number of L-vertices that the selected components leave isolated."""
        return self.n - sum(a for (a, _), _ in choice) if self.degree else 0

    def graph(self, choice: Selection) -> Any:
        """The networkx graph made of the selected components."""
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
    """The bipartite graph on n + n vertices that has these (L index, R index) edges."""
    graph = nx.Graph()
    for side, letter in enumerate("LR"):
        graph.add_nodes_from((f"{letter}{i}" for i in range(n)), bipartite=side)
    graph.add_edges_from((f"L{u}", f"R{v}") for u, v in pairs)
    return graph


def check_size(n: int, degree: int | None) -> None:
    if degree is not None and not 1 <= degree <= n:
        raise InputError(f"The degree must be from 1 to n, which is {n}, and not {degree}.")
    if degree not in MAX_N:
        raise InputError(f"The search is limited to degree {max(filter(None, MAX_N))}.")
    if not 1 <= n <= MAX_N[degree]:
        where = f"at degree {degree}" if degree else "among trees"
        raise InputError(f"The search {where} is limited to n from 1 to {MAX_N[degree]:,}.")


@lru_cache(maxsize=2)
def build_candidates(n: int, degree: int | None) -> Candidates:
    parts = defaultdict(list)
    if degree is None:
        parts[0, n] = [list(tree.edges) for tree in nx.nonisomorphic_trees(n)] if n > 1 else [[]]
    for connected in connected_graphs(n, degree) if degree else ():
        parts[left_size(connected), len(connected)].append(edges_of(connected))
    edges = {shape: np.array(graphs, np.int8) for shape, graphs in sorted(parts.items())}
    return Candidates(
        n, degree, edges, {shape: polynomial_coefficients(parts[shape]) for shape in edges}
    )


def solve_knapsack(n: int, gain: Mapping[Shape, Array]) -> list[list[Shape]]:
    """Find the shapes with the most total gain that use all n of R and at most n of L.

    Each gain is an array over points (μ, p), and the result has a list of shapes for each point.
    """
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
    """Name a graph's shape, as in "star" or "K(2,3) + 2 × K(2,1)". The size of L comes first."""
    sides = dict(graph.nodes(data="bipartite"))
    if None in sides.values():
        return _describe_tree(graph)
    names = Counter[str]()
    for part in nx.connected_components(graph):
        b = sum(sides[v] for v in part)
        degrees = [len(graph[v]) for v in part if not sides[v]]
        is_complete = sum(degrees) == b * len(degrees)
        if is_complete:
            names[f"K({len(degrees)},{b})" if b else "isolated"] += 1
        elif all(len(graph[v]) == 2 for v in part):
            names[f"{len(part)}-cycle"] += 1
        else:
            names[f"L-degrees {','.join(map(str, sorted(degrees, reverse=True)))}"] += 1
    ordered = sorted(names.items(), key=lambda each: each[0] == "isolated")
    return " + ".join(_with_count(name, count) for name, count in ordered)


def _describe_tree(tree: Any) -> str:
    degrees = sorted((d for _, d in tree.degree), reverse=True)
    if degrees[0] == 2:
        return "path"
    if degrees[0] == len(tree) - 1:
        return "star"
    inner = ",".join(str(d) for d in degrees if d > 1)
    return "fork" if inner == "3,2" else f"tree with inner degrees {inner}"


def _with_count(name: str, count: int) -> str:
    if name == "isolated":
        return f"{count} isolated"
    return f"{count} × {name}" if count > 1 else name
