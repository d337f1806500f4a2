"""Folding every hanging tree into the vertex from which it hangs, exactly and in linear time.

What remains of a component is its core (its 2-core), and what remains of a tree is one vertex.
Each remaining vertex has two weights:

- `safe`, the probability that neither it nor its hanging tree infects it;
- `size`, the expected number of that tree's vertices in its cluster, given that it is safe.

A cluster is a set of vertices joined by open edges. Its expected number of healthy vertices, or
healthy count, is (Π safe)(Σ size). So all other methods need to look only at the core.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.inputs import adjacency


class WeightedGraph(NamedTuple):
    """A graph as an (m, 2) array of the edges' `ends`, with two weights for each vertex."""

    ends: Array
    safe: Array
    size: Array

    def subgraph(self, kept: Array) -> "WeightedGraph":
        """The subgraph on the vertices where `kept` is true, renumbered from 0."""
        place = (np.cumsum(kept) - 1).astype(np.int32)
        inside = kept[self.ends].all(axis=1)
        return WeightedGraph(place[self.ends[inside]], self.safe[kept], self.size[kept])


@dataclass(frozen=True)
class FoldedGraph:
    graph: WeightedGraph
    parent: Array  # -1 in the core
    leaves_first: Array
    p: float

    def healthy_when_cut_off(self) -> complex:
        """The expected healthy count of the clusters that hold no vertex of a core."""
        return complex((1 - self.p) * (self.graph.safe * self.graph.size)[self.parent >= 0].sum())

    def unfold(self, health: Array, error: Array) -> None:
        """Fill in each folded vertex's chance of staying healthy, from its core's."""
        _unfold(self.leaves_first, self.parent, self.graph.safe, self.p, health, error)


def fold_trees(n: int, ends: Array, x: complex, p: float) -> FoldedGraph:
    """Fold the hanging trees of a graph in which each vertex starts healthy with probability x."""
    safe = np.full(n, x)
    size = np.ones(n, type(x))
    neighbours = adjacency(n, ends)
    parent, leaves_first = _peel(neighbours.indptr, neighbours.indices)
    _fold(leaves_first, parent, p, safe, size)
    return FoldedGraph(WeightedGraph(ends, safe, size), parent, leaves_first, p)


@kernel
def _peel(starts: Array, neighbours: Array) -> tuple[Array, Array]:
    """Remove leaves until none is left. Return each vertex's parent, and the order of removal."""
    n = len(starts) - 1
    degree = starts[1:] - starts[:-1]
    parent = np.full(n, -1)
    peeled = np.full(n, -1)
    count = 0
    for first in range(n):
        v = first
        while degree[v] == 1:
            for u in neighbours[starts[v] : starts[v + 1]]:
                if parent[u] < 0:
                    parent[v] = u
            peeled[count] = v
            degree[v] = 0
            count = count + 1
            v = parent[v]
            degree[v] -= 1
    return parent, peeled[:count]


@kernel
def _fold(leaves_first: Array, parent: Array, p: float, safe: Array, size: Array) -> None:
    for v in leaves_first:
        not_infected_by = 1 - p + p * safe[v]
        safe[parent[v]] *= not_infected_by
        if not_infected_by != 0:
            size[parent[v]] += p * safe[v] * size[v] / not_infected_by


@kernel
def _unfold(
    leaves_first: Array, parent: Array, safe: Array, p: float, health: Array, error: Array
) -> None:
    for v in leaves_first[::-1]:
        not_infected_by = 1 - p + p * safe[v]
        shared = p * safe[v] / not_infected_by if not_infected_by else 0.0
        health[v] = (1 - p) * safe[v] + shared * health[parent[v]]
        error[v] = shared * error[parent[v]]
