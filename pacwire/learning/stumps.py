"""Decision stumps, with exact weighted ERM."""

import itertools
import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import numpy as np

from pacwire.learning.hypotheses import Constant
from pacwire.learning.line import prefix_sums
from pacwire.learning.packing import require_member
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

_PACKED = struct.Struct("<Id?")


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
    """The class of decision stumps: classifiers that test a single column.

    A missing value counts as lower than every number.

    Attributes:
        space: The columns of the table.
    """

    space: Vectors
    exact = True

    @property
    def dimension(self) -> int:
        """An upper bound on the VC dimension: a column labels d points in at most 2(d + 1) ways."""
        columns = len(self.space.columns)
        return next(d for d in itertools.count(1) if 2 ** (d + 1) > 2 * columns * (d + 2))

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of members, which proved sample sizes use."""
        return math.log(2 + 2 * sum(2**column.bits for column in self.space.columns))

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """Return the first stump, or constant classifier, that has the least weighted error."""
        scored = self._candidates(sample.points, gains(sample, weights))
        return max(scored, key=lambda candidate: candidate[0])[1]

    def pack(self, h: Hypothesis) -> bytes:
        """Encode a stump as its column, value and label. A constant uses a column past the last."""
        if isinstance(h, Constant):
            return _PACKED.pack(len(self.space.columns), 0, h.label)
        require_member(h, Stump, self)
        stump = cast(Stump, h)
        if not 0 <= stump.column < len(self.space.columns):
            raise ValueError(f"there is no column {stump.column}")
        return _PACKED.pack(stump.column, stump.value, stump.label)

    def unpack(self, packed: bytes) -> Hypothesis:
        """Decode a member from the bytes that `pack` returned."""
        column, value, label = _PACKED.unpack(packed)
        if column == len(self.space.columns):
            return Constant(label)
        return Stump(column, value, self.space.columns[column].categorical, label)

    def bits(self, packed: bytes) -> int:
        """The bits charged for sending a stump: a column number, a 64-bit value and a label."""
        return len(self.space.columns).bit_length() + 64 + 1

    def _candidates(self, points: Points, gain: Weights) -> Iterator[tuple[float, Hypothesis]]:
        """Yield the constants and the best stumps of each column, each with its total gain."""
        total = float(gain.sum())
        yield 0.0, Constant(False)
        yield total, Constant(True)
        for index, column in enumerate(self.space.columns):
            entries = points[:, index].astype(np.float64)
            values, gain_if_true = gains_by_value(
                np.where(np.isnan(entries), -np.inf, entries), gain
            )
            if not column.categorical:
                values = (values[:-1] + values[1:]) / 2
                gain_if_true = total - prefix_sums(gain_if_true)[1:-1]
            if len(values):
                for label, side_gain in (True, gain_if_true), (False, total - gain_if_true):
                    best = side_gain.argmax()
                    yield (
                        side_gain[best],
                        Stump(index, float(values[best]), column.categorical, label),
                    )
