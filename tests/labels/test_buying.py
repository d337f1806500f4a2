"""Trusted workers, and first answers for items that have none."""

import json

import numpy as np
import pandas as pd
import pytest
from made_up_crowds import crowd, thinned

import pacwire
from pacwire.errors import InputError


@pytest.fixture(scope="module")
def reviewed():
    """A crowd's answers, an expert's on the 40 tasks that split the crowd, and the truth."""
    answers, truth = crowd([0.9] * 12, 200, 4)
    answers = thinned(answers, 4)
    offset = np.array([1, 1, 0, 2])[answers.groupby("task").cumcount()]  # half pick one wrong class
    split = (truth["label"].to_numpy()[answers["task"]] + offset) % 4
    answers = answers.assign(label=answers["label"].mask(answers["task"] >= 160, split))
    return answers, truth[160:].assign(worker="expert"), truth


@pytest.mark.parametrize("method", ["pooled", "majority", "dawid-skene", "ebcc"])
def test_a_trusted_worker_is_never_overruled(reviewed, method):
    answers, expert, _ = reviewed

    def overruled(**given):
        tasks = pacwire.aggregate([answers, expert], method=method, **given).tasks
        labels = tasks.set_index("task")["label"][expert["task"].astype(str)]
        return (labels.to_numpy() != expert["label"].astype(str).to_numpy()).sum()

    assert overruled(trusted="expert") == 0 < overruled()


def test_no_answers_are_bought_for_a_trusted_workers_tasks(reviewed, cli, refused, tmp_path):
    answers, expert, _ = reviewed
    pd.concat([answers, expert]).to_csv(path := tmp_path / "a.csv", index=False)
    document = json.loads(cli("aggregate", path, "--trusted", "expert", "--buy", 900, "--json")[1])
    assert not {int(row["task"]) for row in document["batch"]} & set(expert["task"])
    assert document["workers"][0]["worker"] == "expert"
    assert "'expert'" in refused("aggregate", path, "--trusted", "exprt")


def test_where_trusted_workers_disagree_one_of_their_answers_stands():
    rows = {"task": [0] * 5 + [1] * 5, "worker": list("abcde") * 2, "label": list("xyzzzxxzzz")}
    result = pacwire.aggregate(pd.DataFrame(rows), trusted=["a", "b"])
    assert result.tasks["label"].tolist() in (["x", "x"], ["y", "x"])
    assert result.tasks["confidence"][0] < 1 == result.tasks["confidence"][1]
    assert "Trusted workers disagree on 1 task." in " ".join(result.notes)
    with pytest.raises(InputError, match="no worker 'f'"):
        pacwire.aggregate(pd.DataFrame(rows), trusted="f")


def test_a_worker_who_saw_only_the_least_sure_tasks_is_not_excluded(reviewed):
    answers, expert, truth = reviewed
    guesses = truth[:60].assign(worker="guesser", label=np.arange(60) % 4)
    result = pacwire.aggregate([answers, expert, guesses], buy=50)
    workers = result.workers.set_index("worker")
    assert workers.loc["expert", ["exclude", "standing"]].tolist() == [False, ""]
    assert workers.loc["guesser", "exclude"]
    assert "--trusted=expert" in " ".join(result.notes)  # so it did look poor


@pytest.mark.parametrize("kind", ["features", "texts"])
def test_items_with_no_answer_get_their_first_answers(kind):
    answers, truth = crowd([0.8] * 8, 400)
    items = truth[["task"]].assign(text=np.random.default_rng(0).integers(5, size=400))
    pilot = thinned(answers[answers["task"] < 100], 5)
    plan = pacwire.aggregate(pilot, buy=300, own_types=True, **{kind: items})
    assert "no answer yet for 300 items" in " ".join(plan.notes)
    assert sorted(plan.batch["task"]) == list(range(100, 400))
    assert len(plan.tasks) == 100

    bought = thinned(answers[answers["task"] >= 100], 1)
    after = pacwire.aggregate([pilot, bought], truth=truth).accuracy
    before = pacwire.aggregate(pilot, truth=truth).accuracy * 100 / 400
    assert plan.expected_after["accuracy"] == pytest.approx(after, abs=0.05)
    assert plan.expected_after["gain"] == pytest.approx(after - before, abs=0.05)


def test_many_more_answers_to_a_small_pilot_promise_about_their_real_gain():
    promised, real = [], []
    for seed in range(6):
        answers, truth = crowd([0.8] * 12, 40, seed=seed)
        pilot = pacwire.aggregate(thinned(answers, 3, seed), truth=truth, buy=360)
        promised.append(pilot.expected_after["gain"])
        real.append(pacwire.aggregate(answers, truth=truth).accuracy - pilot.accuracy)
    assert min(promised) > 0.02
    assert np.mean(promised) == pytest.approx(np.mean(real), abs=0.04)
