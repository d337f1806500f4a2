"""Scoring probabilities, in the user's metric, on rows that may have been sampled by class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from pacwire.learning import Sample
from pacwire.learning.metrics import Metric
from pacwire.learning.models.blend import (
    balancing_weights,
    favours_rare_classes,
    reweight_classes,
    sampling_weights,
)
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.learning.sizes import upper_limit

BRIER_WEIGHT = 1 / 4
SIGNIFICANCE = 0.05


@dataclass(frozen=True, eq=False)
class ValidationSet:
    """`class_shares` are those of the whole table, which the probabilities must be for too.

    A metric that counts wrong labels moves in jumps, and is noisy. The Brier score of the same
    probabilities is smooth, so it is used to steady such a metric.
    """

    rows: Sample
    metric: Metric
    class_shares: Weights

    def subset(self, part: Mask) -> "ValidationSet":
        return replace(self, rows=self.rows[part])

    def loss(self, probabilities: Weights) -> float:
        """The metric as a loss whose best value is 0, or NaN if these rows do not define it."""
        labels, probabilities = self.rows.labels[self._scored], probabilities[self._scored]
        return self.metric.loss(self.metric.of(labels, probabilities, self.class_shares))

    def loss_bound(self, probabilities: Weights) -> float:
        """An upper confidence limit for the loss, which is treated as a share of wrong rows."""
        counts = np.bincount(self.rows.labels, minlength=len(self.class_shares))
        rarest = counts[self.class_shares > 0].min()
        rows = int(rarest if favours_rare_classes(self.metric) else counts.sum())
        if math.isnan(loss := self.loss(probabilities)):
            return math.inf
        return upper_limit(math.ceil(loss * rows), rows, SIGNIFICANCE)

    def selection_loss(self, probabilities: Weights) -> float:
        """What a model is chosen by."""
        if math.isnan(loss := self.loss(probabilities)):
            return self._brier_score(probabilities)
        if self.metric.needs_probabilities:
            return loss
        return loss + BRIER_WEIGHT * self._brier_score(probabilities)

    def curve_losses(self, models: Sequence[Weights]) -> Weights:
        """The losses of successive models, given as their probabilities, for a learning curve."""
        if self.metric.needs_probabilities:
            return np.array([self.loss(probabilities) for probabilities in models])
        scores = np.array([self._brier_score(probabilities) for probabilities in models])
        rescaled: Weights = scores * self.loss(models[-1]) / (scores[-1] or 1)
        return rescaled

    def _brier_score(self, probabilities: Weights) -> float:
        """The mean squared error of the probabilities, with classes weighted as in the metric."""
        if not len(self.rows):
            return 0.0
        labels = self.rows.labels.astype(np.int64)
        class_weights = balancing_weights(self.metric, self.class_shares)
        errors = reweight_classes(probabilities, class_weights)
        errors[np.arange(len(labels)), labels] -= 1
        row_weights = (class_weights * sampling_weights(labels, self.class_shares))[labels]
        return float(np.average((errors**2).sum(axis=1), weights=row_weights))

    @cached_property
    def _scored(self) -> Indices:
        """F1 depends on how common each class is, so its rows are repeated to undo the sampling."""
        rows = np.arange(len(self.rows))
        if self.metric.name != "f1" or not len(rows):
            return rows
        labels = self.rows.labels.astype(np.int64)
        weights = sampling_weights(labels, self.class_shares)[labels]
        ends = np.rint(np.cumsum(weights / weights.min())).astype(np.int64)
        return rows.repeat(np.diff(ends, prepend=0))
