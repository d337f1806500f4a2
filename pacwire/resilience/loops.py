"""The healthy count as a tree would give it, plus a sampled correction for the graph's loops.

Belief propagation gives each directed edge the chance that no infection comes back along it.
Explore one vertex's cluster edge by edge, and keep the product of those chances over the edges not
yet tried. It starts at belief propagation's answer and ends at the cluster's true chance of health.
Its mean moves only where an edge leads back into the cluster, or a message had not converged. Those
moves are summed: the estimate is unbiased on any graph, and varies little if short loops are few.
"""

from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.inputs import adjacency
from pacwire.resilience.trees import Weighted

MOST_SWEEPS = 60
SETTLED = 1e-5
NEVER = 1e-300  # stands for 0 under a logarithm
# Each time a doomed cluster doubles, it is followed with chance ½ and twice the weight. Any of its
# vertices may start it, so all clusters are followed to their ends about equally often.
FIRST_CULL = 32
DOOMED = 0.01
# Where this share of edges leads back, a cluster may soon end, healthy. So it is spared the cull.
CLOSING_IN = 1 / 16


# One record for each directed edge, since the time goes on fetching them. `harmless` is the log of
# its message's factor, `beyond` the log of the product past it once it is open, and `residual` how
# far that product is from the message.
EDGE = np.dtype(
    [("to", "i4"), ("back", "i4"), ("harmless", "f8"), ("beyond", "f8"), ("residual", "f8")]
)


class Beliefs(NamedTuple):
    """Vertex v has `edges[first[v] : first[v + 1]]`. `safe` and `healthy` are logarithms."""

    first: Array
    edges: Array
    safe: Array
    healthy: Array


class Explorer:
    """A cluster whose chance of health is far below `precision` is not worth following."""

    def __init__(self, graph: Weighted, p: float, precision: float) -> None:
        self._log_precision = np.log(min(precision, 1e-3))
        self._beliefs = _propagate(graph, p)
        self._gap = -1 / np.log1p(-p)
        self._shares = graph.size.cumsum()
        self._as_a_tree = graph.size @ np.exp(self._beliefs.healthy)

    def batch(self, count: int, rng: np.random.Generator) -> Array:
        """Each row is an unbiased estimate of the healthy count."""
        corrections, _ = self._explore(count, rng)
        return np.column_stack([self._as_a_tree + self._shares[-1] * corrections])

    def steps(self, count: int, rng: np.random.Generator) -> int:
        """The edges that one exploration tries, on average."""
        return 1 + self._explore(count, rng)[1] // count

    def _explore(self, count: int, rng: np.random.Generator) -> tuple[Array, int]:
        starts = self._shares.searchsorted(rng.random(count) * self._shares[-1])
        return _corrections(*self._beliefs, starts, self._gap, self._log_precision, rng)


def _propagate(graph: Weighted, p: float) -> Beliefs:
    links = adjacency(len(graph.safe), graph.ends)
    links.data = np.arange(links.nnz, dtype=np.int32)
    first = links.indptr
    back = links.T.tocsr().data
    messages = _messages(first, back, graph.safe, p)
    harmless = np.log1p(-p * (1 - messages))
    safe = np.log(np.maximum(graph.safe, NEVER))
    healthy = safe + np.add.reduceat(harmless, first[:-1])  # a core has no isolated vertex
    beyond = healthy[links.indices] - harmless[back]
    residual = np.exp(beyond) - messages
    edges = np.rec.fromarrays([links.indices, back, harmless, beyond, residual], EDGE)
    return Beliefs(first, edges, safe, healthy)


@kernel
def _messages(first: Array, back: Array, safe: Array, p: float) -> Array:
    """For each edge, the chance that its far end stays healthy without it, were there no loops."""
    messages = np.zeros(len(back))
    for _ in range(MOST_SWEEPS):
        moved = 0.0
        for v in range(len(safe)):
            healthy = safe[v]
            for edge in range(first[v], first[v + 1]):
                healthy *= 1 - p + p * messages[edge]
            for edge in range(first[v], first[v + 1]):
                message = healthy / (1 - p + p * messages[edge])
                moved += abs(message - messages[back[edge]])
                messages[back[edge]] = message
        if moved < SETTLED * len(back):
            break
    return messages


@kernel
def _corrections(
    first: Array,
    edges: Array,
    safe: Array,
    healthy: Array,
    starts: Array,
    gap: float,
    log_precision: float,
    rng: np.random.Generator,
) -> tuple[Array, int]:
    """The sum of the moves from each start, and the edges tried in all."""
    corrections = np.zeros(len(starts))
    reached_in = np.full(len(safe), -1, np.int32)
    cluster = np.empty(len(safe), np.int64)
    way_back = np.empty(len(safe), np.int64)
    closed_ahead = int(min(rng.standard_exponential() * gap, 1e15))
    tried = 0
    for sample, start in enumerate(starts):
        reached_in[start] = sample
        cluster[0] = start
        way_back[0] = -1
        size = 1
        chance = healthy[start]
        ceiling = safe[start]
        weight = 1.0
        cull = FIRST_CULL
        place = 0
        tried_before = tried
        led_back = 0
        while place < size and weight and ceiling > 1.5 * log_precision:
            v = cluster[place]
            tried += first[v + 1] - first[v]
            for index in range(first[v], first[v + 1]):
                if index == way_back[place]:
                    continue
                edge = edges[index]
                chance -= edge.harmless
                if reached_in[edge.to] == sample:
                    led_back += 1
                    corrections[sample] -= weight * np.exp(chance) * np.expm1(edge.harmless)
                elif closed_ahead:
                    closed_ahead -= 1
                else:
                    closed_ahead = int(min(rng.standard_exponential() * gap, 1e15))
                    corrections[sample] += weight * np.exp(chance) * edge.residual
                    chance += edge.beyond
                    ceiling += safe[edge.to]
                    reached_in[edge.to] = sample
                    cluster[size] = edge.to
                    way_back[size] = edge.back
                    size += 1
            place += 1
            if size >= cull and chance < np.log(DOOMED):
                cull *= 2
                closing_in = led_back > CLOSING_IN * (tried - tried_before)
                if not (closing_in and ceiling > log_precision / 2):
                    weight *= 2 * (rng.random() < 0.5)
    return corrections, tried
