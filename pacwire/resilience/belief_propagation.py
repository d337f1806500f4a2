"""An unbiased estimate of the healthy count: belief propagation plus a sampled loop correction.

Belief propagation gives, for each directed edge, the probability that no infection comes back
along it. This is exact on a tree, but not on a graph with loops.

To correct it, explore the cluster of a random vertex edge by edge, and keep the product of those
probabilities over the edges not yet tried. The product starts at belief propagation's answer, and
ends at the true probability that the cluster is healthy. Its expectation changes only when an edge
leads back into the cluster, or when a message had not converged. The sum of those changes is the
correction. It is unbiased on any graph, and has little variance if short loops are few.
"""

from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.inputs import adjacency
from pacwire.resilience.trees import WeightedGraph

MAX_SWEEPS = 60
CONVERGENCE_TOLERANCE = 1e-5
ALMOST_ZERO = 1e-300  # stands for 0 under a logarithm
MAX_PRECISION = 1e-3
MAX_SKIP = 1e15  # keeps a geometric draw within an integer's range
# A cluster is abandoned when it cannot be healthier than `precision` to this power.
ABANDON_POWER = 1.5
# Russian roulette: each time a cluster of low health doubles in size, it is followed further with
# probability ½ and at twice the weight. Any of its vertices can be the start, so clusters of all
# sizes are followed to their ends about equally often.
FIRST_ROULETTE_SIZE = 32
LOW_HEALTH = 0.01
# If this share of its edges leads back into it, a cluster may soon end, healthy. It is then exempt.
BACK_EDGE_SHARE = 1 / 16


# What is known about a directed edge is kept in one record, because memory access dominates.
# `log_factor` is the log of the probability that no infection arrives along it. `log_beyond` is the
# log of the product past its far end once it is open, and `residual` is that product minus the
# message, which is 0 at convergence.
EDGE = np.dtype(
    [("to", "i4"), ("back", "i4"), ("log_factor", "f8"), ("log_beyond", "f8"), ("residual", "f8")]
)


class Propagation(NamedTuple):
    """Vertex v has `edges[first[v] : first[v + 1]]`. `safe` and `healthy` are logarithms."""

    first: Array
    edges: Array
    safe: Array
    healthy: Array


class LoopCorrection:
    """Samples corrected estimates for one graph.

    A cluster is abandoned once its probability of being healthy is far below `precision`.
    """

    def __init__(self, graph: WeightedGraph, p: float, precision: float) -> None:
        self._log_precision = np.log(min(precision, MAX_PRECISION))
        self._propagation = _propagate(graph, p)
        self._mean_skip = -1 / np.log1p(-p)
        self._cumulative_sizes = graph.size.cumsum()
        self._uncorrected = graph.size @ np.exp(self._propagation.healthy)

    def batch(self, count: int, rng: np.random.Generator) -> Array:
        """Return a column of `count` independent estimates of the healthy count."""
        corrections, _ = self._explore(count, rng)
        return np.column_stack([self._uncorrected + self._cumulative_sizes[-1] * corrections])

    def steps(self, count: int, rng: np.random.Generator) -> int:
        """The edges that one exploration tries, on average."""
        return 1 + self._explore(count, rng)[1] // count

    def _explore(self, count: int, rng: np.random.Generator) -> tuple[Array, int]:
        starts = self._cumulative_sizes.searchsorted(rng.random(count) * self._cumulative_sizes[-1])
        return _corrections(*self._propagation, starts, self._mean_skip, self._log_precision, rng)


def _propagate(graph: WeightedGraph, p: float) -> Propagation:
    links = adjacency(len(graph.safe), graph.ends)
    links.data = np.arange(links.nnz, dtype=np.int32)
    first = links.indptr
    back = links.T.tocsr().data
    messages = _messages(first, back, graph.safe, p)
    log_factor = np.log1p(-p * (1 - messages))
    safe = np.log(np.maximum(graph.safe, ALMOST_ZERO))
    healthy = safe + np.add.reduceat(log_factor, first[:-1])  # a core has no isolated vertex
    log_beyond = healthy[links.indices] - log_factor[back]
    residual = np.exp(log_beyond) - messages
    edges = np.rec.fromarrays([links.indices, back, log_factor, log_beyond, residual], EDGE)
    return Propagation(first, edges, safe, healthy)


@kernel
def _messages(first: Array, back: Array, safe: Array, p: float) -> Array:
    """For each edge, the probability that its far end stays healthy if the edge is removed."""
    messages = np.zeros(len(back))
    for _ in range(MAX_SWEEPS):
        moved = 0.0
        for v in range(len(safe)):
            healthy = safe[v]
            for edge in range(first[v], first[v + 1]):
                healthy *= 1 - p + p * messages[edge]
            for edge in range(first[v], first[v + 1]):
                message = healthy / (1 - p + p * messages[edge])
                moved += abs(message - messages[back[edge]])
                messages[back[edge]] = message
        if moved < CONVERGENCE_TOLERANCE * len(back):
            break
    return messages


@kernel
def _corrections(
    first: Array,
    edges: Array,
    safe: Array,
    healthy: Array,
    starts: Array,
    mean_skip: float,
    log_precision: float,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    """Return the correction from each start vertex, and the total number of edges tried."""
    corrections = np.zeros(len(starts))
    reached_in = np.full(len(safe), -1, np.int32)
    cluster = np.empty(len(safe), np.int64)
    parent_edge = np.empty(len(safe), np.int64)
    closed_ahead = int(min(rng.standard_exponential() * mean_skip, MAX_SKIP))
    tried = 0
    for sample, start in enumerate(starts):
        reached_in[start] = sample
        cluster[0] = start
        parent_edge[0] = -1
        size = 1
        log_health = healthy[start]
        log_ceiling = safe[start]
        weight = 1.0
        roulette_size = FIRST_ROULETTE_SIZE
        place = 0
        tried_before = tried
        back_edges = 0
        while place < size and weight and log_ceiling > ABANDON_POWER * log_precision:
            v = cluster[place]
            tried += first[v + 1] - first[v]
            for index in range(first[v], first[v + 1]):
                if index == parent_edge[place]:
                    continue
                edge = edges[index]
                log_health -= edge.log_factor
                if reached_in[edge.to] == sample:
                    back_edges += 1
                    corrections[sample] -= weight * np.exp(log_health) * np.expm1(edge.log_factor)
                elif closed_ahead:
                    closed_ahead -= 1
                else:
                    closed_ahead = int(min(rng.standard_exponential() * mean_skip, MAX_SKIP))
                    corrections[sample] += weight * np.exp(log_health) * edge.residual
                    log_health += edge.log_beyond
                    log_ceiling += safe[edge.to]
                    reached_in[edge.to] = sample
                    cluster[size] = edge.to
                    parent_edge[size] = edge.back
                    size += 1
            place += 1
            if size >= roulette_size and log_health < np.log(LOW_HEALTH):
                roulette_size *= 2
                may_end_soon = back_edges > BACK_EDGE_SHARE * (tried - tried_before)
                if not (may_end_soon and log_ceiling > log_precision / 2):
                    weight *= 2 * (rng.random() < 0.5)
    return corrections, tried
