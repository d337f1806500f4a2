"""The most resilient half-regular graph, or tree, at one (μ, p)."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pacwire.resilience.closed_forms import stars
from pacwire.resilience.families import check_size, describe, family, half_regular, knapsack
from pacwire.resilience.inputs import check_probabilities
from pacwire.resilience.polynomials import exactly_healthy, healthy

NEAR_TIE = 1e-12  # closer than this, floats are not trusted, and rationals decide


@dataclass(frozen=True)
class Best:
    """A graph that no other of its kind beats. Half-regular vertices are L0, L1, ..., R0, ...."""

    graph: Any
    name: str
    infected: float
    mu: float
    p: float
    degree: int | None

    def figure(self) -> Any:
        """A matplotlib figure of the graph, or at degree 1 of infection against star size."""
        from pacwire.resilience.drawing import graph_figure, stars_figure

        if self.degree == 1:
            return stars_figure(len(self.graph) // 2, self.mu, self.p)
        return graph_figure(self.graph, f"{self.name}: {self.infected:.6f} infected")


def best(n: int, degree: int, mu: float, p: float) -> Best:
    """The most resilient graph on n + n vertices in which every R-vertex has `degree` edges."""
    check_probabilities(mu=mu, p=p)
    check_size(n, degree)
    if degree > 1:
        return _search(n, degree, mu, p)
    # By Heinecke's Theorem 1, the matching or the one star is optimal.
    point: list[Any] = [Fraction(str(mu)), Fraction(str(p))]
    if abs(stars(1, mu, p) - stars(n, mu, p)) > NEAR_TIE:
        point = [mu, p]
    k = min(1, n, key=lambda k: stars(k, *point))
    graph = half_regular(n, ((r // k, r) for r in range(n)))
    return Best(graph, describe(graph), float(stars(k, *point)), mu, p, degree)


def best_tree(n: int, mu: float, p: float) -> Best:
    """The most resilient tree on n vertices, which is also the best connected graph."""
    check_probabilities(mu=mu, p=p)
    check_size(n, None)
    return _search(n, None, mu, p)


def _search(n: int, degree: int | None, mu: float, p: float) -> Best:
    among = family(n, degree)
    x = 1 - Fraction(str(mu))
    winner = {}
    gain = {}
    for shape, ways in among.ways.items():
        rough = healthy(ways, np.array([mu]), p)[0]
        close = np.flatnonzero(rough >= rough.max() * (1 - NEAR_TIE))
        exact = exactly_healthy(ways[close], mu, p)
        winner[shape] = int(close[exact.index(max(exact))])
        gain[shape] = np.array([max(exact) - shape[0] * x])  # over leaving its L-vertices isolated
    (shapes,) = knapsack(n, gain)
    graph = among.graph(tuple((shape, winner[shape]) for shape in sorted(shapes, reverse=True)))
    total = sum(gain[shape][0] for shape in shapes) + (len(graph) - n) * x
    return Best(graph, describe(graph), float(1 - total / len(graph)), mu, p, degree)
