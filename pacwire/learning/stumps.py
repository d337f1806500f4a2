"""Decision stumps, with exact weighted ERM."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pacwire.learning.hypotheses import Constant
from pacwire.learning.line import prefix_sums
from pacwire.learning.sample import (
    Hypothesis,
    Labels,
    Points,
    Sample,
    Weights,
    gains,
    gains_by_value,
)
from pacwire.learning.spaces import Vectors


@dataclass(frozen=True)
class Stump:
    """Gives `label` where the column equals `value` (categorical) or exceeds it (ordered)."""

    column: int
    value: float
    categorical: bool
    label: bool

    def predict(self, points: Points) -> Labels:
        values = points[:, self.column].astype(np.float64)
        holds = values == self.value if self.categorical else values > self.value
        predicted: Labels = holds == self.label
        return predicted


@dataclass(frozen=True)
class Stumps:
    """One question about one column of `space`. A blank counts as lower than every number."""

    space: Vectors
    exact = True

    @property
    def dimension(self) -> int:
        """An upper bound: each column labels d points in at most 2(d + 1) ways."""
        columns = len(self.space.columns)
        return next(d for d in itertools.count(1) if 2 ** (d + 1) > 2 * columns * (d + 2))

    @property
    def log_size(self) -> float:
        """ln|H|, for proved sample sizes."""
        return math.log(2 + 2 * sum(2**column.bits for column in self.space.columns))

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """The first stump, or constant, with the least weighted error."""
        scored = self._candidates(sample.points, gains(sample, weights))
        return max(scored, key=lambda candidate: candidate[0])[1]

    def _candidates(self, points: Points, gain: Weights) -> Iterator[tuple[float, Hypothesis]]:
        total = float(gain.sum())
        yield 0.0, Constant(False)
        yield total, Constant(True)
        for index, column in enumerate(self.space.columns):
            entries = points[:, index].astype(np.float64)
            values, held = gains_by_value(np.where(np.isnan(entries), -np.inf, entries), gain)
            if not column.categorical:
                values = (values[:-1] + values[1:]) / 2
                held = total - prefix_sums(held)[1:-1]
            if len(values):
                for label, saved in (True, held), (False, total - held):
                    best = saved.argmax()
                    yield saved[best], Stump(index, float(values[best]), column.categorical, label)
