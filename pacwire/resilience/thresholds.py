"""The general threshold model of Blume, Easley, Kleinberg, Kleinberg and Tardos (2011).

Each vertex draws threshold i with probability `thresholds[i]`, and "falls", or is infected, once i
of its neighbours have. With the probability that is left over it never falls.
"""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from pacwire.errors import InputError
from pacwire.kernels import Array, kernel
from pacwire.resilience.closed_forms import threshold_star
from pacwire.resilience.inputs import adjacency, as_edges, check_positive, check_probabilities
from pacwire.resilience.methods import (
    SAMPLED,
    WORK_BUDGET,
    WORK_PER_VERTEX,
    Method,
    split_components,
)
from pacwire.resilience.sampling import sample_until_precise
from pacwire.resilience.scoring import STANDARD_ERROR, Score
from pacwire.resilience.subsets import work
from pacwire.resilience.trees import WeightedGraph

WORK_FACTOR = 3  # the exact method takes this many times as long as that of subsets.py


def score_thresholds(
    graph: Any,
    thresholds: Sequence[float],
    *,
    standard_error: float = STANDARD_ERROR,
    seed: int = 0,
) -> Score:
    """Compute the expected infected fraction in the general threshold model.

    Each vertex draws a threshold, and is infected once that many of its neighbours are. The result
    is exact for stars and small components, and simulated for the rest.

    Args:
        graph: A networkx graph. It is treated as undirected, without loops or repeated edges.
        thresholds: The probabilities of the thresholds 0, 1, 2 and so on. With the probability
            that is left over, a vertex is never infected.
        standard_error: Sampling goes on until the standard error is this small.
        seed: The seed for sampling.

    Returns:
        A `Score`, whose `infected` is the fraction.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> round(resilience.score_thresholds(nx.path_graph(2), [0.1, 0.45]).infected, 6)
        0.145
    """
    check_positive(standard_error=standard_error)
    check_probabilities(**{f"Entry {i} of thresholds": mass for i, mass in enumerate(thresholds)})
    if not len(thresholds) or sum(thresholds) > 1 + 1e-9:
        raise InputError("Give the probabilities of thresholds 0, 1, 2, ..., summing to at most 1.")
    edges = as_edges(graph)
    n = len(edges.vertices)
    neighbours = adjacency(len(edges.vertices), edges.ends)
    whole = WeightedGraph(edges.ends, np.ones(n), np.ones(n))
    degree = np.diff(neighbours.indptr)
    falls_by = np.cumsum(np.pad(np.asarray(thresholds, float), (0, degree.max())))
    star = cache(lambda leaves: threshold_star(leaves, thresholds))

    fallen = 0.0
    budget = WORK_BUDGET
    sampled = np.zeros(n, bool)
    components = Counter[str]()
    vertices = Counter[str]()
    for _, own, part in split_components(
        whole, connected_components(neighbours)[1], np.ones(n, bool)
    ):
        budget += WORK_PER_VERTEX * len(own)
        is_star = degree[own].max() == len(part.ends)
        if is_star:
            method = "star"
            fallen = fallen + star(len(part.ends))
        elif (cost := WORK_FACTOR * work(len(own))) <= budget:
            method = "subsets"
            budget = budget - cost
            fallen += _exact(part.ends, len(own), 1 - falls_by)
        else:
            method = SAMPLED
            sampled[own] = True
        components[method] += 1
        vertices[method] += len(own)

    error = 0.0
    samples = 0
    if sampled.any():
        wide = adjacency(sampled.sum(), whole.subgraph(sampled).ends)

        def batch(count: int, rng: np.random.Generator) -> Array:
            drawn = np.searchsorted(falls_by, rng.random((count, wide.shape[0])), side="right")
            seeds = (drawn == 0).sum(axis=1) - falls_by[0] * wide.shape[0]
            return np.column_stack([_cascades(wide.indptr, wide.indices, drawn) / n, seeds])

        found = sample_until_precise(
            batch, wide.shape[0] + wide.nnz, standard_error, seed, controls=1
        )
        fallen = fallen + n * found.mean[0]
        samples = found.samples
        error = float(max(found.error[0], min(1 / (samples * n), standard_error)))
    methods = [Method(name, components[name], vertices[name]) for name in sorted(components)]
    return Score(float(fallen / n), error, samples, methods, n, len(edges.ends), edges.notes)


@kernel
def _exact(ends: Array, n: int, holds: Array) -> float:
    """The expected number that fall. `holds[j]` is the probability of resisting j neighbours.

    The cascade ends at the set S if all of S would fall with the rest removed, and every other
    vertex resists its neighbours in S.
    """
    falls_alone = np.ones(1 << n)
    all_hold = np.ones(1 << n)
    total = 0.0
    for s in range(1 << n):
        fallen_neighbours = np.zeros(n, np.int64)
        outside = (1 << n) - 1 - s
        size = 0
        for edge in range(len(ends)):
            fallen_neighbours[ends[edge, 0]] += s >> ends[edge, 1] & 1
            fallen_neighbours[ends[edge, 1]] += s >> ends[edge, 0] & 1
        for v in range(n):
            all_hold[1 << v] = holds[fallen_neighbours[v]]
            size = size + (s >> v & 1)
        others = outside & -outside
        while others:  # every subset of `outside`, in rising order
            lowest = others & -others
            all_hold[others] = all_hold[lowest] * all_hold[others - lowest]
            falls_alone[s | others] -= falls_alone[s] * all_hold[others]
            others = (others - outside) & outside
        total += size * falls_alone[s] * all_hold[outside]
    return total


@kernel
def _cascades(starts: Array, neighbours: Array, drawn: Array) -> Array:
    """Run a cascade for each row of `drawn` thresholds, and count the vertices that fall."""
    fallen = np.zeros(len(drawn), np.int64)
    queue = np.zeros(drawn.shape[1], np.int64)
    for sample, needs in enumerate(drawn):
        count = processed = 0
        for v in range(len(needs)):
            if needs[v] == 0:
                queue[count] = v
                count = count + 1
        while processed < count:
            for v in neighbours[starts[queue[processed]] : starts[queue[processed] + 1]]:
                needs[v] -= 1
                if needs[v] == 0:
                    queue[count] = v
                    count = count + 1
            processed += 1
        fallen[sample] = count
    return fallen
