"""The infected fraction as a function of p, by the method of Newman and Ziff (2000).

A sweep opens the edges one by one in random order. Weighting its steps by the binomial
distribution gives an estimate for any p, so all values of p share the same sweeps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.percolation import healthy_after_each_edge
from pacwire.resilience.sampling import sample_until_precise

MAX_POINTS = 1001


@dataclass(frozen=True)
class Curve:
    """The infected fraction at several values of p, for one μ.

    Attributes:
        mu: The probability of infection from outside the graph.
        p: The values of p.
        infected: The expected infected fraction at each of them.
        standard_error: The standard error at each. The errors are correlated between values.
        sweeps: The number of random orders of the edges that were sampled.
        notes: Anything that was changed on reading the graph.
    """

    mu: float
    p: list[float]
    infected: list[float]
    standard_error: list[float]
    sweeps: int
    notes: list[str]

    def figure(self) -> Any:
        """Plot the curve with a band of two standard errors, and return the matplotlib figure."""
        from pacwire.resilience.drawing import curve_figure

        return curve_figure(self.mu, *map(np.array, (self.p, self.infected, self.standard_error)))


def curve(
    graph: Any,
    mu: float,
    points: int | Sequence[float] = 21,
    *,
    standard_error: float = 1e-3,
    seed: int = 0,
) -> Curve:
    """Estimate the infected fraction at many values of p at once.

    Args:
        graph: A networkx graph. It is treated as undirected, without loops or repeated edges.
        mu: The probability that a vertex is infected from outside the graph.
        points: The values of p, or how many evenly spaced values to take from 0 to 1.
        standard_error: Sampling goes on until the standard error at every p is this small.
        seed: The seed for sampling.

    Returns:
        A `Curve`, whose `figure()` plots it.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> curve = resilience.curve(nx.path_graph(2), mu=0.1, points=3)
        >>> curve.p, [round(infected, 3) for infected in curve.infected]
        ([0.0, 0.5, 1.0], [0.1, 0.145, 0.19])
    """
    count = points if isinstance(points, int) else len(points)
    if not 1 <= count <= MAX_POINTS:
        raise InputError(f"A curve has 1 to {MAX_POINTS:,} points, not {count:,}.")
    ps = [i / max(count - 1, 1) for i in range(count)] if isinstance(points, int) else [*points]
    for p in ps:
        check_probabilities(mu=mu, p=p)
    check_positive(standard_error=standard_error)
    edges = as_edges(graph)
    n = len(edges.vertices)
    m = len(edges.ends)
    weights = _binomial_weights(m, ps)

    def batch(sweeps: int, rng: np.random.Generator) -> Array:
        orders = rng.permuted(np.tile(np.arange(m), (sweeps, 1)), axis=1)
        healthy = np.array([healthy_after_each_edge(edges.ends, n, 1.0 - mu, o) for o in orders])
        return np.asarray(1 - (weights @ healthy.T).T / n)

    found = sample_until_precise(batch, n + m + count, standard_error, seed)
    infected = np.clip(found.mean, mu, 1).tolist()
    errors = found.error.round(14).tolist()
    return Curve(mu, [*map(float, ps)], infected, errors, found.samples, edges.notes)


def _binomial_weights(m: int, ps: Sequence[float]) -> Any:
    """A sparse matrix with a row for each p: the probability that j of the m edges are open."""
    from scipy.stats import binom

    reach = 4 * np.sqrt(m) + 1  # by Hoeffding's bound, what lies beyond weighs under 1e-13
    spans = [np.arange(max(0, int(m * p - reach)), min(m, int(m * p + reach)) + 1) for p in ps]
    rows = np.repeat(np.arange(len(ps)), [*map(len, spans)])
    opened = np.concatenate(spans)
    return csr_array((binom.pmf(opened, m, np.take(ps, rows)), (rows, opened)), (len(ps), m + 1))
