"""The accuracy that `aggregate` expects without gold, and the crowd that `--like` fits."""

import json

import numpy as np
import pandas as pd
import pytest
from made_up_crowds import crowd, crowd_with_hard_tasks, skewed, thinned

import pacwire
from pacwire.errors import InputError
from pacwire.worlds.fitted_crowd import fit_crowd


@pytest.mark.parametrize(
    ("workers", "classes", "commonest", "each"),
    [
        ([0.7] * 9, 2, 0.5, 9),
        ([0.75] * 20, 2, 0.5, 3),
        ([0.8] * 20, 2, 0.8, 2),
        (np.linspace(0.45, 0.8, 30), 4, 0.25, 5),
        ([0.65] * 10, 3, 0.6, 3),
    ],
)
def test_independent_workers_are_not_underrated(workers, classes, commonest, each):
    answers, truth = crowd(workers, 1500, classes, prior=skewed(classes, commonest))
    result = pacwire.aggregate(thinned(answers, each), truth=truth)
    assert result.expected["accuracy"] == pytest.approx(result.accuracy, abs=0.035)
    assert result.tasks["confidence"].mean() == pytest.approx(result.accuracy, abs=0.035)
    assert result.expected["low"] < result.accuracy < result.expected["high"]


@pytest.mark.parametrize("workers", [5, 9])
def test_workers_who_err_on_the_same_tasks_are_not_overrated(workers):
    answers, truth = crowd_with_hard_tasks(workers, 1500)
    result = pacwire.aggregate(answers, truth=truth)
    assert result.expected["accuracy"] < result.accuracy + 0.03
    assert "err on the same tasks" in result.caveat


def test_the_expected_accuracy_is_that_of_the_chosen_method():
    answers, truth = crowd([0.98] + [0.7] * 4, 1500)
    by_majority = pacwire.aggregate(answers, truth=truth, method="majority")
    assert by_majority.expected["accuracy"] == pytest.approx(by_majority.accuracy, abs=0.03)
    assert pacwire.aggregate(answers).expected["accuracy"] > by_majority.accuracy + 0.03


def transposed():
    answers, _ = crowd([0.85] * 3, 60, 3)
    return answers.assign(task=answers["worker"], worker=answers["task"])


@pytest.mark.parametrize(
    "answers",
    [transposed(), crowd([0.5] * 7, 300)[0], crowd([0.75] * 7, 300, prior=[0.99, 0.01])[0]],
)
def test_no_output_gives_an_accuracy_beside_near_zero_agreement(answers, cli, tmp_path):
    answers.to_csv(tmp_path / "a.csv", index=False)
    command = "aggregate", tmp_path / "a.csv", "--layout", "long", "--buy", 10
    document = json.loads(cli(*command, "--json")[1])
    assert abs(document["agreement"]["krippendorff_alpha"]) < 0.05
    assert set(document["expected"].values()) == set(document["expected_after"].values()) == {None}
    _, out, err = cli(*command, "--out", tmp_path / "out")
    assert "barely agree" in err
    for text in out, (tmp_path / "out" / "report.html").read_text():
        assert ("cannot be estimated" in text, "Expected accuracy" in text) == (True, False)


def test_labels_that_agree_only_by_chance_get_no_high_confidence():
    assert pacwire.aggregate(transposed(), layout="long").tasks["confidence"].max() < 0.5


def test_a_task_or_worker_with_no_answer_prints_no_nan(cli, tmp_path):
    answers, _ = crowd([0.9] * 4, 8)
    blank = (answers["task"] == 2) | (answers["worker"] == 3)
    answers.assign(label=answers["label"].astype(str).mask(blank, "")).to_csv(
        tmp_path / "a.csv", index=False
    )
    _, out, err = cli("aggregate", tmp_path / "a.csv", "--out", tmp_path / "out")
    files = [path.read_text() for path in (tmp_path / "out").iterdir()]
    words = pd.Series([out, err, *files]).str.replace(r'base64,[^"]*', "", regex=True)
    assert not words.str.contains(r"\bnan\b", case=False).any()
    assert pd.read_csv(tmp_path / "out" / "next.csv")["task"][0] == 2


@pytest.mark.parametrize(("workers", "classes"), [([0.7] * 9, 2), ([0.6] * 5, 3)])
def test_an_independent_crowd_is_fitted_alike_with_and_without_truth(workers, classes):
    answers, truth = crowd(workers, 1000, classes)
    names = list(map(str, range(classes)))
    known, guessed = (fit_crowd(answers, given, names, 100) for given in (truth, None))
    assert (known.errs_together, guessed.errs_together) == (False, False)
    assert guessed.difficulty < 0.06
    assert guessed.votes[5][1] == pytest.approx(known.votes[5][1], abs=0.025)


def test_shared_errors_are_seen_with_and_without_truth():
    answers, truth = crowd_with_hard_tasks(9, 1000)
    assert all(fit_crowd(answers, given, ["0", "1"], 100).errs_together for given in (truth, None))


def test_no_crowd_is_fitted_to_guesses_without_truth():
    with pytest.raises(InputError, match="agree more than chance"):
        fit_crowd(crowd([0.5] * 5, 300)[0], None, ["0", "1"], 100)
