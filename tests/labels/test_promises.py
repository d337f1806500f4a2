"""What `aggregate` promises is checked: a batch's gain, and a label's confidence."""

import numpy as np
import pandas as pd
import pytest
from made_up_crowds import crowd

import pacwire
from pacwire.labels.wording import list_details

TASKS = 1000


def buy_a_batch(answers, later_answers, truth):
    """Three answers a task and the plan for 1,000 more, and the result once those have come."""
    first = answers[answers["worker"] < 3]
    plan = pacwire.aggregate(first, buy=1000, truth=truth, own_types=True)
    ordered = later_answers["task"].map(plan.batch.set_index("task")["buy"]).fillna(0)
    batch = later_answers[later_answers["worker"].between(3, 2 + ordered)]
    return first, plan, batch, pacwire.aggregate([first, batch], buy=1000, truth=truth)


def test_a_promise_that_was_kept_is_not_cut():
    answers, truth = crowd([0.75] * 12, TASKS)
    _, plan, batch, result = buy_a_batch(answers, answers, truth)
    last = result.last_batch
    assert plan.last_batch is None
    assert last["answers"] == len(batch) == 1000
    assert last["promised"] == pytest.approx(TASKS * plan.expected_after["gain"], abs=3)
    assert last["gained_by_truth"] == round(TASKS * (result.accuracy - plan.accuracy))
    assert last["gained"] == pytest.approx(last["gained_by_truth"], abs=2 * last["changed"] ** 0.5)
    assert last["share_kept"] > 0.8


def test_a_batch_that_fell_short_cuts_the_next_promise():
    answers, truth = crowd([0.75] * 12, TASKS)
    guesses, _ = crowd([0.52] * 12, TASKS)
    first, _, batch, result = buy_a_batch(answers, guesses, truth)
    last = result.last_batch
    assert max(last["gained"], last["gained_by_truth"]) < last["promised"] / 2
    assert "The next promise is therefore cut" in " ".join(list_details(result))
    unchecked = pacwire.aggregate(pd.concat([first, batch]), buy=1000)
    assert result.expected_after["gain"] < unchecked.expected_after["gain"] / 2
    without_truth = pacwire.aggregate([first, batch], buy=1000)
    assert without_truth.expected_after == result.expected_after


def test_a_trusted_workers_random_tasks_show_the_mistakes_that_judges_share():
    answers, truth = crowd([0.93] * 3, TASKS, shared=0.2)
    blind = pacwire.aggregate(answers, truth=truth)
    assert blind.expected["accuracy"] > blind.accuracy + 0.1

    def reviewed(tasks):
        expert = truth[truth["task"].isin(tasks)].assign(worker="expert")
        return pacwire.aggregate([answers, expert], truth=truth, trusted="expert")

    at_random = reviewed(range(100))
    assert at_random.expected["accuracy"] == pytest.approx(at_random.accuracy, abs=0.05)
    assert "100 tasks that a trusted worker" in at_random.caveat
    assert "cannot see" in reviewed(blind.next_tasks["task"][:100].astype(int)).caveat


def test_overruling_far_more_unsure_labels_than_expected_gives_a_warning():
    answers, truth = crowd([0.8] * 3, 400)
    least_sure = pacwire.aggregate(answers, own_types=True).next_tasks[:40]

    def notes_after(labels):
        expert = least_sure[["task"]].assign(worker="expert", label=labels)
        return " ".join(pacwire.aggregate([answers, expert], trusted="expert").notes)

    assert "overrule" not in notes_after(truth["label"][least_sure["task"]].to_numpy())
    assert "expected accuracy is too high" in notes_after(1 - least_sure["label"])


@pytest.fixture(scope="module")
def judge():
    """One judge, whose stated confidence ranks its answers well but is far too high."""
    rng = np.random.default_rng(0)
    truth = pd.DataFrame({"task": range(TASKS), "label": rng.integers(2, size=TASKS)})
    level = rng.integers(3, size=TASKS)
    is_wrong = rng.random(TASKS) > np.array([0.6, 0.75, 0.92])[level]
    answers = truth.assign(worker="judge", label=truth["label"] ^ is_wrong)
    return answers.assign(confidence=np.array([0.8, 0.95, 0.99])[level]), truth


def test_a_judges_stated_confidence_ranks_its_answers_and_is_not_believed(judge):
    answers, truth = judge
    result = pacwire.aggregate(answers, truth=truth, buy=100, own_types=True)
    assert set(answers["confidence"][result.batch["task"]]) == {0.8}
    claimed = result.tasks["confidence"].groupby(answers["confidence"]).mean()
    np.testing.assert_allclose(claimed, [0.6, 0.75, 0.92], atol=0.06)

    as_percent = answers.assign(confidence=answers["confidence"].map("{:.0%}".format))
    assert pacwire.aggregate(as_percent, own_types=True).tasks.equals(result.tasks)


def test_a_confidence_that_is_no_probability_is_not_used(judge):
    answers, _ = judge
    result = pacwire.aggregate(answers.assign(confidence=answers["confidence"] * 5))
    assert "'confidence' is not used" in " ".join(result.notes)
    assert result.tasks.equals(pacwire.aggregate(answers, drop="confidence").tasks)
