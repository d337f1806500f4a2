"""Thresholds and unions of intervals on a grid, with exact weighted ERM.

A fitted classifier switches label midway between two neighbouring examples. Beyond the outermost
examples it keeps their labels.
"""

import heapq
import math
from dataclasses import dataclass
from typing import cast

import numpy as np

from pacwire.learning.packing import require_member
from pacwire.learning.sample import (
    Hypothesis,
    Indices,
    Labels,
    Points,
    Sample,
    Weights,
    gains,
    gains_by_value,
)
from pacwire.learning.spaces import Grid


@dataclass(frozen=True, eq=False)
class StepFunction:
    """A step function: 0 below the first of the sorted `cuts`, switching label at each cut."""

    cuts: Indices

    def predict(self, points: Points) -> Labels:
        return (np.searchsorted(self.cuts, points, side="right") & 1).astype(np.bool_)


class _StepFunctionClass:
    cells: int

    def pack(self, h: Hypothesis) -> bytes:
        """Encode a member as the positions of its cuts."""
        require_member(h, StepFunction, self)
        return self._cut_positions.pack(cast(StepFunction, h).cuts)

    def unpack(self, packed: bytes) -> StepFunction:
        """Decode a member from the bytes that `pack` returned."""
        return StepFunction(self._cut_positions.unpack(packed))

    def bits(self, packed: bytes) -> int:
        """The bits charged for sending a member: those of a grid position for each cut."""
        return len(packed) // self._cut_positions.bytes_each * self._cut_positions.bits

    @property
    def _cut_positions(self) -> Grid:
        return Grid(self.cells + 1)


@dataclass(frozen=True)
class Thresholds(_StepFunctionClass):
    """The class of classifiers x ≥ t on a grid.

    Attributes:
        cells: The number of points in the grid.

    Example:
        >>> import numpy as np
        >>> sample = pacwire.learning.Sample(np.array([1, 7]), np.array([False, True]))
        >>> pacwire.learning.Thresholds(10).fit(sample).predict(np.array([3, 4])).tolist()
        [False, True]
    """

    cells: int
    dimension = 1
    exact = True

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of members, which proved sample sizes use."""
        return math.log(self.cells + 1)

    def fit(self, sample: Sample, weights: Weights | None = None) -> StepFunction:
        """Return the lowest threshold that has the least weighted error on the sample."""
        points, gain = gains_by_value(sample.points, gains(sample, weights))
        return _switching_at(points, np.array([prefix_sums(gain).argmin()]))


@dataclass(frozen=True)
class Intervals(_StepFunctionClass):
    """The class of unions of intervals on a grid.

    Attributes:
        count: The largest number of intervals in a union.
        cells: The number of points in the grid.
    """

    count: int
    cells: int
    exact = True

    @property
    def dimension(self) -> int:
        """The VC dimension."""
        return 2 * self.count

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of members, which proved sample sizes use."""
        ends = np.arange(1, min(2 * self.count, self.cells + 1) + 1)
        log_choose = np.cumsum(np.log((self.cells + 2 - ends) / ends))
        return float(np.logaddexp.reduce(log_choose[1::2], initial=0.0))

    def fit(self, sample: Sample, weights: Weights | None = None) -> StepFunction:
        """Return a union of intervals that has the least weighted error on the sample."""
        points, gain = gains_by_value(sample.points, gains(sample, weights))
        # The label need only switch where the gain changes sign.
        switches = np.flatnonzero(np.diff(gain > 0, prepend=False, append=False))
        if len(switches) > 2 * self.count:
            switches = switches[_best_interval_ends(prefix_sums(gain)[switches], self.count)]
        return _switching_at(points, switches)


def prefix_sums(gain: Weights) -> Weights:
    return np.concatenate([[0.0], np.cumsum(gain)])


def _switching_at(points: Points, switches: Indices) -> StepFunction:
    """Switch label just before each of the sorted `points` that `switches` indexes."""
    inside = switches[switches < len(points)]
    below = points[inside - 1].astype(np.int64)
    above = points[inside].astype(np.int64)
    return StepFunction(np.where(inside == 0, 0, below + (above - below + 1) // 2))


def _best_interval_ends(prefix: Weights, count: int) -> list[int]:
    """The ends of at most `count` disjoint ranges with the largest total gain.

    Each step opens the best range in a gap, or cuts the best hole in a range. These are the
    augmenting paths of a min-cost flow, so the greedy choice is optimal.
    """
    moves: list[tuple[float, int, int, int, int, int]] = []

    def consider(first: int, last: int, sign: int) -> None:
        part = sign * prefix[first : last + 1]
        rise = part - np.minimum.accumulate(part)
        stop = int(rise.argmax())
        if rise[stop] > 0:
            start = int(part[:stop].argmin())
            heapq.heappush(moves, (-rise[stop], first + start, first + stop, first, last, sign))

    ends: list[int] = []
    consider(0, len(prefix) - 1, 1)
    while moves and len(ends) < 2 * count:
        _, start, stop, first, last, sign = heapq.heappop(moves)
        ends += [start, stop]
        consider(first, start, sign)
        consider(start, stop, -sign)
        consider(stop, last, sign)
    return sorted(ends)
