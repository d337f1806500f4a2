"""Predicting from a learning curve how much the rows not yet received would gain.

A model's loss is taken to fall in a straight line against 1/√(training rows). With m of N rows
received, the gain left is then slope × (1/√m − 1/√N).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacwire.center.federated.steps.validation_set import ValidationSet
from pacwire.learning.sample import Mask, Weights

CURVE_POINTS = 4  # the latest fits, which the line is drawn through
JACKKNIFE_FOLDS = 10
# With fewer rows than this over the tolerance, a curve is too noisy to trust: 11,250 rows for 1%.
FEWEST_ROWS_TIMES_TOLERANCE = 112.5


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """Models fitted to `sizes` rows, and the `probabilities` each gives the validation rows."""

    sizes: Sequence[int]
    probabilities: Sequence[Weights]
    validation: ValidationSet

    def has_levelled_off(
        self, received: int, total: int, tolerance: float, rng: np.random.Generator
    ) -> bool:
        """Whether the gain left, plus its standard error, is within the tolerance."""
        if len(self.sizes) < CURVE_POINTS or received < FEWEST_ROWS_TIMES_TOLERANCE / tolerance:
            return False
        folds = rng.permutation(len(self.validation.rows)) % JACKKNIFE_FOLDS
        slope = self._slope(np.ones(len(folds), np.bool_))
        without_each_fold = [self._slope(folds != fold) for fold in range(JACKKNIFE_FOLDS)]
        standard_error = np.std(without_each_fold) * math.sqrt(JACKKNIFE_FOLDS - 1)
        gain = (slope + standard_error) * (received**-0.5 - total**-0.5)
        return bool(gain <= tolerance)

    def _slope(self, part: Mask) -> float:
        """Measured on a part of the validation rows. It is NaN if the metric is undefined there."""
        losses = self.validation.subset(part).curve_losses([p[part] for p in self.probabilities])
        x = np.power(self.sizes, -0.5)
        return float(np.cov(x, losses)[0, 1] / np.var(x, ddof=1))
