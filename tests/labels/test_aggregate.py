"""What `aggregate` says of its labels and workers, and what it tells a buyer to order."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES
from made_up_crowds import crowd, thinned
from scipy.special import softmax

import pacwire
from pacwire.learning.answers import Answers
from pacwire.learning.crowds.buying import STEP, order
from pacwire.learning.crowds.pairs import AnswerPairs


def copied(answers, workers):
    first = answers[answers["worker"] == workers[0]].set_index("task")["label"]
    theirs = answers["worker"].isin(workers)
    return answers.assign(label=answers["label"].mask(theirs, answers["task"].map(first)))


@pytest.mark.parametrize("method", ["pooled", "majority", "dawid-skene", "ebcc"])
def test_confidence_is_near_the_share_that_is_right(method):
    answers, truth = crowd(np.linspace(0.55, 0.9, 12), 900, 3, shared=0.01)
    result = pacwire.aggregate(thinned(answers, 5), truth=truth, method=method)
    bins = result.calibration
    excess = (bins["confidence"] - bins["accuracy"]) * bins["tasks"] / 900
    assert (excess.clip(0).sum() < 0.025, excess.abs().sum() < 0.05) == (True, True)
    assert result.expected["low"] < result.accuracy < result.expected["high"] + 0.02
    for task in result.to_dict()["tasks"]:
        probabilities = task["probabilities"]
        assert sum(probabilities.values()) == pytest.approx(1, abs=1e-5)
        assert (
            probabilities[task["label"]]
            == task["confidence"]
            == max(probabilities.values())
            <= 0.98
        )


def test_random_gold_shows_a_mistake_that_everybody_shares():
    answers, truth = crowd([0.9] * 5, 600, shared=0.3)
    blind = pacwire.aggregate(answers, truth=truth)
    told = pacwire.aggregate(answers, gold=truth[:60])
    assert blind.tasks["confidence"].mean() > blind.accuracy + 0.2
    assert "cannot see" in blind.caveat
    assert told.tasks["confidence"][60:].mean() == pytest.approx(blind.accuracy, abs=0.1)
    assert (told.tasks["confidence"][:60] == 1).all()
    assert "fail the gold" in told.notes[-1]


def test_one_answer_each_is_an_assumption():
    answers = thinned(crowd([0.5] * 3, 120)[0], 1).sort_values("task")
    result = pacwire.aggregate(answers, own_types=True)
    assert result.tasks["label"].tolist() == answers["label"].tolist()
    assert result.tasks["confidence"].between(0.7, 0.78).all()
    assert result.expected == {"accuracy": None, "low": None, "high": None}
    assert (len(result.next_tasks), "No task has a second" in result.notes[0]) == (120, True)


def test_ties_are_counted_and_come_first():
    answers = pd.DataFrame(
        {"task": np.repeat(range(5), 2), "worker": [0, 1] * 5, "label": list("aabbabbabb")}
    )
    result = pacwire.aggregate(answers, method="majority")
    assert result.notes[0].startswith("The vote is tied on 2 tasks")
    assert set(result.next_tasks["task"][:2]) == {"2", "3"}


def test_spammers_are_named_and_do_not_lead_the_fit():
    answers, truth = crowd([0.6] * 20, 600, 5)
    answers = thinned(answers.assign(label=answers["label"].mask(answers["worker"] < 7, 0)), 6)
    result = pacwire.aggregate(answers, truth=truth, own_types=True)
    without = pacwire.aggregate(answers[answers["worker"] >= 7], truth=truth)
    assert result.accuracy > without.accuracy - 0.02
    assert set(result.workers.query("flag != ''")["worker"]) == set(range(7))


def test_a_worker_who_always_gives_the_commonest_answer_is_not_praised():
    answers, _ = crowd([0.85] * 5, 200, prior=[0.95, 0.05])
    answers.loc[answers["worker"] == 0, "label"] = 0
    last = pacwire.aggregate(answers).workers.iloc[-1]
    assert (last["worker"], last["flag"], last["standing"]) == ("0", "one answer only", "")


def test_copies_are_named_and_counted_once():
    answers, truth = crowd([0.62] * 3 + [0.88] * 3, 150)
    result = pacwire.aggregate(copied(answers, [0, 1, 2]), truth=truth)
    assert result.notes[0].startswith("'0', '1', '2' agree too well")
    assert result.accuracy > 0.9
    assert result.workers.query("flag != ''")["accuracy"].max() < 0.75


@pytest.mark.parametrize("accuracies", [[0.99] * 2 + [0.6] * 3, [0.97] * 6])
@pytest.mark.parametrize("prior", [None, [0.9, 0.1]])
def test_experts_are_not_taken_for_copies(accuracies, prior):
    for seed in range(3):
        result = pacwire.aggregate(crowd(accuracies, 2000, seed=seed, prior=prior)[0])
        assert not result.workers["flag"].str.startswith("copying").any()


def test_gold_overrules_workers_who_swap_the_answers():
    answers, truth = crowd([0.85] * 3 + [0.1] * 4, 200)
    assert pacwire.aggregate(answers, truth=truth).accuracy < 0.1
    result = pacwire.aggregate(answers, truth=truth, gold=truth[:4])
    assert result.accuracy > 0.9
    assert "the gold was trusted" in " ".join(result.notes)
    assert set(result.workers["worker"][:3]) == {"0", "1", "2"}


def test_intervals_allow_for_mistakes_that_workers_share():
    answers, truth = crowd(np.linspace(0.6, 0.95, 30), 400, 3, shared=0.06)
    answers = thinned(answers, 6)
    right = answers["label"] == truth["label"].to_numpy()[answers["task"]]
    workers = pacwire.aggregate(answers, own_types=True).workers.set_index("worker").sort_index()
    true = right.groupby(answers["worker"]).mean()
    assert true.between(workers["low"], workers["high"]).mean() >= 0.9


def test_confusions_show_a_workers_habit():
    answers, _ = crowd([0.95] * 6, 300, 3)
    answers.loc[(answers["worker"] == 0) & (answers["label"] == 2), "label"] = 1
    result = pacwire.aggregate(answers, own_types=True).confusions
    shares = result.set_index(["worker", "class", "answer"])["share"]
    assert (shares[0, 2, 1] > 0.85, shares[1, 2, 1] < 0.1) == (True, True)


def test_the_second_opinion_is_taken_when_the_checked_tasks_favour_it():
    answers, truth = crowd([0.8] * 30, 800, seed=1)
    rng = np.random.default_rng(11)
    party_line = truth["label"].to_numpy() ^ (rng.random(800) < 0.25)
    in_bloc = (answers["worker"] < 12) & (rng.random(len(answers)) < 0.8)
    answers = thinned(
        answers.assign(label=answers["label"].mask(in_bloc, party_line[answers["task"]])), 12
    )
    first = pacwire.aggregate(answers, truth=truth)
    check = pacwire.aggregate(answers, method="ebcc", own_types=True).check
    result = pacwire.aggregate(answers, truth=truth, gold=truth.iloc[check["task"][:30]])
    assert (first.method, first.check, result.method) == ("pooled", None, "ebcc")
    assert result.accuracy > first.accuracy + 0.06
    assert "cannot see" in result.caveat  # that gold was no random sample


def test_features_and_texts_help_where_answers_are_few():
    answers, truth = crowd([0.65] * 10, 400, 4)
    noise = np.random.default_rng(0).normal(size=(2, 400))
    features = pd.DataFrame({"task": truth["task"], "x": 5 * truth["label"] + noise[0]})
    texts = truth.assign(text=(features["x"] / 5).round().map("about {:.0f}".format))[
        ["task", "text"]
    ]

    def accuracy(**given):
        return pacwire.aggregate(thinned(answers, 1), truth=truth, **given).accuracy

    assert min(accuracy(features=features), accuracy(texts=texts)) > accuracy() + 0.03
    assert accuracy(features=features.assign(x=noise[1])) == pytest.approx(accuracy(), abs=0.03)


def test_an_order_takes_the_lowest_priorities():
    rng = np.random.default_rng(0)
    priority = rng.normal(size=40).round(1)
    room = rng.integers(0, 6, 40)
    offers = sorted(
        p + j * STEP for p, most in zip(priority, room, strict=True) for j in range(most)
    )
    for budget in 0, 1, 17, 60, 1000:
        more = order(priority, room, budget)
        bought = sorted(p + j * STEP for p, n in zip(priority, more, strict=True) for j in range(n))
        assert bought == pytest.approx(offers[:budget])


def test_a_batch_beats_even_buying_and_gains_about_what_it_promised():
    answers, truth = crowd([0.5] * 3 + [0.8] * 17, 1500)
    shuffled = answers.sample(frac=1, random_state=0)
    place = shuffled.groupby("task").cumcount()
    first = pacwire.aggregate(shuffled[place < 3], truth=truth, buy=1500, own_types=True)
    more = shuffled["task"].map(first.batch.set_index("task")["buy"])
    second = pacwire.aggregate(
        [shuffled[place < 3], shuffled[place.between(3, 2 + more)]], truth=truth
    )
    assert second.tasks["answers"].sum() == 6000
    assert second.accuracy > pacwire.aggregate(shuffled[place < 4], truth=truth).accuracy + 0.01
    promised = first.expected_after["accuracy"] - first.expected["accuracy"]
    assert second.accuracy - first.accuracy == pytest.approx(promised, abs=0.03)
    assert second.expected["accuracy"] > first.expected["accuracy"]
    assert set(first.workers.query("exclude")["worker"]) == {0, 1, 2}


def test_batches_spends_its_budget_in_five_rounds_and_beats_fixed_redundancy():
    answers, truth = crowd([0.5] * 3 + [0.8] * 9, 600)
    given = {"protocols": ["batches", "fixed-redundancy"], "settings": {"options.budget": 1800}}
    batches, fixed = pacwire.replay(answers, truth=truth, backend="inprocess", **given).results
    assert (batches.status, batches.cost.labels, batches.cost.rounds) == ("ok", 1800, 5)
    assert fixed.cost.labels == 1800
    assert batches.accuracy > fixed.accuracy + 0.02


def test_agreement_matches_the_published_examples():
    def measured(votes):
        rows = [(t, c) for t, row in enumerate(votes) for c, n in enumerate(row) for _ in range(n)]
        answers = pd.DataFrame(rows, columns=["task", "label"])
        return pacwire.aggregate(
            answers.assign(worker=answers.groupby("task").cumcount())
        ).agreement

    # Krippendorff (2011), Computing Krippendorff's alpha-reliability, example C.
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    counts = [[unit.count(value) for value in "12345"] for unit in units]
    assert measured(counts)["krippendorff_alpha"] == pytest.approx(0.743, abs=5e-4)
    # By hand: 7/9 of the pairs agree, and would on 5/9 by chance.
    assert measured([[3, 0], [2, 1], [1, 2], [3, 0], [0, 3], [3, 0]])[
        "fleiss_kappa"
    ] == pytest.approx((7 / 9 - 5 / 9) / (4 / 9))


def test_ids_and_classes_can_keep_their_types(tmp_path):
    answers, truth = crowd([0.9] * 3, 20)
    answers = answers.assign(label=answers["label"] == 1, worker=answers["worker"].astype(str))
    assert pacwire.aggregate(answers).tasks["task"][0] == "0"
    wide = answers.pivot(index="task", columns="worker", values="label")
    answers.to_csv(tmp_path / "a.csv", index=False)
    for source, worker in (answers, "0"), (wide, "0"), (tmp_path / "a.csv", 0):
        result = pacwire.aggregate(source, own_types=True)
        assert len(truth.merge(result.tasks, on="task")) == 20
        assert (result.tasks["label"].dtype, result.classes) == (bool, [False, True])
        assert worker in result.workers["worker"].tolist()
        assert result.probabilities.loc[3].idxmax() == result.tasks["label"][3]


def test_the_command_writes_a_batch_and_a_report_that_keeps_text_as_text(cli, refused, tmp_path):
    pd.read_csv(SAMPLES / "labels.csv").replace("w29", "<script>").to_csv(
        tmp_path / "a.csv", index=False
    )
    (tmp_path / "confusions.csv").write_text("mine")
    command = "aggregate", tmp_path / "a.csv", "--truth", SAMPLES / "truth.csv", "--buy", 90
    document = json.loads(cli(*command, "--out", tmp_path, "--json")[1])
    assert pd.read_csv(tmp_path / "batch.csv").to_dict("records") == document["batch"]
    assert sum(row["buy"] for row in document["batch"]) == 90
    assert "<script>" in pd.read_csv(tmp_path / "exclude.csv")["worker"].tolist()
    assert (tmp_path / "confusions.csv").read_text() == "mine"
    page = (tmp_path / "report.html").read_text()
    assert all(word in page for word in ("Krippendorff", "Calibration", "Confusion", "&lt;script"))
    assert "<script" not in page
    assert "--buy" in refused(*command[:-1], 0)


@pytest.mark.parametrize(("tasks", "workers"), [(30, 5), (6, 3000), (25_000, 5)])
def test_an_e_step_is_bayes_rule_for_thin_thick_and_large_data(tasks, workers):
    rng = np.random.default_rng(0)
    task, worker = np.divmod(np.arange(tasks * workers), workers)
    answers = Answers(task, worker, rng.integers(3, size=len(task)), tasks, workers, 3)
    pairs = AnswerPairs(answers)
    probabilities = rng.uniform(0.3, 0.4, (len(pairs.all), 3))
    prior = np.array([1.0, 2, 3])
    gold = np.where(np.arange(tasks) == 1, 2, -1)
    beliefs = np.zeros((tasks, 3))
    counts = pairs.update_beliefs(beliefs, probabilities, prior, gold)
    logs = np.log(probabilities)[pairs.of_row].reshape(tasks, workers, 3).sum(axis=1) + np.log(
        prior
    )
    expected = softmax(logs, axis=1)
    expected[1] = 0, 0, 1
    assert np.allclose(beliefs, expected)
    assert np.allclose(counts.said.sum(axis=0), workers * expected.sum(axis=0))


@pytest.mark.parametrize("command", [["aggregate"], ["replay", "--backend", "inprocess"]])
def test_columns_shows_how_each_column_was_read(cli, tmp_path, command):
    crowd([0.9] * 3, 20)[0].assign(remark="none").to_csv(path := tmp_path / "a.csv", index=False)
    assert re.search(r"remark +not used +1 ", cli(*command, path, "--columns")[1])
    _, out, err = cli(*command, path, "--columns", "--json")
    assert json.loads(out)
    assert re.search(r"worker +worker +3 ", err)


def test_the_report_names_the_file_and_opens_with_three_sentences(tmp_path):
    pacwire.aggregate(SAMPLES / "labels.csv", buy=50).write(tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert re.search(r"<h1>How good are the labels in .*labels.csv\?", page)
    opening = re.findall("<p>(.*?)</p>", page.split("<section>")[0])
    assert [sentence.split()[0] for sentence in opening] == ["Expected", "Buying", "Consider"]
