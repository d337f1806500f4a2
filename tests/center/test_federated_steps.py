"""The rules that the protocols for a table across sites validate, sample and stop by."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit, softmax

from pacwire.center.federated.boundary_rows import should_stop
from pacwire.center.federated.steps.learning_curve import LearningCurve
from pacwire.center.federated.steps.metric_counts import count_for_metric, loss_from_counts
from pacwire.center.federated.steps.sampling import plan_batch
from pacwire.center.federated.steps.validation_set import ValidationSet
from pacwire.center.federated.steps.validation_state import count_stale_rounds
from pacwire.learning import Sample
from pacwire.learning.metrics import METRICS


def test_boundary_rows_stops_six_rounds_after_the_last_real_improvement():
    errors = [0.30, 0.20, 0.21, 0.15, 0.16, 0.149, 0.15, 0.148, 0.17, 0.149, 0.14]
    stale = [count_stale_rounds(errors[:n], 0.0025) for n in range(1, len(errors) + 1)]
    assert stale == [0, 0, 1, 0, 1, 2, 3, 4, 5, 6, 0]
    assert [should_stop(rounds, 2000, 10_000, 0.01) for rounds in stale].index(True) == 9


@pytest.mark.parametrize(
    ("stale_rounds", "rows", "cost_fraction", "stops"),
    [
        (9, 999, 0.01, False),  # too few rows to judge by
        (1, 999, 0.11, True),  # it has become costly
        (0, 999, 0.11, False),
        (0, 4999, 0.01, False),
        (0, 5000, 0.01, True),  # half the rows
    ],
)
def test_the_other_reasons_for_boundary_rows_to_stop(stale_rounds, rows, cost_fraction, stops):
    assert should_stop(stale_rounds, rows, 10_000, cost_fraction) == stops


def written_curve(slope, noise=0.0):
    """Four models whose log loss is 0.1 + slope/√rows, with some noise from row to row."""
    sizes, rng = [2500, 4000, 6000, 10_000], np.random.default_rng(0)
    rows = Sample(np.zeros((1000, 1)), np.ones(1000, bool))
    losses = [
        0.1 + slope / np.sqrt(n) + noise * np.resize([1, -1], 1000) * (n == 2500) for n in sizes
    ]
    probabilities = [np.column_stack([1 - np.exp(-loss), np.exp(-loss)]) for loss in losses]
    validation = ValidationSet(rows, METRICS["log-loss"], np.array([0.5, 0.5]))
    curve = LearningCurve(sizes, probabilities, validation)
    return lambda *arguments: curve.has_levelled_off(*arguments, rng)


def test_a_sample_stops_when_the_gain_left_is_within_the_tolerance():
    # From 40,000 rows to 160,000, the gain is slope × (1/200 − 1/400).
    assert written_curve(3.9)(40_000, 160_000, 0.01)
    assert not written_curve(4.1)(40_000, 160_000, 0.01)
    assert written_curve(4.1)(40_000, 160_000, 0.011)
    assert not written_curve(3.9, noise=0.15)(40_000, 160_000, 0.01)
    assert not written_curve(0)(11_000, 160_000, 0.01)
    assert written_curve(0)(11_000, 160_000, 0.02)


def test_classes_are_sampled_equally_until_one_runs_out():
    strata = np.array([[900, 30], [300, 90]])
    first = plan_batch(80, strata, np.zeros_like(strata))
    assert first.tolist() == [[30, 10], [10, 30]]
    assert plan_batch(280, strata, first).tolist() == [[150, 20], [50, 60]]


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", METRICS)
def test_the_sums_of_the_sites_counts_give_the_metric(name, classes):
    rng, metric = np.random.default_rng(0), replace(METRICS[name], classes=classes)
    probabilities = softmax(rng.normal(size=(3000, classes)) - np.arange(classes), axis=1)
    labels = rng.multinomial(1, probabilities).argmax(axis=1)
    shares = np.bincount(labels) / len(labels)
    sites = np.array_split(labels.argsort(), 5)  # some see one class only
    counts = sum(count_for_metric(metric, labels[i], probabilities[i], shares) for i in sites)
    mistakes = (probabilities.argmax(axis=1) != labels).sum()
    expected = metric.loss(metric.of(labels, probabilities, shares))
    assert loss_from_counts(metric, counts, mistakes, 3000) == approx(expected, abs=0.008)


@pytest.mark.parametrize("name", ["auc", "balanced-error", "f1"])
def test_a_sample_with_equal_classes_is_scored_as_the_whole_table(name):
    rng = np.random.default_rng(0)
    risk = expit(2 * rng.normal(size=40_000) - 4)
    rows, probabilities = Sample(risk, rng.random(40_000) < risk), np.column_stack([1 - risk, risk])
    whole = ValidationSet(rows, METRICS[name], np.bincount(rows.labels) / len(rows))
    part = rows.labels | (rng.random(len(rows)) < 0.08)
    assert whole.subset(part).loss(probabilities[part]) == approx(
        whole.loss(probabilities), abs=0.02
    )
