"""Scores on a user's table, against scikit-learn and counts by hand."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn import metrics

import pacwire
from pacwire.learning import Column, Sample, Vectors
from pacwire.learning.hypotheses import Constant
from pacwire.learning.metrics import METRICS
from pacwire.learning.reference import ReferenceLearner
from pacwire.worlds.holdout import Holdout
from pacwire.worlds.metric import choose_metric

HERE = {"label": "y", "backend": "inprocess"}


@dataclass
class Ramp:
    """The first column is the probability of the second class."""

    def predict_proba(self, points):
        return np.column_stack([1 - points[:, 0], points[:, 0]])

    def predict(self, points):
        return points[:, 0] > 0.5


def ramp(net):
    return Ramp()


def ramp_table(rows, power, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0.01, 0.99, rows).round(3)
    return pd.DataFrame({"x": x, "y": (rng.random(rows) < x**power).astype(int)})


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("error", lambda y, p: metrics.zero_one_loss(y, p > 0.5)),
        ("auc", metrics.roc_auc_score),
        ("balanced-error", lambda y, p: 1 - metrics.balanced_accuracy_score(y, p > 0.5)),
        ("f1", lambda y, p: metrics.f1_score(y, p > 0.5)),
        ("log-loss", metrics.log_loss),
    ],
)
def test_each_metric_is_scikit_learns(name, expected):
    test = ramp_table(200, 2, seed=1)
    given = {"test": test, "metric": name, "protocols": ramp, "rivals": False}
    [result] = pacwire.tradeoff(ramp_table(300, 2), **given, **HERE).results
    assert (result.metric, result.score) == (name, approx(expected(test.y, test.x), rel=1e-4))
    assert result.curve[-1]["score"] == result.score
    assert result.test_error == approx(((test.x > 0.5) != test.y).mean())
    assert result.recall == approx(metrics.recall_score(test.y, test.x > 0.5))
    assert result.precision == approx(metrics.precision_score(test.y, test.x > 0.5))
    sign = -1 if name in ("auc", "f1") else 1
    assert result.target == approx(result.reference_score + sign * 0.01)
    assert result.success == (sign * result.score <= sign * result.target)


@pytest.mark.parametrize(
    ("ones", "name", "positive"), [(16, "error", 1), (15, "auc", 1), (90, "auc", 0)]
)
def test_the_default_is_auc_where_one_label_covers_85_percent(ones, name, positive):
    metric, notes = choose_metric(None, np.arange(100) < ones, 2)
    assert (metric.name, metric.positive, bool(notes)) == (name, positive, name == "auc")
    assert choose_metric("f1", np.arange(100) < ones, 2, named_positive=True)[0].positive == 1


def keep_own_commonest(me):
    me.keep(Constant(bool(me.own_rows().labels.mean() > 0.5)))


def own_commonest(net):
    net.locally(keep_own_commonest)


def always_false(net):
    return Constant(False)


def two_sites(sizes, positives):
    y = np.concatenate([np.arange(n) < ones for n, ones in zip(sizes, positives, strict=True)])
    x = np.random.default_rng(sum(sizes)).random(len(y))
    return pd.DataFrame({"site": np.repeat(["a", "b"], sizes), "x": x, "y": y.astype(int)})


def test_real_sites_are_scored_on_their_own_test_rows():
    given = {"test": two_sites([40, 10], [4, 7]), "player": "site", "rivals": False}
    protocols = [always_false, own_commonest]
    table = two_sites([100, 50], [10, 40])
    shared, alone = pacwire.tradeoff(table, protocols=protocols, **given, **HERE).results
    assert [(p.test_rows, p.error) for p in shared.players] == [(40, 0.1), (10, 0.7)]
    assert [p.score for p in alone.players] == [0.1, 0.3]
    assert (shared.test_error, alone.test_error) == (11 / 50, 7 / 50)


def test_simulated_sites_models_are_averaged_by_the_sites_sizes():
    given = {"test": two_sites([50, 0], [10, 0]).drop(columns="site"), "rivals": False}
    table = two_sites([300, 0], [140, 0]).drop(columns="site")
    settings = {"world.players": 5}
    [result] = pacwire.tradeoff(
        table, protocols=own_commonest, settings=settings, **given, **HERE
    ).results
    errors = [0.8 if h.predict(table)[0] == "1" else 0.2 for h in result.classifiers.values()]
    sizes = [player.examples_drawn for player in result.players]
    assert result.test_error == approx(np.average(errors, weights=sizes))
    assert result.test_error != approx(np.mean(errors))
    assert sum(player.test_rows for player in result.players) == 50


@pytest.mark.parametrize(
    ("rule", "kind"), [(np.sum, "logistic regression"), (np.prod, "boosted trees")]
)
def test_the_reference_is_the_better_of_trees_and_a_linear_model(rule, kind):
    points = np.random.default_rng(0).normal(size=(400, 2)).astype(np.float32)
    rows = Sample(points, rule(points, axis=1) > 0)
    learner = ReferenceLearner(Vectors((Column(),) * 2), METRICS["error"])
    model = learner.fit(rows)
    assert (model.kind, rows.error_of(model) < 0.1) == (kind, True)
    assert learner.fit(rows[::-1]) is model
    copy = learner.unpack(learner.pack(model))
    assert (copy.predict_proba(points) == model.predict_proba(points)).all()


def test_the_reference_favours_a_rare_class_when_the_metric_does():
    given = {"protocols": "send-all", "metric": "balanced-error", "rivals": False}
    [result] = pacwire.tradeoff(ramp_table(1500, 12), **given, **HERE).results
    assert result.score == result.reference_score < 0.2


def test_doing_nothing_and_sending_everything_are_always_candidates():
    table = ramp_table(1000, 1).assign(site=np.arange(1000) % 2)
    run = pacwire.tradeoff(table, player="site", protocols=always_false, **HERE)
    assert [result.protocol for result in run.results] == ["always_false"]
    assert [result.protocol for result in run.rivals] == ["local", "send-all"]
    assert run.baseline == {
        "protocol": "send-all",
        "unit": "link_bits",
        "cost": run.rivals[1].cost.link_bits,
    }


@pytest.mark.parametrize(("sites", "advised"), [(2, "local"), (40, "send-all")])
def test_collaborating_pays_only_where_a_site_on_all_its_rows_does_worse(sites, advised):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2400, 8)).round(2)).add_prefix("x")
    table = table.assign(y=table.sum(axis=1) > 0, site=np.arange(2400) % sites)
    given = {"protocols": ["local-doubling", "send-all"], "settings": {"epsilon": 0.2}}
    run = pacwire.collaborate(table, player="site", learner="halfspace", **given, **HERE)
    assert run.advice["protocol"] == advised


def test_a_rare_outcome_is_not_called_settled_by_its_low_error():
    rng = np.random.default_rng(1)
    table = pd.DataFrame(rng.normal(size=(1600, 8)).round(1)).add_prefix("x")
    risk = 1 / (1 + np.exp(3.7 - 0.45 * table.sum(axis=1)))
    table = table.assign(y=rng.random(1600) < risk, site=np.arange(1600) % 8)
    given = {"player": "site", "protocols": "local", "learner": "logistic"}
    for seed in range(3):
        run = pacwire.tradeoff(table, seed=seed, **given, **HERE)
        assert (run.results[0].metric, run.advice["protocol"] != "local") == ("auc", True)


def test_the_reference_on_true_labels_is_not_the_remembered_one_on_wrong_labels():
    points = np.linspace(-1, 1, 40, dtype=np.float32)[:, None]
    clean, flipped = Sample(points, points[:, 0] > 0), Sample(points, points[:, 0] < 0)
    learner = ReferenceLearner(Vectors((Column(),)), METRICS["error"])
    holdout = Holdout(
        hypotheses=learner, metric=METRICS["error"], training=flipped, clean=clean, test=clean
    )
    predicted = [holdout.reference(rows).predictions.labels for rows in (flipped, clean)]
    assert (predicted != clean.labels).mean(axis=1) == approx([1, 0], abs=0.1)
