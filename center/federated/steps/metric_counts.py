"""Measuring a metric on validation rows that stay at their sites.

Each site reduces its rows to a few counts. The center adds those up, and computes the metric from
the sums. A mean of the sites' own scores would be wrong, and undefined at a site with one class.
"""

import math

import numpy as np

from pacwire.learning.metrics import SMALLEST_PROBABILITY, Metric
from pacwire.learning.sample import Indices, Labels, Weights

# AUC comes from histograms of each class's log-odds, relative to its share of the rows.
LOG_ODDS_EDGES = np.linspace(-4, 4, 15)
# The sum of the log losses is sent in these units. One row adds at most 14 × 8 of them.
UNITS_PER_NAT = 8
LARGEST_PER_ROW = math.ceil(-math.log(SMALLEST_PROBABILITY) * UNITS_PER_NAT)


def count_for_metric(
    metric: Metric, labels: Labels, probabilities: Weights, class_shares: Weights
) -> Indices:
    """One site's counts. Error needs none beyond the mistakes, which every site reports anyway."""
    labels, classes = labels.astype(np.int64), len(class_shares)
    if metric.name == "error":
        return np.zeros(0, np.int64)
    if metric.name == "log-loss":
        own = probabilities[np.arange(len(labels)), labels].clip(SMALLEST_PROBABILITY)
        return np.array([round(-UNITS_PER_NAT * np.log(own).sum())])
    if metric.name == "auc":
        return _histograms(labels, probabilities, class_shares).ravel()
    predicted = metric.decide(probabilities, class_shares)
    parts = labels, predicted, labels[predicted == labels]
    return np.concatenate([np.bincount(part, minlength=classes) for part in parts])


def loss_from_counts(metric: Metric, counts: Indices, mistakes: int, rows: int) -> float:
    """The metric as a loss, from the sums over sites. It is the error where that is undefined."""
    error = mistakes / max(rows, 1)
    if metric.name == "error":
        return error
    if metric.name == "log-loss":
        return float(counts[0] / UNITS_PER_NAT / max(rows, 1))
    if metric.name == "auc":
        histograms = counts.reshape(-1, 2, len(LOG_ODDS_EDGES) + 1)
        scores = [_auc(*pair) for pair in histograms if pair.any(axis=1).all()]
    else:
        actual, predicted, correct = counts.reshape(3, -1)
        scored = np.flatnonzero(actual)
        if metric.name == "f1" and metric.classes == 2:
            scored = scored[scored == metric.positive]
        is_f1 = metric.name == "f1"
        scores = [
            correct[c] / ((actual[c] + predicted[c]) / 2 if is_f1 else actual[c]) for c in scored
        ]
    return 1 - float(np.mean(scores)) if scores else error


def _histograms(labels: Indices, probabilities: Weights, class_shares: Weights) -> Indices:
    """For each class: the histogram of the other classes' rows, and that of its own."""
    from scipy.special import logit

    bounds = SMALLEST_PROBABILITY, 1 - SMALLEST_PROBABILITY
    log_odds = logit(probabilities.clip(*bounds)) - logit(class_shares.clip(*bounds))
    bins = LOG_ODDS_EDGES.searchsorted(log_odds)
    histograms = np.zeros((len(class_shares), 2, len(LOG_ODDS_EDGES) + 1), np.int64)
    for c, histogram in enumerate(histograms):
        np.add.at(histogram, ((labels == c).astype(np.int64), bins[:, c]), 1)
    return histograms[1:] if len(class_shares) == 2 else histograms


def _auc(negatives: Indices, positives: Indices) -> float:
    """The probability that a positive row is in a higher bin than a negative. Ties count half."""
    lower = negatives.cumsum() - negatives / 2
    return float(positives @ lower / (positives.sum() * negatives.sum()))
