"""Folding every hanging tree into the vertex it hangs from, exactly and in linear time.

What remains of a component is its core, and of a tree, one vertex. Each vertex then has a weight:
`safe`, the chance that nothing in its hanging tree infects it, and `size`, the expected number of
that tree's vertices in its cluster when so. A cluster's expected healthy count is
(Π safe)(Σ size), so every other method works on the core alone.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.inputs import adjacency


class Weighted(NamedTuple):
    ends: Array
    safe: Array
    size: Array

    def restricted(self, kept: Array) -> "Weighted":
        """To the vertices where `kept` is true."""
        place = (np.cumsum(kept) - 1).astype(np.int32)
        inside = kept[self.ends].all(axis=1)
        return Weighted(place[self.ends[inside]], self.safe[kept], self.size[kept])


@dataclass(frozen=True)
class Folded:
    graph: Weighted
    parent: Array  # -1 in the core
    leaves_first: Array
    p: float

    def healthy_when_cut_off(self) -> complex:
        """The expected healthy count of the clusters that hold no vertex of a core."""
        return complex((1 - self.p) * (self.graph.safe * self.graph.size)[self.parent >= 0].sum())

    def unfold(self, health: Array, error: Array) -> None:
        """Fill in each folded vertex's chance of staying healthy, from its core's."""
        _unfold(self.leaves_first, self.parent, self.graph.safe, self.p, health, error)


def fold(n: int, ends: Array, x: complex, p: float) -> Folded:
    safe = np.full(n, x)
    size = np.ones(n, type(x))
    neighbours = adjacency(n, ends)
    parent, leaves_first = _peel(neighbours.indptr, neighbours.indices)
    _fold(leaves_first, parent, p, safe, size)
    return Folded(Weighted(ends, safe, size), parent, leaves_first, p)


@kernel
def _peel(starts: Array, neighbours: Array) -> tuple[Array, Array]:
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
        spared = 1 - p + p * safe[v]
        safe[parent[v]] *= spared
        if spared != 0:
            size[parent[v]] += p * safe[v] * size[v] / spared


@kernel
def _unfold(
    leaves_first: Array, parent: Array, safe: Array, p: float, health: Array, error: Array
) -> None:
    for v in leaves_first[::-1]:
        spared = 1 - p + p * safe[v]
        shared = p * safe[v] / spared if spared else 0.0
        health[v] = (1 - p) * safe[v] + shared * health[parent[v]]
        error[v] = shared * error[parent[v]]
