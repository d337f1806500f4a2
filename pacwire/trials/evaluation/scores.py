"""A model's scores on the test rows, with what is needed to compare two models in pairs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacwire.learning.metrics import ERROR, Metric, Predictions
from pacwire.learning.sample import Indices
from pacwire.worlds.holdout import Holdout

JACKKNIFE_BLOCKS = 20

WeightedPredictions = Sequence[tuple[Predictions, float]]
"""One model's predictions or, where several models are averaged, each one's with its weight."""


@dataclass(frozen=True)
class Scores:
    """Each score is None where it is undefined, as AUC is on rows of one class."""

    holdout: Holdout
    predictions: WeightedPredictions

    def score(self, rows: Indices | None = None) -> float | None:
        """The user's metric, on all the test rows or on some."""
        return self._mean(self.holdout.metric, rows)

    def error(self, rows: Indices | None = None) -> float | None:
        return self._mean(ERROR, rows)

    def recall_and_precision(self) -> tuple[float | None, float | None]:
        """Those of the positive class, where there are two classes."""
        if self.holdout.metric.classes != 2 or not self.predictions:
            return None, None
        positive = self.holdout.metric.positive
        is_positive = self.holdout.test.labels == positive
        flagged = np.average(
            [each.labels == positive for each, _ in self.predictions], 0, self._weights
        )
        found = float(flagged[is_positive].sum())
        return _share(found, is_positive.sum()), _share(found, flagged.sum())

    def jackknife(self) -> list[float | None]:
        """The score with each block of test rows left out in turn.

        Every model on a seed gets the same blocks. So the differences between two models' lists
        give the standard error of the difference between their scores, on the same rows.
        """
        rows = np.arange(len(self.holdout.test))
        groups = rows if self.holdout.groups is None else self.holdout.groups
        distinct, group_of_row = np.unique(groups, return_inverse=True)
        block_of_group = np.random.default_rng(0).permutation(len(distinct)) % JACKKNIFE_BLOCKS
        blocks = block_of_group[group_of_row]
        return [self.score(rows[blocks != block]) for block in np.unique(blocks)]

    @property
    def _weights(self) -> list[float]:
        return [weight for _, weight in self.predictions]

    def _mean(self, metric: Metric, rows: Indices | None) -> float | None:
        if not self.predictions:
            return None
        labels = self.holdout.test.labels
        values = [
            metric.evaluate(labels, each)
            if rows is None
            else metric.evaluate(labels[rows], each[rows])
            for each, _ in self.predictions
        ]
        mean = values[0] if len(values) == 1 else float(np.average(values, weights=self._weights))
        return None if math.isnan(mean) else mean


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
