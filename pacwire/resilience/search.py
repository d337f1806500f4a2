"""The most resilient half-regular graph, or tree, at one (μ, p)."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pacwire.resilience.candidates import (
    build_candidates,
    check_size,
    describe,
    half_regular,
    solve_knapsack,
)
from pacwire.resilience.closed_forms import stars
from pacwire.resilience.inputs import check_probabilities
from pacwire.resilience.polynomials import exact_healthy_counts, healthy_count

NEAR_TIE = 1e-12  # values closer than this are compared again as exact fractions


@dataclass(frozen=True)
class Best:
    """The most resilient graph of its kind.

    Attributes:
        graph: The networkx graph. In a bipartite one the vertices are L0, L1, ..., R0, R1, ...
        name: A description of its shape, such as "K(2,3) + K(2,1)".
        infected: Its expected infected fraction, which is exact.
        mu: The probability of infection from outside the graph.
        p: The probability of infection along an edge.
        degree: The degree of each R-vertex, or None for a tree.
    """

    graph: Any
    name: str
    infected: float
    mu: float
    p: float
    degree: int | None

    def figure(self) -> Any:
        """Draw the graph or, at degree 1, infection against star size. Return the figure."""
        from pacwire.resilience.drawing import graph_figure, stars_figure

        if self.degree == 1:
            return stars_figure(len(self.graph) // 2, self.mu, self.p)
        return graph_figure(self.graph, f"{self.name}: {self.infected:.6f} infected")


def best(n: int, degree: int, mu: float, p: float) -> Best:
    """Find the most resilient bipartite graph in which all R-vertices have the same degree.

    The search is exhaustive, so n is limited: to 11 at degree 2, 7 at degree 3, and 6 above that.

    Args:
        n: The number of vertices on each side.
        degree: The degree of each R-vertex, from 1 to 6.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        A `Best`, with a graph that no other such graph beats.

    Example:
        >>> from pacwire import resilience
        >>> resilience.best(4, 2, mu=0.302, p=0.801).name
        'K(2,3) + K(2,1)'
    """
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
    """Find the most resilient tree, which is also the most resilient connected graph.

    Args:
        n: The number of vertices, from 1 to 17.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        A `Best`, with a tree that no other tree of that size beats.

    Example:
        >>> from pacwire import resilience
        >>> resilience.best_tree(5, mu=0.63, p=0.7).name
        'fork'
    """
    check_probabilities(mu=mu, p=p)
    check_size(n, None)
    return _search(n, None, mu, p)


def _search(n: int, degree: int | None, mu: float, p: float) -> Best:
    """Find the best connected graph of each shape, and then the best way to combine them."""
    candidate_set = build_candidates(n, degree)
    x = 1 - Fraction(str(mu))
    winner = {}
    gain = {}
    for shape, coefficients in candidate_set.coefficients.items():
        rough = healthy_count(coefficients, np.array([mu]), p)[0]
        close = np.flatnonzero(rough >= rough.max() * (1 - NEAR_TIE))
        exact = exact_healthy_counts(coefficients[close], mu, p)
        winner[shape] = int(close[exact.index(max(exact))])
        # The gain is over leaving the L-vertices of this shape isolated.
        gain[shape] = np.array([max(exact) - shape[0] * x])
    (shapes,) = solve_knapsack(n, gain)
    graph = candidate_set.graph(
        tuple((shape, winner[shape]) for shape in sorted(shapes, reverse=True))
    )
    total = sum(gain[shape][0] for shape in shapes) + (len(graph) - n) * x
    return Best(graph, describe(graph), float(1 - total / len(graph)), mu, p, degree)
