"""Learning from a pool of rows. A point is a row's number, since the center has the features."""

import copy
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.learning.estimators import Estimator, encoder, reproducibly, seeded
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import ERROR, Metric
from pacwire.learning.sample import Indices, Labels, Points, Sample, Weights

FEW_ROWS = 100  # with fewer, a learner that fails to fit is taken to need more rows


@dataclass(frozen=True, eq=False)
class PoolModel:
    """A trained classifier. Its points are row numbers of the pool, or a 2-D array of features.

    `seen_classes` lists the classes that were among its training labels, in order.
    """

    pool: "PoolLearner"
    classifier: Any
    seen_classes: Indices

    def predict(self, points: Points) -> Labels:
        """Return the likeliest classes, or favour rare ones if the pool's metric does."""
        if self.pool.metric.balancing:
            labels = self.pool.metric.decide(self.predict_proba(points), self._class_shares)
        else:
            with reproducibly():
                labels = self.classifier.predict(self.pool.encoded(points))
        return label_space(self.pool.classes).cast(labels)

    def predict_proba(self, points: Points) -> Weights:
        """Return an array of shape (rows, classes). A class that it never saw has probability 0.

        A classifier that only has `decision_function` gives the softmax of it, which ranks rows
        rightly but is not calibrated. One with neither method gives 1 to the class it predicts.
        """
        from scipy.special import softmax

        probabilities = np.zeros((len(points), self.pool.classes))
        rows = self.pool.encoded(points)
        with reproducibly():
            if hasattr(self.classifier, "predict_proba"):
                probabilities[:, self.seen_classes] = self.classifier.predict_proba(rows)
            elif hasattr(self.classifier, "decision_function"):
                scores = np.asarray(self.classifier.decision_function(rows), np.float64)
                if scores.ndim == 1:  # with two classes, only the second is scored
                    scores = np.column_stack([np.zeros(len(scores)), scores])
                probabilities[:, self.seen_classes] = softmax(scores, axis=1)
            else:
                predicted = np.asarray(self.classifier.predict(rows), np.int64)
                probabilities[np.arange(len(points)), predicted] = 1
        return probabilities

    def margins(self, points: Points) -> Weights:
        """Return how far the likeliest class leads the next, or 0 if there are no scores."""
        scoring = getattr(self.classifier, "predict_proba", None)
        scoring = scoring or getattr(self.classifier, "decision_function", None)
        if scoring is None:
            return np.zeros(len(points))
        with reproducibly():
            scores = np.asarray(scoring(self.pool.encoded(points)), np.float64)
        if scores.ndim == 1:
            return np.abs(scores)
        return np.asarray(np.ptp(np.sort(scores)[:, -2:], axis=1))

    @cached_property
    def _class_shares(self) -> Weights:
        """Estimated over the whole pool, since the rows chosen for labelling are no fair sample."""
        shares: Weights = self.predict_proba(np.arange(len(self.pool.points))).mean(axis=0)
        return shares

    def __deepcopy__(self, memo: object) -> "PoolModel":
        """Copy the classifier but share the pool, which is large and never changes."""
        return PoolModel(self.pool, copy.deepcopy(self.classifier), self.seen_classes)


@dataclass(frozen=True, eq=False)
class PoolLearner:
    """An `estimator` on `points`, which are encoded once, by an encoder fitted to them all."""

    estimator: Estimator
    points: Points
    classes: int
    metric: Metric = ERROR
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        """The estimator's nominal VC dimension, for sample sizes."""
        return self.estimator.dimension

    @cached_property
    def _encoder(self) -> Any:
        with reproducibly():
            return encoder(self.estimator.space).fit(self.points)

    @cached_property
    def _rows(self) -> Points:
        return self.encoded(self.points)

    def encoded(self, points: Points) -> Points:
        """Turn row numbers, or features, into the classifier's input."""
        if points.ndim == 1:
            return self._rows[points]
        with reproducibly():
            return np.asarray(self._encoder.transform(points), np.float32)

    def fit(self, sample: Sample, weights: Weights | None = None) -> PoolModel:
        """Fit the estimator. If it cannot be fitted yet, the model predicts the commonest label."""
        from sklearn.dummy import DummyClassifier
        from sklearn.utils.validation import has_fit_parameter

        classifier = seeded(self.estimator.classifier)
        weighted = has_fit_parameter(classifier, "sample_weight")
        points = sample.points
        labels: Indices = sample.labels.astype(np.int64)
        if points.ndim == 1:
            points, labels, weights = self._merge_repeats(points, labels, weights, weighted)
        if len(np.unique(labels)) > 1:
            weighting = {"sample_weight": weights} if weighted and weights is not None else {}
            # A learner may need more rows than it has been given so far, as nearest neighbours do.
            too_few = (ValueError,) if len(labels) < FEW_ROWS else ()
            with reproducibly(), suppress(*too_few):
                classifier.fit(encoded := self.encoded(points), labels, **weighting)
                classifier.predict(encoded[:1])
                return PoolModel(self, classifier, np.unique(labels))
        commonest = np.bincount(labels, minlength=1).argmax()
        return PoolModel(self, DummyClassifier().fit([[0]], [commonest]), np.array([commonest]))

    def _merge_repeats(
        self, rows: Indices, labels: Indices, weights: Weights | None, weighted: bool
    ) -> tuple[Indices, Indices, Weights | None]:
        """Turn a row's repeated labels into weights or, if the learner takes none, a majority."""
        distinct, which = np.unique(rows, return_inverse=True)
        cells = np.bincount(which * self.classes + labels, weights, len(distinct) * self.classes)
        tally = cells.reshape(-1, self.classes)
        if not weighted:
            return distinct, tally.argmax(axis=1), None
        place, label = np.nonzero(tally)
        totals = tally[place, label].astype(np.float64)
        return distinct[place], label, None if (totals == 1).all() else totals
