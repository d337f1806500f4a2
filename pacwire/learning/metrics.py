"""The measures of a model's quality that a user can choose from."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pacwire.learning.sample import Hypothesis, Indices, Labels, Points, Sample, Weights

MetricName = Literal["error", "auc", "balanced-error", "f1", "log-loss"]
# One confident mistake then costs about 14, and does not swamp every other row.
SMALLEST_PROBABILITY = 1e-6


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's label for each row, and its probabilities if the metric needs them."""

    labels: Indices
    probabilities: Weights | None = None

    def __getitem__(self, rows: Indices | Labels) -> "Predictions":
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return Predictions(self.labels[rows], probabilities)


@dataclass(frozen=True)
class Metric:
    """A scikit-learn metric, with its direction and the way its values are written.

    With two classes, F1 is that of the class `positive`. `balancing` says how strongly the metric
    favours rare classes when a label is chosen: from 0 (not at all) to 1 (all classes equal).
    """

    name: str
    title: str
    higher_is_better: bool = False
    is_percentage: bool = False
    needs_probabilities: bool = False
    balancing: float = 0.0
    largest: float = 1.0
    classes: int = 2
    positive: int = 1

    def predictions(self, model: Hypothesis, points: Points) -> Predictions:
        """What this metric needs from a model."""
        labels = np.asarray(model.predict(points), np.int64)
        if not self.needs_probabilities:
            return Predictions(labels)
        return Predictions(labels, probabilities_of(model, points, self.classes))

    def score(self, model: Hypothesis, sample: Sample) -> float:
        """The metric's value for a model on a sample, or NaN where it is undefined."""
        return self.evaluate(sample.labels, self.predictions(model, sample.points))

    def of(self, labels: Labels, probabilities: Weights, shares: Weights | None = None) -> float:
        """The metric's value for a table of probabilities. `shares` is as for `decide`."""
        return self.evaluate(labels, Predictions(self.decide(probabilities, shares), probabilities))

    def evaluate(self, labels: Labels, predictions: Predictions) -> float:
        """The metric's value for predictions that have already been made."""
        if not len(labels):
            return math.nan
        with warnings.catch_warnings(action="ignore"):  # about classes that these rows lack
            return _SCORERS[self.name](self, labels.astype(np.int64), predictions)

    def decide(self, probabilities: Weights, shares: Weights | None = None) -> Indices:
        """The label that suits this metric, given each class's share of the training rows."""
        if shares is not None and self.balancing:
            probabilities = probabilities / np.where(shares > 0, shares, 1) ** self.balancing
        labels: Indices = probabilities.argmax(axis=1)
        return labels

    def loss(self, value: float) -> float:
        """The value turned so that lower is better. Only differences of these mean anything."""
        return 1 - value if self.higher_is_better else value

    def format(self, value: float) -> str:
        """A value as it is shown to users."""
        return f"{value:.1%}" if self.is_percentage else f"{value:.3f}"

    def format_difference(self, difference: float) -> str:
        """The size of a difference between two values, with its unit."""
        if self.is_percentage:
            points = f"{100 * abs(difference):.1f}"
            return "1 point" if points == "1.0" else f"{points} points"
        return f"{abs(difference):.3f}"


def probabilities_of(model: Hypothesis, points: Points, classes: int) -> Weights:
    """A row of class probabilities for each point. A model that has none is taken to be sure."""
    if not len(points):
        return np.zeros((0, classes))
    if (predict_proba := getattr(model, "predict_proba", None)) is None:
        return np.eye(classes)[np.asarray(model.predict(points), np.int64)]
    probabilities = np.asarray(predict_proba(points), np.float64)
    if probabilities.shape != (len(points), classes) or not np.isfinite(probabilities).all():
        raise ValueError(
            f"{type(model).__name__}.predict_proba must give a finite probability for each point "
            f"and each of the {classes} classes"
        )
    return probabilities


def _error(metric: Metric, labels: Indices, predictions: Predictions) -> float:
    return float((labels != predictions.labels).mean())


def _balanced_error(metric: Metric, labels: Indices, predictions: Predictions) -> float:
    from sklearn.metrics import balanced_accuracy_score

    return 1 - float(balanced_accuracy_score(labels, predictions.labels))


def _f1(metric: Metric, labels: Indices, predictions: Predictions) -> float:
    from sklearn.metrics import f1_score

    scored = [metric.positive] if metric.classes == 2 else np.unique(labels)
    value = f1_score(
        labels, predictions.labels, labels=scored, average="macro", zero_division=math.nan
    )
    return float(value)


def _auc(metric: Metric, labels: Indices, predictions: Predictions) -> float:
    """With more than two classes, the mean over the classes present of each against the rest."""
    from sklearn.metrics import roc_auc_score

    assert predictions.probabilities is not None
    present = np.unique(labels[labels < metric.classes])
    if len(present) < 2:
        return math.nan
    scored = present[1:] if metric.classes == 2 else present
    areas = [roc_auc_score(labels == c, predictions.probabilities[:, c]) for c in scored]
    return float(np.mean(areas))


def _log_loss(metric: Metric, labels: Indices, predictions: Predictions) -> float:
    from sklearn.metrics import log_loss

    assert predictions.probabilities is not None
    # The extra column is for test rows of a class that the training rows lack.
    padded = np.pad(predictions.probabilities, [(0, 0), (0, 1)]).clip(SMALLEST_PROBABILITY)
    padded /= padded.sum(axis=1, keepdims=True)
    return float(log_loss(labels, padded, labels=np.arange(metric.classes + 1)))


_SCORERS = {
    "error": _error,
    "auc": _auc,
    "balanced-error": _balanced_error,
    "f1": _f1,
    "log-loss": _log_loss,
}
ERROR = Metric("error", "error", is_percentage=True)
METRICS = {
    metric.name: metric
    for metric in (
        ERROR,
        Metric("auc", "AUC", higher_is_better=True, needs_probabilities=True),
        Metric("balanced-error", "balanced error", is_percentage=True, balancing=1),
        Metric("f1", "F1", higher_is_better=True, balancing=1 / 2),
        Metric("log-loss", "log loss", needs_probabilities=True, largest=math.inf),
    )
}
