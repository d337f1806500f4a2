"""Which graph is the most resilient in each part of the (μ, p) square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.candidates import (
    Candidates,
    Selection,
    build_candidates,
    check_size,
    describe,
    half_regular,
    solve_knapsack,
)
from pacwire.resilience.closed_forms import bicliques, hubs, stars
from pacwire.resilience.polynomials import exact_healthy_counts, healthy_count
from pacwire.resilience.search import NEAR_TIE

MAX_GRID = 500
MAX_LIMIT_DEGREE = 8


@dataclass(frozen=True)
class Region:
    """The part of a map in which one graph is the most resilient.

    Attributes:
        graph: The networkx graph.
        name: A description of its shape.
        share: The fraction of the (μ, p) square in which it wins.
        example: One (μ, p) at which it wins.
    """

    graph: Any
    name: str
    share: float
    example: tuple[float, float]


@dataclass(frozen=True)
class Map:
    """The most resilient graph at each point of a grid over μ and p.

    Attributes:
        title: What was searched.
        axis: The values of μ, which are also those of p.
        winner: At μ = `axis[i]` and p = `axis[j]`, the winner is `regions[winner[j, i]]`.
        regions: The winning graphs, the one with the largest region first.
    """

    title: str
    axis: Array
    winner: Array
    regions: list[Region]

    def figure(self) -> Any:
        """Colour the square by its winners, draw them in the legend, and return the figure."""
        from pacwire.resilience.drawing import map_figure

        legend = [(region.graph, region.name, region.share) for region in self.regions]
        return map_figure(self.title, self.winner, legend)


def best_map(n: int, degree: int, grid: int = 200) -> Map:
    """Find the most resilient half-regular graph, as `best` does, over a grid of μ and p.

    Args:
        n: The number of vertices on each side.
        degree: The degree of each R-vertex, from 1 to 6.
        grid: The number of values of μ, and of p. They are the centres of equal cells.

    Returns:
        A `Map`, whose `figure()` draws it.

    Example:
        >>> from pacwire import resilience
        >>> [region.name for region in resilience.best_map(2, 1, grid=10).regions]
        ['2 × K(1,1)', 'K(1,2) + 1 isolated']
    """
    axis = _cell_centres(grid)
    title = f"The most resilient graph of degree {degree} on {n} + {n} vertices"
    check_size(n, degree)
    if degree > 1:
        return _search_map(title, build_candidates(n, degree), axis)
    graphs = [half_regular(n, ((r // k, r) for r in range(n))) for k in (1, n)]
    star_wins = stars(n, axis, axis[:, None]) < stars(1, axis, axis[:, None])
    return _build_map(title, axis, star_wins.astype(int), graphs, [*map(describe, graphs)])


def tree_map(n: int, grid: int = 200) -> Map:
    """Find the most resilient tree, as `best_tree` does, over a grid of μ and p.

    Args:
        n: The number of vertices, from 1 to 17.
        grid: The number of values of μ, and of p. They are the centres of equal cells.

    Returns:
        A `Map`, whose `figure()` draws it.

    Example:
        >>> from pacwire import resilience
        >>> [region.name for region in resilience.tree_map(5).regions]
        ['path', 'star', 'fork']
    """
    axis = _cell_centres(grid)
    check_size(n, None)
    return _search_map(f"The most resilient tree on {n} vertices", build_candidates(n, None), axis)


def limit_map(degree: int, grid: int = 200) -> Map:
    """Compare `bicliques` with `hubs` over a grid of μ and p. No other graph is tried.

    Args:
        degree: The degree of each R-vertex, from 1 to 8.
        grid: The number of values of μ, and of p. They are the centres of equal cells.

    Returns:
        A `Map`, whose `figure()` draws it.

    Example:
        >>> from pacwire import resilience
        >>> [region.share for region in resilience.limit_map(1).regions]
        [0.5, 0.5]
    """
    if not 1 <= degree <= MAX_LIMIT_DEGREE:
        raise InputError(f"The large-n map is limited to degrees 1 to {MAX_LIMIT_DEGREE}.")
    axis = _cell_centres(grid)
    n = 3 * degree
    hubs_win = hubs(degree, axis, axis[:, None]) < bicliques(degree, axis, axis[:, None])
    graphs = [
        half_regular(n, ((r // k * degree + i, r) for r in range(n) for i in range(degree)))
        for k in (degree, n)
    ]
    names = [f"copies of K({degree},{degree})", f"K({degree},n), the rest isolated"]
    title = f"The better of two graphs of degree {degree}, for large n"
    return _build_map(title, axis, hubs_win.astype(int), graphs, names)


def _cell_centres(grid: int) -> Array:
    if not 2 <= grid <= MAX_GRID:
        raise InputError(f"A map is limited to 2 to {MAX_GRID} points a side, not {grid:,}.")
    return (np.arange(grid) + 0.5) / grid


def _search_map(title: str, candidate_set: Candidates, axis: Array) -> Map:
    """Collect the graphs that win anywhere in floating point, then compare those at each point."""
    candidates = sorted(
        {choice for p in axis for choice in _best_selections(candidate_set, axis, p)}
    )
    coefficients = np.array([_combined_polynomial(candidate_set, choice) for choice in candidates])
    winner = np.array([_break_ties(coefficients, axis, p) for p in axis])
    graphs = [candidate_set.graph(choice) for choice in candidates]
    return _build_map(title, axis, winner, graphs, [*map(describe, graphs)])


def _best_selections(candidate_set: Candidates, mus: Array, p: float) -> set[Selection]:
    """The selections of components that are best at some μ, for this p."""
    index = {}
    gain = {}
    for shape, coefficients in candidate_set.coefficients.items():
        counts = healthy_count(coefficients, mus, p)
        index[shape] = counts.argmax(axis=1)
        gain[shape] = counts[np.arange(len(mus)), index[shape]] - shape[0] * (1 - mus)
    return {
        tuple((shape, int(index[shape][point])) for shape in sorted(shapes, reverse=True))
        for point, shapes in enumerate(solve_knapsack(candidate_set.n, gain))
    }


def _combined_polynomial(candidate_set: Candidates, choice: Selection) -> Array:
    """The polynomial of a whole graph: the sum of its components' and isolated vertices'."""
    total = np.zeros(
        np.max(
            [coefficients.shape[1:] for coefficients in candidate_set.coefficients.values()], axis=0
        )
    )
    total[1, 0] = candidate_set.isolated_count(choice)
    for shape, index in choice:
        coefficients = candidate_set.coefficients[shape][index]
        total[: len(coefficients), : coefficients.shape[1]] += coefficients
    return total


def _break_ties(coefficients: Array, mus: Array, p: float) -> Array:
    """The index of the best graph at each μ, with near-ties settled by exact fractions."""
    counts = healthy_count(coefficients, mus, p)
    winner = counts.argmax(axis=1)
    close = counts >= counts.max(axis=1)[:, None] * (1 - NEAR_TIE)
    for point in np.flatnonzero(close.sum(axis=1) > 1):
        tied = np.flatnonzero(close[point])
        exact = exact_healthy_counts(coefficients[tied], mus[point], p)
        winner[point] = tied[exact.index(max(exact))]
    return np.asarray(winner)


def _build_map(
    title: str, axis: Array, winner: Array, graphs: Sequence[Any], names: list[str]
) -> Map:
    cells = np.bincount(winner.ravel())
    ranked = np.argsort(-cells, kind="stable")
    regions = []
    for i in ranked[: np.count_nonzero(cells)]:
        row, column = np.argwhere(winner == i)[cells[i] // 2]
        example = float(axis[column]), float(axis[row])
        regions.append(Region(graphs[i], names[i], float(cells[i] / winner.size), example))
    return Map(title, axis, np.argsort(ranked)[winner], regions)
