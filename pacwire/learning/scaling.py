"""A scikit-learn transformer that keeps a few far values from flattening a column."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

Floats = NDArray[np.floating[Any]]

# A value is far beyond this many median absolute deviations, or 6.7 standard ones if normal.
FAR = 10


class FarValueCompressor(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Pulls far values in logarithmically, and adds an indicator column that marks them.

    Other values and blanks are unchanged. The order of the values is kept, so trees lose nothing.
    The indicator lets a linear model treat a code such as -999 apart from the real measurements.
    """

    def fit(self, points: Floats, labels: object = None) -> Self:
        """Find each column's usual range, and which columns have values below or above it."""
        center, self.spread_ = _center_and_spread(np.asarray(points, np.float64))
        self.low_ = center - FAR * self.spread_
        self.high_ = center + FAR * self.spread_
        self.has_far_values_ = self._is_far(points).any(axis=0)
        return self

    def transform(self, points: Floats) -> Floats:
        """The compressed columns, followed by the indicators."""
        usual = np.clip(points, self.low_, self.high_)
        excess = points - usual
        unit = np.where(np.isfinite(self.spread_), self.spread_, 1)
        compressed = usual + np.sign(excess) * unit * np.log1p(np.abs(excess) / unit)
        indicators = self._is_far(points)[:, self.has_far_values_]
        return np.hstack([compressed, indicators], dtype=np.float32)

    def _is_far(self, points: Floats) -> NDArray[np.bool_]:
        return np.hstack([points < self.low_, points > self.high_])


def _center_and_spread(points: Floats) -> tuple[Floats, Floats]:
    """Each column's median and median absolute deviation. A constant's spread is infinite.

    Both are measured over the rows and over the distinct values, and the tighter pair is taken.
    The first withstands many different far values, and the second one value that fills most rows.
    """
    ordered = np.sort(points, axis=0)
    distinct = np.where(np.diff(ordered, axis=0, prepend=np.nan) == 0, np.nan, ordered)
    centers = np.array([_median(ordered), _median(distinct)])
    spreads = np.array([_median(abs(ordered - centers[0])), _median(abs(distinct - centers[1]))])
    spreads = np.where(spreads > 0, spreads, np.inf)
    return np.nan_to_num(np.choose(spreads.argmin(axis=0), centers)), spreads.min(axis=0)


def _median(points: Floats) -> Floats:
    """The upper median of each column's non-blank values. `np.nanmedian` is many times slower."""
    middle = np.count_nonzero(~np.isnan(points), axis=0) // 2
    medians: Floats = np.sort(points, axis=0)[middle, np.arange(points.shape[1])]
    return medians
