"""Scoring a model on test rows that stay at their sites.

Each site reduces its test rows to counts, which can be added over sites. Every metric follows from
them exactly, except AUC, for which probabilities in the same narrow bin count as tied.
"""

import math
from dataclasses import dataclass

import numpy as np

from pacwire.learning.metrics import SMALLEST_PROBABILITY, Metric, Predictions
from pacwire.learning.sample import Indices, Labels, Weights

LARGEST_LOSS = -math.log(SMALLEST_PROBABILITY)
FINE_EDGES = np.linspace(-LARGEST_LOSS, LARGEST_LOSS, 1023)  # of the log-odds
# Every bin gets noise of its own under a privacy budget, so there are few.
COARSE_EDGES = np.linspace(-5, 5, 21)


@dataclass(frozen=True, eq=False)
class ScoreSums:
    """The layout of one vector of sums: a confusion matrix, then what else the `metric` needs.

    That is two histograms of log-odds for each class under AUC, and the sum of the losses, in units
    of the largest, under log loss.
    """

    metric: Metric
    edges: Weights

    @property
    def sensitivity(self) -> float:
        """The most that one row can change the vector, in Euclidean length."""
        extra = {"auc": len(self._ranked_classes), "log-loss": 1}.get(self.metric.name, 0)
        return math.sqrt(1 + extra)

    def of(self, labels: Labels, predictions: Predictions) -> Weights:
        """The sums over these rows."""
        labels, classes = labels.astype(np.int64), self.metric.classes
        confusions = np.bincount(labels * classes + predictions.labels, minlength=classes**2)
        parts: list[Indices | Weights] = [confusions]
        if predictions.probabilities is not None:
            clipped = predictions.probabilities.clip(SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY)
            if self.metric.name == "auc":
                parts += [
                    self._histograms(labels == c, clipped[:, c]) for c in self._ranked_classes
                ]
            else:
                losses = -np.log(clipped[np.arange(len(labels)), labels])
                return np.append(parts[0], losses.sum() / LARGEST_LOSS)
        return np.concatenate(parts).astype(np.float64)

    def confusion(self, sums: Weights) -> Weights:
        """Rows of each true class, by predicted class."""
        classes = self.metric.classes
        return sums[: classes**2].reshape(classes, classes)

    def error(self, sums: Weights) -> float | None:
        confusion = self.confusion(sums)
        return _share(confusion.sum() - confusion.trace(), confusion.sum())

    def score(self, sums: Weights) -> float | None:
        """The metric, or None where it is undefined."""
        confusion = self.confusion(sums)
        if self.metric.name == "auc":
            histograms = sums[confusion.size :].reshape(-1, 2, len(self.edges) + 1)
            return _mean([_area_under_curve(*pair) for pair in histograms])
        if self.metric.name == "log-loss":
            rows = confusion.sum()
            return float(sums[-1] * LARGEST_LOSS / rows) if rows >= 1 else None
        return self._from_confusion(confusion)

    def recall_and_precision(self, sums: Weights) -> tuple[float | None, float | None]:
        """Those of the positive class, where there are two classes."""
        if self.metric.classes != 2:
            return None, None
        confusion, c = self.confusion(sums), self.metric.positive
        found = confusion[c, c]
        return _share(found, confusion[c].sum()), _share(found, confusion[:, c].sum())

    def class_counts(self, sums: Weights) -> Weights:
        counts: Weights = self.confusion(sums).sum(axis=1).clip(0)
        return counts

    def guessing(self, sums: Weights, shares: Weights) -> Weights:
        """The sums on the same rows of always guessing the commonest label, by these shares."""
        classes = np.arange(self.metric.classes)
        probabilities = shares[None] if self.metric.needs_probabilities else None
        guess = Predictions(np.array([shares.argmax()]), probabilities)
        one_row_of_each = np.array([self.of(classes[[c]], guess) for c in classes])
        return self.class_counts(sums) @ one_row_of_each

    @property
    def _ranked_classes(self) -> range:
        return range(1, 2) if self.metric.classes == 2 else range(self.metric.classes)

    def _histograms(self, is_of_class: Labels, probabilities: Weights) -> Indices:
        bins = len(self.edges) + 1
        places = self.edges.searchsorted(np.log(probabilities / (1 - probabilities)))
        return np.bincount(is_of_class * bins + places, minlength=2 * bins)

    def _from_confusion(self, confusion: Weights) -> float | None:
        correct, actual, predicted = confusion.diagonal(), confusion.sum(1), confusion.sum(0)
        present = np.flatnonzero(actual >= 1).tolist()
        if self.metric.name == "balanced-error":
            return _mean([_share(actual[c] - correct[c], actual[c]) for c in present])
        if self.metric.name == "f1":
            scored = [self.metric.positive] if self.metric.classes == 2 else present
            return _mean([_share(2 * correct[c], actual[c] + predicted[c]) for c in scored])
        return self.error(confusion.ravel())


def pool_neighbours(probabilities: Weights, size: int) -> Weights:
    """Replace each probability by the mean of a run of at least `size` that are next in order.

    One row's exact probability could show its features. This hardly changes how the rows rank.
    """
    ranks = probabilities.argsort(kind="stable").argsort()
    runs = np.minimum(ranks // size, max(len(ranks) // size - 1, 0))
    pooled: Weights = (np.bincount(runs, probabilities) / np.bincount(runs))[runs]
    return pooled


def _area_under_curve(negatives: Weights, positives: Weights) -> float | None:
    """The probability that a positive row is in a higher bin than a negative. Ties count half."""
    if min(negatives.sum(), positives.sum()) < 1:
        return None
    lower = negatives.cumsum() - negatives / 2
    return _share(positives @ lower, positives.sum() * negatives.sum())


def _share(part: float, whole: float) -> float | None:
    """Noisy counts can be negative, and the share is then outside 0 to 1."""
    return float(part / whole) if whole >= 1 else None


def _mean(values: list[float | None]) -> float | None:
    defined = [each for each in values if each is not None]
    return float(np.mean(defined)) if defined else None
