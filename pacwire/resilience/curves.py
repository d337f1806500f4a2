"""Infection against p, from sweeps that each serve every p (Newman and Ziff 2000)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.percolation import healthy_after_each_edge
from pacwire.resilience.sampling import until_precise

MOST_POINTS = 1001


@dataclass(frozen=True)
class Curve:
    """The infected fraction at each p, for one μ. The points share their sweeps."""

    mu: float
    p: list[float]
    infected: list[float]
    standard_error: list[float]
    sweeps: int
    notes: list[str]

    def figure(self) -> Any:
        """A matplotlib figure, with a band of two standard errors."""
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
    """Infection against p. `points` is the values of p, or how many to space from 0 to 1."""
    count = points if isinstance(points, int) else len(points)
    if not 1 <= count <= MOST_POINTS:
        raise InputError(f"A curve has 1 to {MOST_POINTS:,} points, not {count:,}.")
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

    found = until_precise(batch, n + m + count, standard_error, seed)
    infected = np.clip(found.mean, mu, 1).tolist()
    errors = found.error.round(14).tolist()
    return Curve(mu, [*map(float, ps)], infected, errors, found.samples, edges.notes)


def _binomial_weights(m: int, ps: Sequence[float]) -> Any:
    from scipy.stats import binom

    reach = 4 * np.sqrt(m) + 1  # by Hoeffding's bound, what lies beyond weighs under 1e-13
    spans = [np.arange(max(0, int(m * p - reach)), min(m, int(m * p + reach)) + 1) for p in ps]
    rows = np.repeat(np.arange(len(ps)), [*map(len, spans)])
    opened = np.concatenate(spans)
    return csr_array((binom.pmf(opened, m, np.take(ps, rows)), (rows, opened)), (len(ps), m + 1))
