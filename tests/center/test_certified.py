"""Whole jobs: their orders, their costs, their budgets, and the ledger that counts them."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import once
from made_up_crowds import crowd
from made_up_jobs import EXPERT, MadeUpJob
from pools import TWO, pool
from scipy.sparse import csr_array

import pacwire
from pacwire.center.labelling.certification import Collected, LabellingJob
from pacwire.center.labelling.certified import conclude, next_batch
from pacwire.errors import InputError
from pacwire.learning.answers import Answers
from pacwire.results.objectives.labels import LabelAccuracyObjective


def mean_cost(seeds=4, **given):
    return np.mean([MadeUpJob(seed=seed, **given).play().cost for seed in range(seeds)])


@pytest.mark.parametrize("price", [None, 0.001, 0.05])
def test_a_job_ends_in_eight_batches_and_never_asks_the_expert_twice(price):
    made_up = MadeUpJob(price=price, per_item=1 if price == 0.001 else 8).play()
    asked = np.concatenate([o.tasks for b in made_up.batches for o in b if o.annotator == 0])
    assert made_up.progress.status == "done"
    assert made_up.progress.batch == len(made_up.batches) <= 8
    assert len(set(asked)) == len(asked) <= 400 - 20
    labels, sources, certificate = made_up.result
    assert certificate == (0.05, 0.05, 400, 20)
    assert (labels[asked] == made_up.truth[asked]).all()
    assert set(np.flatnonzero(sources == "expert")) == set(asked)


@pytest.mark.parametrize("items", [1, 2, 9, 25])
@pytest.mark.parametrize("epsilon", [0.01, 0.29, 0.99])
def test_tiny_jobs_cost_no_more_than_the_expert_alone(items, epsilon):
    made_up = MadeUpJob(items, epsilon, paid=0).play()
    assert made_up.progress.status == "done"
    assert round(made_up.cost * items) <= items - int(epsilon * items)


def test_the_errors_allowed_are_not_rounded_down_by_floating_point():
    assert LabellingJob(100, 0.29, 0.05, (EXPERT,), seed=0).errors_allowed == 29


def test_a_job_can_start_before_any_class_is_known():
    job = LabellingJob(50, 0.1, 0.05, (EXPERT,), seed=0)
    none, expert, progress = np.zeros(0, int), np.full(50, -1), None
    while progress is None or progress.status == "waiting":
        for order in progress.orders if progress else ():
            expert[order.tasks] = 0
        collected = Collected(Answers(none, none, none, 50, 0, expert.max() + 1), none, expert)
        progress = next_batch(job, collected, progress)
    labels, sources, _ = conclude(job, collected, progress)
    assert set(labels) == {0}
    assert set(sources) == {"expert", "guess"}


def test_good_answers_save_checks_and_are_bought_when_they_pay():
    assert mean_cost(items=1000) < 0.35
    assert mean_cost(items=1000, price=0.05) < 0.55


@pytest.mark.parametrize(("accuracy", "price"), [(0.5, 0.05), (0.6, 0.05), (0.8, 0.5)])
def test_answers_that_do_not_pay_are_hardly_bought(accuracy, price):
    assert mean_cost(items=1000, accuracy=accuracy, price=price) <= 1.05 * 0.95


def test_a_judge_s_confidence_tells_its_good_answers_from_its_guesses():
    accuracy = np.resize([0.995, 0.55], 1000)
    judged = {"items": 1000, "accuracy": accuracy, "paid": 1}
    assert mean_cost(**judged, confidence=accuracy) < mean_cost(**judged) - 0.15


@pytest.mark.parametrize("form", [csr_array, pytest.param(np.array, marks=pytest.mark.slow)])
def test_a_model_is_an_annotator_at_no_price(form):
    points = np.random.default_rng(0).normal(size=(1000, 3))
    truth = (points[:, 0] > points[:, 1]).astype(int)
    made_up = MadeUpJob(1000, paid=0, features=form(points), truth=truth).play()
    assert made_up.cost < 0.4
    assert made_up.wrong <= 50
    assert set(made_up.result.sources) == {"expert", "model"}


def walk_until_labels_pass(made_up):
    while not made_up.plan().is_passed.any():
        made_up.answer()
    return made_up.progress


def test_the_expert_s_order_hides_which_items_are_audits():
    progress = walk_until_labels_pass(MadeUpJob(2000))
    is_audit = np.isin(progress.orders[0].tasks, progress.walk.block.audits)
    assert 0.35 < np.flatnonzero(is_audit).mean() / len(is_audit) < 0.65


def test_passed_labels_change_only_to_the_expert_s():
    made_up = MadeUpJob()
    progress = walk_until_labels_pass(made_up)
    late, *others = np.flatnonzero(progress.is_passed)
    made_up.answer()
    made_up.said[[late, *others]] ^= 1
    made_up.expert[late] = 1 - progress.labels[late]
    labels = made_up.play().result.labels
    assert (labels[others] == progress.labels[others]).all()
    assert labels[late] != progress.labels[late]


def test_the_same_checkpoint_and_answers_give_the_same_orders():
    made_up = MadeUpJob(price=0.05)
    progress = walk_until_labels_pass(made_up)
    made_up.answer()
    stored = progress.model_dump_json()
    first, again = (next_batch(made_up.job, made_up.collected, progress) for _ in range(2))
    assert first.model_dump_json() == again.model_dump_json()
    assert progress.model_dump_json() == stored


@pytest.mark.parametrize("change", [{"seed": 1}, {"epsilon": 0.1}, {"delta": 0.1}])
def test_the_terms_cannot_change_once_a_job_has_begun(change):
    made_up = MadeUpJob()
    with pytest.raises(InputError, match="cannot change"):
        next_batch(replace(made_up.job, **change), made_up.collected, made_up.plan())


def test_an_expert_who_skips_is_asked_again_within_the_last_batch():
    made_up = MadeUpJob(skips=0.5).play()
    assert made_up.progress.batch < len(made_up.batches)
    assert (made_up.expert == -1).sum() == (
        made_up.progress.is_passed & (made_up.expert == -1)
    ).sum()
    assert made_up.cost > MadeUpJob().play().cost


@pytest.mark.parametrize("price", [None, 0.05])
def test_a_small_budget_certifies_a_larger_epsilon_and_more_money_finishes_the_job(price):
    bounds = []
    for budget in (0, 40, 150):
        made_up = MadeUpJob(600, 0.02, accuracy=0.8, price=price).play(budget)
        certificate = made_up.result.certificate
        assert made_up.progress.status == "budget-spent"
        assert made_up.cost * 600 <= budget
        assert made_up.wrong <= certificate.at_most_wrong == round(certificate.epsilon * 600)
        bounds.append(certificate.at_most_wrong)
    assert 600 == bounds[0] > bounds[1] > bounds[2] > 12
    assert made_up.plan(150).orders == []
    assert made_up.result.certificate == certificate

    assert made_up.play(1000).result.certificate.at_most_wrong == 12
    assert made_up.progress.walk.audit_rate > MadeUpJob(600, 0.02).play().progress.walk.audit_rate


def test_a_replay_pays_each_source_its_price(tmp_path):
    answers, truth = crowd([0.9] * 5, 500)
    (sources := tmp_path / "sources.toml").write_text(
        '[[source]]\nname = "expert"\nprice = 2.0\ntrusted = true\n'
        '[[source]]\nname = "crowd"\nprice = 0.07\n'
        '[[source]]\nname = "4"\nprice = 0.001\n'
    )
    given = {"truth": truth[:450], "sources": sources, "backend": "inprocess"}
    [result] = pacwire.replay(answers, protocols="certified", **given).of("certified")
    by_crowd = sum(count for worker, count in result.load.items() if worker != "4")
    paid = {"expert": 2_000_000 * result.cost.golden_queries, "crowd": 70_000 * by_crowd}
    assert result.details["money_by_source"] == paid | {"4": 1000 * 450}
    assert result.cost.money == sum(paid.values()) + 1000 * 450 < 0.7 * 450 * 2_000_000
    assert result.details["certificate"]["items"] == 450
    assert result.accuracy >= 0.95


def test_a_replay_certifies_as_a_job_does_and_shows_the_true_labels_bought():
    answers, truth = crowd([0.9] * 3, 100)
    run = pacwire.replay(answers, truth=truth, protocols="certified", backend="inprocess")
    assert run.of("certified")[0].details["certificate"]["delta"] == 0.05
    columns = LabelAccuracyObjective().columns(run)
    assert "true labels" in columns
    assert "vs all-labels" not in columns
    assert LabelAccuracyObjective().opening(run)[0].startswith("certified bought")


def test_a_replay_without_true_labels_says_that_it_needs_them():
    answers, _ = crowd([0.9] * 3, 30)
    [result] = pacwire.replay(answers, protocols="certified", backend="inprocess").of("certified")
    assert result.status == "infeasible"
    assert "--truth" in result.notes[0]


@pytest.mark.slow
def test_it_runs_on_a_simulated_crowd_and_the_ledger_counts_its_money():
    result = once(pool(TWO, price=0.05), "certified", {"epsilon": 0.05})
    cost = result.cost
    assert cost.money == 50_000 * cost.labels + 1_000_000 * cost.golden_queries
    assert cost.money < 0.6 * 1800 * 1_000_000
    assert result.details["certificate"]["at_most_wrong"] == 90


def test_buying_stops_when_every_worker_makes_the_same_mistakes():
    """The answers agree, and so look sure, but a fifth of them are wrong together."""
    accuracy = np.resize([0.95] * 4 + [0.0], 1000)
    assert mean_cost(items=1000, epsilon=0.02, accuracy=accuracy, price=0.05) <= 1.05 * 0.98
