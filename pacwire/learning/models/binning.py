"""Binning: each number is replaced by the index of its bin, which takes few bits to send."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.labels import Classes
from pacwire.learning.sample import Indices, Points, Sample, Weights
from pacwire.learning.spaces import Vectors

WIDTH_SHARE = 0.5  # 0 would give bins of equal counts, and 1 bins of equal widths
EDGE_SLACK = 1 / 3  # how far an edge may move into a bin, as a share of the bin's distinct values
CONTINUOUS_SHARE = 0.05  # a column is continuous if no one value fills this share of it
WIDEST_BIN = 4  # times the median bin, as a linear model sees it


class EdgeChoice(NamedTuple):
    """One column's `ideal` edges. Any edge from `lowest` to just below `highest` would do too."""

    ideal: Weights
    lowest: Weights
    highest: Weights
    is_continuous: bool = False


NO_EDGES = EdgeChoice(np.zeros(0), np.zeros(0), np.zeros(0))


def choose_edges(values: Points, bins: int, weights: Weights | None = None) -> EdgeChoice:
    """Edges for at most `bins` bins, which are even partly in count and partly in width.

    Equal counts alone would lump the tails together, although a rare bin costs few bits. No one
    value, and no one gap between values, counts for more than a bin. So a column keeps its other
    bins when it is mostly zeros, or has a far value such as −999.
    """
    known = np.isfinite(values)
    distinct, which = np.unique(values[known].astype(np.float64), return_inverse=True)
    if len(distinct) < 2:
        return NO_EDGES
    counts = np.bincount(which, None if weights is None else weights[known])
    # Edge i lies between distinct[below[i]] and the next value.
    below: Indices = np.arange(len(distinct) - 1)
    if len(distinct) > bins:
        below = _even_gaps(counts, np.diff(distinct), bins)
    slack = (EDGE_SLACK * np.diff([-1, *below, len(distinct) - 1])).astype(np.int64)
    return EdgeChoice(
        ideal=(distinct[below] + distinct[below + 1]) / 2,
        lowest=distinct[below - slack[:-1]],
        highest=distinct[below + 1 + slack[1:]],
        is_continuous=bool(np.bincount(which).max() < CONTINUOUS_SHARE * len(which)),
    )


def _even_gaps(counts: NDArray[Any], gaps: Weights, bins: int) -> Indices:
    """Which of the gaps between neighbouring values get an edge."""
    by_count = (1 - WIDTH_SHARE) * _capped_shares(counts, 1 / bins)
    by_width = WIDTH_SHARE * _capped_shares(gaps, 1 / (WIDTH_SHARE * bins))
    ends = by_count[:-1].cumsum() + by_width.cumsum()
    targets = np.arange(1, bins)[:, None] / bins
    # The gap nearest to a target is one of the two whose middles lie on either side of it.
    pairs = ((ends - by_width / 2).searchsorted(targets) + np.array([-1, 0])).clip(0, len(ends) - 1)
    distances = np.maximum((ends - by_width)[pairs] - targets, targets - ends[pairs])
    return np.unique(np.take_along_axis(pairs, distances.argmin(axis=1, keepdims=True), axis=1))


def _capped_shares(sizes: Weights, cap: float) -> Weights:
    """Shares in proportion to `sizes`, except that the largest are cut down to `cap`."""
    ascending = np.sort(sizes).astype(np.float64)
    totals_if_limit = ascending.cumsum() + ascending * np.arange(len(sizes))[::-1]
    uncapped = max(int((ascending <= cap * totals_if_limit).sum()), 1)
    room = 1 - cap * (len(sizes) - uncapped)
    limit = cap * ascending[:uncapped].sum() / room if room > 0 else ascending[0]
    capped = np.minimum(sizes, limit)
    shares: Weights = capped / capped.sum()
    return shares


def count_varied(values: Points) -> int:
    """How many values are neither blank nor equal to the commonest."""
    counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    return int(counts.sum() - counts.max(initial=0))


@dataclass(frozen=True, eq=False)
class Quantizer:
    """Bins the columns that have `edges`, and leaves the others as they are.

    A value equal to an edge goes in the lower bin. `continuous` names the columns whose values
    are spread evenly within a bin.
    """

    space: Vectors
    edges: Mapping[int, Weights]
    continuous: frozenset[int] = frozenset()

    @cached_property
    def sizes(self) -> list[int]:
        """How many symbols each column has. A blank is the symbol after the last bin."""
        return [
            len(self.edges[j]) + 2 if j in self.edges else max(column.levels or 0, 2)
            for j, column in enumerate(self.space.columns)
        ]

    def transform(self, points: Points) -> Points:
        """The points with a bin's index for each number, and NaN still for a blank."""
        binned = points.astype(np.float32)
        for j, edges in self.edges.items():
            binned[:, j] = np.where(
                np.isnan(points[:, j]), np.nan, edges.searchsorted(points[:, j])
            )
        return binned

    def to_symbols(self, binned: Sample) -> Indices:
        """Binned rows as the coder takes them: whole numbers, with the label first."""
        symbols = np.where(np.isnan(binned.points), np.array(self.sizes) - 1, binned.points)
        return np.column_stack([binned.labels, symbols]).astype(np.int64)

    def from_symbols(self, symbols: Indices, labels: Classes) -> Sample:
        points = symbols[:, 1:].astype(np.float32)
        for j in self.edges:
            points[points[:, j] == self.sizes[j] - 1, j] = np.nan
        return Sample(points, labels.cast(symbols[:, 0]))

    def centers(self, binned: Points) -> Points:
        """Binned points as a linear model learns from them: each at the middle of its bin."""
        centers = binned.copy()
        for j, bounds in self._bounds.items():
            centers[:, j] = np.interp(binned[:, j] + 0.5, np.arange(len(bounds)), bounds)
        return centers

    def positions(self, points: Points) -> Points:
        """New points on the scale of `centers`. A continuous value keeps its place in its bin."""
        positions = self.centers(self.transform(points))
        for j in self.continuous:
            if len(edges := self.edges[j]) > 1:
                outer = 2 * edges[0] - edges[1], 2 * edges[-1] - edges[-2]
                knots = [outer[0], *edges, outer[1]]
                positions[:, j] = np.interp(points[:, j], knots, self._bounds[j])
        return positions

    @cached_property
    def _bounds(self) -> dict[int, Weights]:
        """Where each column's bins begin and end, once a far value has been brought near."""
        bounds = {}
        for j, edges in self.edges.items():
            widths = np.diff(edges) if len(edges) > 1 else np.ones(1)
            widths = np.minimum(widths / np.median(widths), WIDEST_BIN)
            bounds[j] = np.cumsum([0, widths[0], *widths, widths[-1]])
        return bounds
