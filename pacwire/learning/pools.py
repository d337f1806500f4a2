"""Classes over a pool, whose points are row numbers. The center holds the rows' features."""

import copy
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.learning.estimators import Estimator, encoder, reproducibly, seeded
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices, Labels, Points, Sample, Weights

FEW_ROWS = 100


@dataclass(frozen=True, eq=False)
class PoolModel:
    """It labels row numbers of its pool, or a two-dimensional array of any rows' features."""

    pool: "PoolLearner"
    classifier: Any

    def predict(self, points: Points) -> Labels:
        with reproducibly():
            labels = self.classifier.predict(self.pool.encoded(points))
        return label_space(self.pool.classes).cast(labels)

    def margins(self, points: Points) -> Weights:
        """How far the likeliest class leads the next, or 0 if the learner does not say."""
        scoring = getattr(self.classifier, "predict_proba", None)
        scoring = scoring or getattr(self.classifier, "decision_function", None)
        if scoring is None:
            return np.zeros(len(points))
        with reproducibly():
            scores = np.asarray(scoring(self.pool.encoded(points)), np.float64)
        if scores.ndim == 1:
            return np.abs(scores)
        return np.asarray(np.ptp(np.sort(scores)[:, -2:], axis=1))

    def __deepcopy__(self, memo: object) -> "PoolModel":
        """A checkpoint needs the classifier as it is now, and not another pool."""
        return PoolModel(self.pool, copy.deepcopy(self.classifier))


@dataclass(frozen=True, eq=False)
class PoolLearner:
    """An `estimator` on `points`, which are encoded once, by an encoder fitted to them all."""

    estimator: Estimator
    points: Points
    classes: int
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        """That of the estimator."""
        return self.estimator.dimension

    @cached_property
    def _encoder(self) -> Any:
        with reproducibly():
            return encoder(self.estimator.space).fit(self.points)

    @cached_property
    def _rows(self) -> Points:
        return self.encoded(self.points)

    def encoded(self, points: Points) -> Points:
        """Row numbers, or features, as the classifier sees them."""
        if points.ndim == 1:
            return self._rows[points]
        with reproducibly():
            return np.asarray(self._encoder.transform(points), np.float32)

    def fit(self, sample: Sample, weights: Weights | None = None) -> PoolModel:
        """A row's answers become weights or, for a learner that takes none, their commonest."""
        from sklearn.dummy import DummyClassifier
        from sklearn.utils.validation import has_fit_parameter

        classifier = seeded(self.estimator.classifier)
        weighted = has_fit_parameter(classifier, "sample_weight")
        points = sample.points
        labels: Indices = sample.labels.astype(np.int64)
        if points.ndim == 1:
            points, labels, weights = self._merged(points, labels, weights, weighted)
        if len(np.unique(labels)) > 1:
            weighting = {"sample_weight": weights} if weighted and weights is not None else {}
            # A learner may need more rows than it has been given so far, as nearest neighbours do.
            too_few = (ValueError,) if len(labels) < FEW_ROWS else ()
            with reproducibly(), suppress(*too_few):
                classifier.fit(encoded := self.encoded(points), labels, **weighting)
                classifier.predict(encoded[:1])
                return PoolModel(self, classifier)
        commonest = np.bincount(labels, minlength=1).argmax()
        return PoolModel(self, DummyClassifier().fit([[0]], [commonest]))

    def _merged(
        self, rows: Indices, labels: Indices, weights: Weights | None, weighted: bool
    ) -> tuple[Indices, Indices, Weights | None]:
        distinct, which = np.unique(rows, return_inverse=True)
        cells = np.bincount(which * self.classes + labels, weights, len(distinct) * self.classes)
        tally = cells.reshape(-1, self.classes)
        if not weighted:
            return distinct, tally.argmax(axis=1), None
        place, label = np.nonzero(tally)
        totals = tally[place, label].astype(np.float64)
        return distinct[place], label, None if (totals == 1).all() else totals
