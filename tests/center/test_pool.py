"""A crowd that labels a table."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, once, successes, trials
from pools import FOUR, TWO, pool, table
from pytest import approx
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import pacwire
from pacwire.center.labelling.race_and_learn import race_and_learn
from pacwire.protocol import Cost, CrowdNetwork
from pacwire.trials.prepare import prepare
from pacwire.worlds.fitted_crowd import fit_crowd


def test_repeated_labels_cost_what_a_count_by_hand_gives():
    result = once(pool(FOUR), "repeated-labels", {"options.redundancy": 5})
    # 1,800 rows take 11 bits to name, in two bytes. So does a worker. Four classes take 2 bits.
    assert result.cost == Cost(
        labels=9000,
        total_bits=9000 * (11 + 2),
        link_bits=9000 * (11 + 2),
        wire_bytes=9000 * 5,
        messages=18_000,
        rounds=19,
    )
    assert [point["labels"] for point in result.curve[:3]] == [150, 300, 450]
    assert set(result.load.values()) == {9}


def test_race_and_learn_pays_for_each_answer_once_and_is_told_no_rates(monkeypatch):
    asked, real = [], CrowdNetwork.label

    def label(net, workers, rows):
        asked.extend(zip(workers.tolist(), rows.tolist(), strict=True))
        return real(net, workers, rows)

    def told_no_rates(net):
        net.setting = replace(net.setting, mean_noise=None, best_noise=None, alpha=None)
        return race_and_learn(net)

    monkeypatch.setattr(CrowdNetwork, "label", label)
    result = once(pool(TWO), told_no_rates)
    assert len(asked) == len(set(asked)) == result.cost.labels
    assert (result.cost.total_bits, result.cost.golden_queries) == (len(asked) * (11 + 1), 0)


SLOW = pytest.mark.slow
SEEDS = [0, pytest.param(1, marks=SLOW)]
GANG_SEEDS = [*SEEDS, *(pytest.param(seed, marks=SLOW) for seed in (2, 3, 4))]


def assert_reaches_the_true_label_model(scenario, seed, most_labels):
    result = once(scenario, "race-and-learn", seed=seed)
    assert (result.status, result.to_target < most_labels) == ("ok", True)
    assert result.test_error <= result.reference_error + 0.03


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("frame", "world", "most_labels"),
    [
        (TWO, {}, 3000),
        (FOUR, {}, 3000),
        (table(2400, rare=True), {"metric": "error"}, 3000),
        (TWO, {"experts": 0, "noise": 0.05}, 400),
        (TWO, {"experts": 0, "noise": 0.3}, 4000),
        (TWO, {"difficulty": 0.3}, 10_000),
    ],
)
def test_race_and_learn_reaches_the_true_label_model(frame, world, most_labels, seed):
    assert_reaches_the_true_label_model(pool(frame, **world), seed, most_labels)


@pytest.mark.parametrize("seed", GANG_SEEDS)
def test_race_and_learn_withstands_a_gang(seed):
    assert_reaches_the_true_label_model(pool(TWO, experts=0, noise=0.15, gang=0.3), seed, 5000)


def test_no_worker_passes_the_task_limit_and_part_timers_share_the_work():
    for protocol in "race-and-learn", "repeated-labels":
        limited = once(pool(TWO, workers=100, experts=10), protocol, {"options.task_limit": 45})
        assert max(limited.load.values()) == 45
    part_time = once(pool(TWO, availability=0.2, experts=100), "race-and-learn")
    assert max(part_time.load.values()) < part_time.cost.labels / 6


@pytest.mark.parametrize("protocol", ["race-and-learn", "repeated-labels"])
def test_a_budget_is_spent_to_the_label(protocol):
    result = once(pool(TWO), protocol, {"options.budget": 900})
    assert (result.status, result.cost.labels) == ("budget-spent", 900)
    assert result.test_error == result.curve[-1]["error"]


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), LinearSVC(), "tree"])
def test_any_learner_will_do(learner):
    result = once(
        pool(FOUR, learner=learner, experts=200), "race-and-learn", {"options.budget": 900}
    )
    assert result.test_error < result.commonest_error / 2


@pytest.mark.parametrize(
    "protocol", ["random-worker", "vote-all", "three-step", "self-keyed", "interleaving"]
)
def test_the_papers_protocols_learn_a_table_of_several_classes(protocol):
    result = once(pool(FOUR, workers=200, noise=0.2), protocol, {"epsilon": 0.04})
    assert (result.status, result.success) == ("ok", True)


def test_good_labelers_runs_on_a_table():
    world = pool(FOUR, workers=9, experts=6, expert_noise=0.02, noise=0.4)
    assert once(world, "good-labelers", {"epsilon": 0.05}).success


@pytest.mark.parametrize(
    "protocol", ["random-worker", "vote-all", "three-step", "self-keyed", "interleaving"]
)
def test_the_guarantee_holds_for_halfspaces(protocol):
    settings = {"epsilon": 0.03, "world.workers": 200, "world.noise": 0.2}
    assert successes(trials("halfspaces", protocol, 20, settings)) >= 19


def test_too_few_labels_miss_it():
    settings = {"epsilon": 0.03, "options.multiplier": 0.1}
    assert successes(trials("halfspaces", "random-worker", 10, settings)) < 8


def test_workers_err_at_their_rate_evenly_and_always_alike():
    crowd = prepare(pool(FOUR, experts=0, noise=0.3), "repeated-labels").world.populate(0)
    workers, rows = np.divmod(np.arange(90_000), 1800)
    offsets = (crowd.answer(workers, rows) - crowd.truth(rows)) % 4
    assert np.bincount(offsets) / len(rows) == approx([0.7, 0.1, 0.1, 0.1], abs=0.005)
    assert np.array_equal(
        crowd.answer(workers[::-1], rows[::-1])[::-1], crowd.answer(workers, rows)
    )


def test_a_fitted_crowd_recovers_the_one_that_made_the_file():
    made = prepare(
        pool(FOUR, experts=0, noise={"uniform": [0.1, 0.45]}, difficulty=0.4), "repeated-labels"
    )
    crowd = made.world.populate(0)
    rows = np.arange(9000) // 5
    workers = (rows * 7 + np.arange(9000) % 5 * 11) % 60
    labels = pd.DataFrame({"task": rows, "worker": workers, "label": crowd.answer(workers, rows)})
    truth = pd.DataFrame({"task": range(1800), "label": crowd.truth(np.arange(1800))})
    fitted = fit_crowd(labels, truth, list("3210"), 1000)
    assert fitted.difficulty == approx(0.4, abs=0.06)
    assert np.quantile(fitted.rates, [0.1, 0.9]) == approx([0.135, 0.415], abs=0.04)
    assert all(real == approx(simulated, abs=0.015) for real, simulated in fitted.votes.values())
    assert not [note for note in fitted.notes if "faithful" in note or "not copied" in note]
    unchecked = " ".join(fit_crowd(labels, None, ["a", "b"], 1000).notes)
    assert all(words in unchecked for words in ("may not be faithful", "not copied"))


@pytest.mark.slow
def test_the_command_advises_a_buyer(cli, tmp_path):
    TWO.to_csv(tmp_path / "rows.csv", index=False)
    own = f"--budget 1500 --price 0.1 --trials 3 --backend inprocess --out {tmp_path}".split()
    like = ["--like", SAMPLES / "labels.csv", "--like-truth", SAMPLES / "truth.csv"]
    status, out, err = cli("crowdsource", tmp_path / "rows.csv", "--label", "label", *own, *like)
    assert (status, "No PAC guarantee" in err, "A majority of 1, 3 and 5" in err) == (0, True, True)
    assert re.search(r"Use (gold-quiz|race-and-learn), which tests about [\d,]+ workers", out)
    pacwire.report(tmp_path)
    assert "race-and-learn" in (tmp_path / "report.html").read_text()


def test_where_nothing_can_help_the_verdict_says_so():
    settings = {"world.experts": 0, "world.noise": 0.499, "options.budget": 2000}
    found = pacwire.crowdsource(TWO, label="label", settings=settings, backend="inprocess")
    assert found.to_dict()["advice"]["protocol"] is None
    assert "no better than guessing" in " ".join(found.to_dict()["verdicts"])


def test_good_workers_are_not_taken_for_a_gang_on_a_coin_toss():
    given = {"protocols": "race-and-learn", "settings": {"world.noise": 0.49}, "seed": 2}
    found = pacwire.crowdsource(SAMPLES / "sites.csv", label="failed", backend="inprocess", **given)
    assert found.results[0].test_error < 0.05
    assert "experts or a gang" in found.results[0].notes[0]
