"""Scores from sums over several sites equal scikit-learn's on the same rows."""

from dataclasses import replace

import numpy as np
import pytest

from pacwire.learning.metrics import METRICS, Predictions
from pacwire.learning.score_sums import COARSE_EDGES, FINE_EDGES, ScoreSums


def made_up(name, classes, rows=900):
    rng = np.random.default_rng(classes)
    metric = replace(METRICS[name], classes=classes)
    probabilities = rng.dirichlet(np.ones(classes), rows)
    labels = np.array([rng.choice(classes, p=each) for each in probabilities])
    kept = probabilities if metric.needs_probabilities else None
    return metric, labels, Predictions(probabilities.argmax(axis=1), kept)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_sums_over_sites_give_the_metric_of_all_their_rows(name, classes):
    metric, labels, predictions = made_up(name, classes)
    layout = ScoreSums(metric, FINE_EDGES)
    sites = np.array_split(labels.argsort(), 5)  # most have one class only
    sums = sum(layout.of(labels[own], predictions[own]) for own in sites)
    assert layout.score(sums) == pytest.approx(metric.evaluate(labels, predictions), abs=5e-4)

    shares = np.bincount(labels) / len(labels)
    guesses = Predictions(np.full(len(labels), shares.argmax()), np.tile(shares, (len(labels), 1)))
    expected = metric.evaluate(labels, guesses)
    assert layout.score(layout.guessing(sums, shares)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_the_sensitivity_is_what_the_worst_row_adds(name, classes):
    metric, labels, predictions = made_up(name, classes, rows=50)
    if predictions.probabilities is not None:
        predictions.probabilities[0] = np.eye(classes)[(labels[0] + 1) % classes]
    layout = ScoreSums(metric, COARSE_EDGES)
    added = [np.linalg.norm(layout.of(labels[[i]], predictions[[i]])) for i in range(50)]
    assert max(added) == pytest.approx(layout.sensitivity)
