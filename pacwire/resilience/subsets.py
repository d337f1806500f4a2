"""The exact healthy count of a small graph, over all vertex subsets, in O(3^N)."""

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.trees import WeightedGraph

MAX_VERTICES = 19


def work(n: int) -> float:
    """The method's work on n vertices, in units of about a nanosecond."""
    return 3.0**n if n <= MAX_VERTICES else np.inf


def healthy_count(graph: WeightedGraph, p: float) -> complex:
    """The expected number of healthy vertices: a sum over the sets that can be a cluster."""
    return _healthy(*graph, (1 - p) ** np.arange(len(graph.ends) + 1.0))


@kernel
def _healthy(ends: Array, safe: Array, size: Array, all_closed: Array) -> complex:
    everything = (1 << len(safe)) - 1
    inside = np.zeros(everything + 1, np.int16)
    for s in range(everything + 1):
        for edge in range(len(ends)):
            inside[s] += s >> ends[edge, 0] & s >> ends[edge, 1] & 1

    connected = np.ones(everything + 1)
    total = 0j
    for s in range(1, everything + 1):
        # S is connected unless its smallest vertex's cluster leaves some `rest` out.
        rest = others = s & (s - 1)
        split = 0.0
        while rest:
            split += connected[s ^ rest] * all_closed[inside[s] - inside[rest] - inside[s ^ rest]]
            rest = (rest - 1) & others
        connected[s] = 1 - split

        chance = connected[s] + 0j
        count = 0j
        for v in range(len(safe)):
            if s >> v & 1:
                chance = chance * safe[v]
                count = count + size[v]
        total += chance * count * all_closed[len(ends) - inside[s] - inside[everything ^ s]]
    return total
