"""Which graph is the most resilient in each part of the (μ, p) square."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.resilience.closed_forms import bicliques, hubs, stars
from pacwire.resilience.families import (
    Choice,
    Family,
    check_size,
    describe,
    family,
    half_regular,
    knapsack,
)
from pacwire.resilience.polynomials import exactly_healthy, healthy
from pacwire.resilience.search import NEAR_TIE

FINEST_GRID = 500
LARGEST_LIMIT_DEGREE = 8


@dataclass(frozen=True)
class Region:
    """A graph, the share of the square where it wins, and one (μ, p) at which it does."""

    graph: Any
    name: str
    share: float
    example: tuple[float, float]


@dataclass(frozen=True)
class Map:
    """`regions[winner[j, i]]` wins at μ = `axis[i]`, p = `axis[j]`. The largest comes first."""

    title: str
    axis: Array
    winner: Array
    regions: list[Region]

    def figure(self) -> Any:
        """A matplotlib figure, with each winner's graph in the legend."""
        from pacwire.resilience.drawing import map_figure

        legend = [(region.graph, region.name, region.share) for region in self.regions]
        return map_figure(self.title, self.winner, legend)


def best_map(n: int, degree: int, grid: int = 200) -> Map:
    """`best` at the centres of grid × grid cells."""
    axis = _axis(grid)
    title = f"The most resilient graph of degree {degree} on {n} + {n} vertices"
    check_size(n, degree)
    if degree > 1:
        return _searched(title, family(n, degree), axis)
    graphs = [half_regular(n, ((r // k, r) for r in range(n))) for k in (1, n)]
    star_wins = stars(n, axis, axis[:, None]) < stars(1, axis, axis[:, None])
    return _map(title, axis, star_wins.astype(int), graphs, [*map(describe, graphs)])


def tree_map(n: int, grid: int = 200) -> Map:
    """`best_tree` at the centres of grid × grid cells."""
    axis = _axis(grid)
    check_size(n, None)
    return _searched(f"The most resilient tree on {n} vertices", family(n, None), axis)


def limit_map(degree: int, grid: int = 200) -> Map:
    """The better of disjoint copies of K_{d,d} and d hubs, as n grows. No other graph is tried."""
    if not 1 <= degree <= LARGEST_LIMIT_DEGREE:
        raise InputError(f"The large-n map is limited to degrees 1 to {LARGEST_LIMIT_DEGREE}.")
    axis = _axis(grid)
    n = 3 * degree
    hubs_win = hubs(degree, axis, axis[:, None]) < bicliques(degree, axis, axis[:, None])
    graphs = [
        half_regular(n, ((r // k * degree + i, r) for r in range(n) for i in range(degree)))
        for k in (degree, n)
    ]
    names = [f"copies of K({degree},{degree})", f"K({degree},n), the rest isolated"]
    title = f"The better of two graphs of degree {degree}, for large n"
    return _map(title, axis, hubs_win.astype(int), graphs, names)


def _axis(grid: int) -> Array:
    if not 2 <= grid <= FINEST_GRID:
        raise InputError(f"A map is limited to 2 to {FINEST_GRID} points a side, not {grid:,}.")
    return (np.arange(grid) + 0.5) / grid


def _searched(title: str, among: Family, axis: Array) -> Map:
    candidates = sorted({choice for p in axis for choice in _winners(among, axis, p)})
    ways = np.array([_whole(among, choice) for choice in candidates])
    winner = np.array([_settled(ways, axis, p) for p in axis])
    graphs = [among.graph(choice) for choice in candidates]
    return _map(title, axis, winner, graphs, [*map(describe, graphs)])


def _winners(among: Family, mus: Array, p: float) -> set[Choice]:
    index = {}
    gain = {}
    for shape, ways in among.ways.items():
        counts = healthy(ways, mus, p)
        index[shape] = counts.argmax(axis=1)
        gain[shape] = counts[np.arange(len(mus)), index[shape]] - shape[0] * (1 - mus)
    return {
        tuple((shape, int(index[shape][point])) for shape in sorted(shapes, reverse=True))
        for point, shapes in enumerate(knapsack(among.n, gain))
    }


def _whole(among: Family, choice: Choice) -> Array:
    """The polynomial of the parts together."""
    total = np.zeros(np.max([ways.shape[1:] for ways in among.ways.values()], axis=0))
    total[1, 0] = among.spare(choice)
    for shape, index in choice:
        ways = among.ways[shape][index]
        total[: len(ways), : ways.shape[1]] += ways
    return total


def _settled(ways: Array, mus: Array, p: float) -> Array:
    counts = healthy(ways, mus, p)
    winner = counts.argmax(axis=1)
    close = counts >= counts.max(axis=1)[:, None] * (1 - NEAR_TIE)
    for point in np.flatnonzero(close.sum(axis=1) > 1):
        tied = np.flatnonzero(close[point])
        exact = exactly_healthy(ways[tied], mus[point], p)
        winner[point] = tied[exact.index(max(exact))]
    return np.asarray(winner)


def _map(title: str, axis: Array, winner: Array, graphs: Sequence[Any], names: list[str]) -> Map:
    cells = np.bincount(winner.ravel())
    ranked = np.argsort(-cells, kind="stable")
    regions = []
    for i in ranked[: np.count_nonzero(cells)]:
        row, column = np.argwhere(winner == i)[cells[i] // 2]
        example = float(axis[column]), float(axis[row])
        regions.append(Region(graphs[i], names[i], float(cells[i] / winner.size), example))
    return Map(title, axis, np.argsort(ranked)[winner], regions)
