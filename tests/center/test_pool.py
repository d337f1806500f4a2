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
from pacwire.results.standing_table import standing_table
from pacwire.trials.prepare import prepare
from pacwire.worlds.fitted_crowd import fit_crowd


def test_repeated_labels_cost_what_a_count_by_hand_gives():
    result = once(pool(FOUR), "repeated-labels", {"options.redundancy": 5})
    # 1,800 rows take 11 bits to name, in two bytes. So does a worker. Four classes take 2 bits.
    assert result.cost == Cost(
        labels=9000, total_bits=9000 * (11 + 2), wire_bytes=9000 * 5, messages=18_000, rounds=19
    )
    assert [point["labels"] for point in result.curve[:3]] == [150, 300, 450]
    assert set(result.load.values()) == {9}


def test_race_and_learn_pays_for_each_answer_once_and_is_told_no_rates(monkeypatch):
    asked, real = [], CrowdNetwork.label

    def label(net, workers, rows):
        asked.extend(zip(workers.tolist(), rows.tolist(), strict=True))
        return real(net, workers, rows)

    def in_the_dark(net):
        net.setting = replace(net.setting, mean_noise=None, best_noise=None, alpha=None)
        return race_and_learn(net)

    monkeypatch.setattr(CrowdNetwork, "label", label)
    result = once(pool(TWO), in_the_dark)
    assert len(asked) == len(set(asked)) == result.cost.labels
    assert (result.cost.total_bits, result.cost.golden_queries) == (len(asked) * (11 + 1), 0)


@pytest.mark.parametrize(
    ("frame", "world", "most"),
    [
        (TWO, {}, 3000),
        (FOUR, {}, 3000),
        (table(2400, rare=True), {}, 3000),
        (TWO, {"experts": 0, "noise": 0.05}, 400),
        (TWO, {"experts": 0, "noise": 0.3}, 4000),
        (TWO, {"experts": 0, "noise": 0.15, "gang": 0.3}, 5000),
        (TWO, {"difficulty": 0.3}, 10_000),
    ],
)
def test_race_and_learn_reaches_the_true_label_model(frame, world, most):
    for result in trials(pool(frame, **world), "race-and-learn", 3 if "gang" in world else 2):
        assert (result.status, result.to_target < most) == ("ok", True)
        assert result.test_error <= result.reference_error + 0.03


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


def test_the_command_advises_a_buyer(cli, tmp_path):
    TWO.to_csv(tmp_path / "rows.csv", index=False)
    own = f"--budget 1500 --price 0.1 --trials 3 --backend inprocess --out {tmp_path}".split()
    like = ["--like", SAMPLES / "labels.csv", "--like-truth", SAMPLES / "truth.csv"]
    status, out, err = cli("crowdsource", tmp_path / "rows.csv", "--label", "label", *own, *like)
    assert (status, "No PAC guarantee" in err, "A majority of 1, 3 and 5" in err) == (0, True, True)
    assert re.search(
        r"budget of 1,500 labels \(costing 150.00\): use .*audition.*95% interval", out
    )
    pacwire.report(tmp_path)
    assert "Error against labels" in (tmp_path / "report.html").read_text()


def test_where_nothing_can_help_the_verdict_says_so():
    settings = {"world.experts": 0, "world.noise": 0.499, "options.budget": 2000}
    found = pacwire.crowdsource(TWO, label="label", settings=settings, backend="inprocess")
    assert "Nothing can help" in " ".join(found.to_dict()["verdicts"])


def test_good_leaders_are_not_taken_for_a_gang_on_a_coin_toss():
    given = {"protocols": "race-and-learn", "settings": {"world.noise": 0.49}, "seed": 2}
    found = pacwire.crowdsource(SAMPLES / "sites.csv", label="failed", backend="inprocess", **given)
    assert found.results[0].test_error < 0.05
    assert "experts or a gang" in found.results[0].notes[0]


@pytest.fixture(scope="module")
def worded():
    """The verdicts and table for made-up outcomes: each is (status, labels, crossing, error)."""
    real = pacwire.crowdsource(
        TWO, label="label", settings={"options.budget": 100}, backend="inprocess"
    )

    def word(raced, voted):
        results = [
            replace(
                real.of(name)[0],
                seed=seed,
                status=status,
                cost=Cost(labels=labels),
                to_target=crossing,
                test_error=error,
                reference_error=0.1,
            )
            for name, outcomes in {"race-and-learn": raced, "repeated-labels": voted}.items()
            for seed, (status, labels, crossing, error) in enumerate(outcomes)
        ]
        scenario = real.scenario | {"options": real.scenario["options"] | {"budget": None}}
        made = replace(real, results=results, scenario=scenario)
        return " ".join(made.to_dict()["verdicts"]), standing_table(made)[0]

    return word


def test_seeds_that_spent_their_budget_count_in_the_means(worded):
    said, row = worded([("ok", 100, None, 0.9), ("budget-spent", 300, None, 0.1)], [])
    assert (row["stopped at"], row["with error"]) == ("200", "50.0% (budget-spent)")
    assert "0.0% to 100.0%" in said
    assert "a larger budget may get there" in said


def test_advice_goes_by_where_a_protocol_ends_and_not_by_its_crossing(worded):
    said, _ = worded([("ok", 900, 100, 0.4)], [("ok", 5000, 2000, 0.1)])
    assert "use repeated-labels" in said


def test_one_unlucky_seed_does_not_make_the_baseline_lose(worded):
    voted = [("ok", 5000, 300, 0.09), ("ok", 5000, None, 0.1)]
    said, _ = worded([("ok", 9500, 9000, 0.1)] * 2, voted)
    assert ("beats" in said, "1 of 2 seeds, at a median of 300" in said) == (False, True)
