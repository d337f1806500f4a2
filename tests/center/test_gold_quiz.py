"""Protocols that may buy a few true labels, and stopping rules that follow the metric."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import mean, once, trials
from pools import FOUR, TWO, pool, table

from pacwire.center.labelling.gold_quiz import gold_quiz
from pacwire.center.labelling.steps.active_learning import ActiveLearner
from pacwire.learning import Sample
from pacwire.learning.metrics import METRICS
from pacwire.protocol import CrowdNetwork
from pacwire.trials.prepare import prepare

WITH_GOLD = [("gold-quiz", {}), ("race-and-learn", {"options.gold": 20})]


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.fixture
def calls(monkeypatch):
    """The (worker, row) pairs of each call to `label`, and the rows given to `golden`."""
    seen = {"label": [], "golden": []}
    label, golden = CrowdNetwork.label, CrowdNetwork.golden

    def spy_on_label(net, workers, rows):
        seen["label"].append(list(zip(workers.tolist(), rows.tolist(), strict=True)))
        return label(net, workers, rows)

    def spy_on_golden(net, rows):
        seen["golden"] += rows.tolist()
        return golden(net, rows)

    monkeypatch.setattr(CrowdNetwork, "label", spy_on_label)
    monkeypatch.setattr(CrowdNetwork, "golden", spy_on_golden)
    return seen


@pytest.mark.parametrize(("protocol", "settings"), WITH_GOLD)
def test_the_ledger_equals_an_independent_count(protocol, settings, calls):
    cost = once(pool(TWO), protocol, settings).cost
    pairs = [pair for call in calls["label"] for pair in call]
    assert cost.labels == len(pairs) == len(set(pairs))
    assert cost.golden_queries == len(calls["golden"]) == len(set(calls["golden"])) == 20
    assert cost.rounds == sum(map(bool, calls["label"]))
    # 1,800 rows take 11 bits to name, and an answer takes 1. True labels cross no wire.
    assert cost.total_bits == cost.link_bits == 12 * len(pairs)


@pytest.mark.parametrize(("gold", "rounds"), [(20, 4), (30, 5), (200, 5)])
def test_perfect_workers_take_one_wave_of_the_quiz(gold, rounds):
    result = once(pool(TWO, experts=0, noise=0.0), "gold-quiz", {"options.gold": gold})
    quiz = result.phases["quiz"]
    assert (quiz.labels, quiz.rounds) == (8 * min(gold, 40), rounds)
    assert result.phases["gold"].golden_queries == result.cost.golden_queries == gold
    assert result.phases["label"].rounds == len(result.curve)


def test_a_worker_who_misses_an_early_question_is_asked_no_more(calls):
    once(pool(TWO), "gold-quiz", {"options.budget": 200})
    crowd = prepare(pool(TWO), "gold-quiz").world.populate(0)
    workers, rows = np.transpose(calls["label"][0])
    missed = set(workers[crowd.answer(workers, rows) != crowd.truth(rows)])
    assert 0 < len(missed) < 8
    assert {worker for worker, _ in calls["label"][1]} == set(workers) - missed


@pytest.mark.parametrize(
    ("frame", "world", "most_labels", "most_rounds"),
    [
        (TWO, {}, 2500, 50),
        (FOUR, {}, 3000, 50),
        (TWO, {"experts": 0, "noise": 0.3}, 12_000, 110),
        slow(TWO, {"experts": 0, "noise": 0.1, "gang": 0.7}, 3000, 50),
        slow(TWO, {"difficulty": 0.3}, 4000, 70),
        slow(table(2400, classes=12), {"experts": 60}, 4000, 50),
        # With many classes the search is short. Where it finds no expert, workers vote.
        slow(table(2400, classes=12), {"experts": 0}, 8000, 70),
    ],
)
def test_it_stops_by_itself_near_the_true_label_model(frame, world, most_labels, most_rounds):
    def told_no_rates(net):
        net.setting = replace(net.setting, mean_noise=None, best_noise=None, alpha=None)
        return gold_quiz(net)

    results = trials(pool(frame, **world), told_no_rates, 3)
    assert {result.status for result in results} == {"ok"}
    assert np.mean([r.test_error - r.reference_error for r in results]) <= 0.02
    assert mean(results, "labels") < most_labels
    assert mean(results, "rounds") < most_rounds


def test_with_no_gold_only_race_and_learn_runs():
    refused = once(pool(TWO), "gold-quiz", {"options.gold": 0})
    assert (refused.status, refused.cost.labels) == ("infeasible", 0)
    assert "options.gold is 0" in refused.notes[0]
    short = {"options.budget": 300}
    zero, unset = (once(pool(TWO), "race-and-learn", short | g) for g in ({"options.gold": 0}, {}))
    assert (zero.transcript, zero.cost.golden_queries) == (unset.transcript, 0)


@pytest.mark.parametrize("protocol", ["gold-quiz", "race-and-learn"])
@pytest.mark.parametrize(("gold", "charged"), [(1, 1), (5000, 300)])
def test_any_amount_of_gold_gives_a_model(protocol, gold, charged):
    result = once(pool(table(400), experts=0, noise=0.1), protocol, {"options.gold": gold})
    assert (result.status, result.cost.golden_queries) == ("ok", charged)
    assert result.test_error <= result.reference_error + 0.04
    assert (result.cost.labels == 0) == (charged == 300)


@pytest.mark.parametrize(("protocol", "settings"), WITH_GOLD)
@pytest.mark.parametrize(
    ("limit", "value", "labels"),
    [("options.budget", 3, 3), ("options.budget", 500, 500), ("limits.link_bits", 1210, 100)],
)
def test_a_budget_is_spent_to_the_label(protocol, settings, limit, value, labels):
    result = once(pool(TWO), protocol, settings | {limit: value})
    assert (result.status, result.cost.labels) == ("budget-spent", labels)
    assert f"{limit} = {value:,}" in result.notes[-1]
    assert result.test_error == result.curve[-1]["error"]


@pytest.mark.parametrize(("limit", "workers", "status"), [(60, 300, "ok"), (3, 40, "budget-spent")])
def test_no_worker_passes_the_task_limit(limit, workers, status):
    world = pool(TWO, workers=workers, experts=workers // 5)
    result = once(world, "gold-quiz", {"options.task_limit": limit})
    assert (result.status, max(result.load.values())) == (status, limit)
    assert status != "ok" or result.test_error <= result.reference_error + 0.02


@pytest.mark.slow
def test_race_and_learn_finds_its_workers_sooner_with_gold():
    def labels_to_target(settings):
        results = trials(pool(TWO), "race-and-learn", 8, settings)
        return np.median([result.to_target for result in results])

    assert labels_to_target({"options.gold": 20}) < 0.75 * labels_to_target({})


def test_gold_saves_race_and_learn_from_a_gang_that_is_the_majority():
    world = pool(TWO, experts=0, noise=0.1, gang=0.7)
    assert once(world, "race-and-learn").test_error > 0.9
    assert once(world, "race-and-learn", {"options.gold": 20}).test_error < 0.1


def rare_and_noisy(rows, seed):
    """3% of the rows are positive, and no row is likely to be: the best label is always 0."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(rows, 20))
    chance = 1 / (1 + np.exp(3.9 - 0.7 * points[:, 0] - 0.6 * points[:, 1]))
    return Sample(points, rng.random(rows) < chance)


@pytest.mark.parametrize("protocol", [slow("gold-quiz"), slow("race-and-learn")])
def test_with_a_rare_class_it_goes_on_until_the_auc_is_reached(protocol, monkeypatch):
    models, refit = [], ActiveLearner.refit

    def keep_model(learner):
        models.append(refit(learner))
        return models[-1]

    monkeypatch.setattr(ActiveLearner, "refit", keep_model)
    rows, fresh = rare_and_noisy(12_000, seed=1), rare_and_noisy(100_000, seed=2)
    frame = pd.DataFrame(rows.points).add_prefix("x").assign(label=rows.labels.astype(int))
    auc = METRICS["auc"]

    def auc_lost(**chosen):
        experiment = prepare(pool(frame, experts=200, **chosen), protocol)
        for seed in range(3):
            assert experiment.play(protocol, seed).details["rows"] < 9000
            every_label = experiment.world.populate(seed).holdout.training
            reference = models[-1].pool.fit(every_label)
            yield auc.score(reference, fresh) - auc.score(models[-1], fresh)

    assert np.mean(list(auc_lost())) < 0.02 < np.mean(list(auc_lost(metric="error")))
