"""A weighted mean of several learners' probabilities."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.learners import fit_learner
from pacwire.learning.sample import Labels, Points, Sample, Weights


@dataclass(frozen=True, eq=False)
class Blend:
    """It is fitted when it is first used, because binned rows are far smaller than fitted trees.

    `weights` gives each learner's weight by name, and `class_shares` each class's share of the
    whole table. If the rows were sampled by class, the probabilities are corrected for that.
    """

    weights: Mapping[str, float]
    binned: Sample
    quantizer: Quantizer
    metric: Metric
    class_shares: Weights
    is_sampled_by_class: bool = False

    def predict_proba(self, points: Points) -> Weights:
        """The last answer is kept, because scoring asks for both labels and probabilities."""
        key = points.shape, hashlib.sha256(points.tobytes()).digest()
        if key not in self._last_answer:
            self._last_answer.clear()
            self._last_answer[key] = self._compute_probabilities(points)
        return self._last_answer[key].copy()

    @cached_property
    def _last_answer(self) -> dict[object, Weights]:
        return {}

    def _compute_probabilities(self, points: Points) -> Weights:
        classes = len(self.class_shares)
        probabilities = np.zeros((len(points), classes))
        for name, weight in self.weights.items():
            fitted = fit_learner(name, self.binned, self.quantizer, classes)
            probabilities += weight * fitted.predict_proba(points)
        if not self.is_sampled_by_class:
            return probabilities
        return reweight_classes(
            probabilities, sampling_weights(self.binned.labels, self.class_shares)
        )

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)


def sampling_weights(labels: Labels, class_shares: Weights) -> Weights:
    """For each class, its share of the table over its share of these sampled labels."""
    counts = np.bincount(labels, minlength=len(class_shares))
    weights: Weights = np.where(counts > 0, class_shares * len(labels) / np.maximum(counts, 1), 1)
    return weights


def reweight_classes(probabilities: Weights, class_weights: Weights) -> Weights:
    """The probabilities once each class's prior has been multiplied by its weight."""
    weighted = probabilities * class_weights
    normalised: Weights = weighted / weighted.sum(axis=1, keepdims=True)
    return normalised


def balancing_weights(metric: Metric, class_shares: Weights) -> Weights:
    """How much one row of each class counts in a metric. In AUC, all classes count equally."""
    power = 1 if metric.name == "auc" else metric.balancing
    weights: Weights = np.where(class_shares > 0, class_shares, 1) ** -power
    return weights


def favours_rare_classes(metric: Metric) -> bool:
    return metric.name == "auc" or metric.balancing > 0
