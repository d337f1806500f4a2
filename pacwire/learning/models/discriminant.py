"""Discriminant analysis on binned numeric columns, as a starting point for boosted trees.

Trees need many splits to follow correlated columns, which a covariance describes in few bits.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.sample import Weights

BIN_RANGE = 32  # every column's bins are spread from 0 to this
DEGREES_OF_FREEDOM = 10  # of a Student t, whose heavy tails keep an odd row from being certain
LIKELIHOOD_WEIGHT = 0.5  # real columns are not Gaussian, so the full likelihood is overconfident
# Each class gets its own covariance only in a narrow table with many rows of every class.
MOST_QUADRATIC_COLUMNS = 24
QUADRATIC_ROWS_PER_COLUMN = 10


class Moments(NamedTuple):
    """The mean and covariance of some rows."""

    rows: int
    mean: Weights
    covariance: Weights

    @staticmethod
    def of(positions: Weights) -> "Moments":
        """The identity is added to the covariance, so that it can always be inverted."""
        covariance = np.cov(positions.T, bias=True) + np.eye(positions.shape[1])
        return Moments(len(positions), positions.mean(axis=0), covariance)

    @staticmethod
    def pool(parts: Sequence["Moments"]) -> "Moments":
        """The overall mean, and the covariance within the parts."""
        rows, means, covariances = zip(*parts, strict=True)
        return Moments(sum(rows), np.average(means, 0, rows), np.average(covariances, 0, rows))

    def shrunk_covariance(self) -> Weights:
        """Correlations are shrunk towards zero when there are few rows for each column."""
        shrinkage = min(len(self.mean) / self.rows, 1)
        return (1 - shrinkage) * self.covariance + shrinkage * np.diag(np.diag(self.covariance))


def choose_covariances(classes: Sequence[Moments]) -> list[Weights]:
    """One covariance for each class (quadratic analysis), or one for them all (linear)."""
    columns = len(classes[0].mean)
    has_enough_rows = min(each.rows for each in classes) >= QUADRATIC_ROWS_PER_COLUMN * columns
    is_quadratic = columns <= MOST_QUADRATIC_COLUMNS and has_enough_rows
    parts = classes if is_quadratic else [Moments.pool(classes)]
    return [part.shrunk_covariance() for part in parts]


def ordered_columns(quantizer: Quantizer) -> list[int]:
    """The numeric columns that have at least three bins."""
    return [j for j, edges in quantizer.edges.items() if len(edges) >= 2]


def to_positions(quantizer: Quantizer, bins: Array) -> Weights:
    """The bins of the ordered columns on a common scale, with a blank in the middle."""
    columns = ordered_columns(quantizer)
    last_bins = np.array([len(quantizer.edges[j]) for j in columns])
    is_blank = bins[:, columns] > last_bins
    return BIN_RANGE * np.where(is_blank, 1 / 2, bins[:, columns] / last_bins)


@dataclass(frozen=True, eq=False)
class GaussianDiscriminant:
    """A mean for each class, and the Cholesky `factors` of one covariance or of one for each."""

    quantizer: Quantizer
    means: Weights
    factors: Weights

    def log_likelihoods(self, bins: Array) -> Weights:
        """A column for each class, up to a constant."""
        positions = to_positions(self.quantizer, bins)
        classes, columns = self.means.shape
        factors = np.broadcast_to(self.factors, (classes, columns, columns))
        result = np.empty((len(bins), classes))
        for c, (mean, factor) in enumerate(zip(self.means, factors, strict=True)):
            distances = np.square((positions - mean) @ np.linalg.inv(factor).T).sum(axis=1)
            decay = (DEGREES_OF_FREEDOM + columns) / 2 * np.log1p(distances / DEGREES_OF_FREEDOM)
            result[:, c] = -np.log(np.diag(factor)).sum() - decay
        return LIKELIHOOD_WEIGHT * result
