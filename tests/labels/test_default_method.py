"""The default method against majority vote and Dawid-Skene."""

import numpy as np
import pytest
from made_up_crowds import crowd, skewed, thinned

import pacwire
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.dawid_skene import MOST_ITERATIONS, dawid_skene, vote_shares
from pacwire.learning.crowds.pooled import decide


def numbered(frame, classes):
    task, worker, label = frame.sort_values(["task", "worker"]).to_numpy().T
    return Answers(task, worker, label, task.max() + 1, worker.max() + 1, classes)


def accuracies(frame, truth, classes):
    """Of the default, and of the better of majority and Dawid-Skene."""
    answers = numbered(frame, classes)
    no_gold = np.full(answers.tasks, NO_LABEL)
    rivals = vote_shares(answers), dawid_skene(answers, pooled=False).beliefs
    best = max((answers.decide(beliefs, no_gold) == truth["label"]).mean() for beliefs in rivals)
    return (decide(answers, no_gold) == truth["label"]).mean(), best


def lead_over_rivals(seed):
    """On a crowd with 2 to 5 classes, a commonest class of 50 to 95%, and 0 to 3 experts."""
    rng = np.random.default_rng([seed, 1])
    classes, experts = rng.integers(2, 6), rng.integers(0, 4)
    usual = rng.uniform(0.6, 0.8)
    others = rng.uniform(usual - 0.05, usual + 0.1, rng.choice([3, 4, 6, 12, 40]))
    prior = rng.permutation(skewed(classes, rng.uniform(0.5, 0.95)))
    workers = [*rng.uniform(0.93, 0.99, experts), *others]
    frame, truth = crowd(workers, rng.choice([1000, 1500]), classes, seed=seed, prior=prior)
    default, best = accuracies(thinned(frame, rng.choice([3, 4, 5, 9]), seed), truth, classes)
    return default - best


def test_the_default_is_within_one_and_a_half_points_of_the_better_rival():
    assert min(map(lead_over_rivals, range(60))) >= -0.015


@pytest.mark.slow
def test_over_many_crowds_a_larger_loss_is_rare_and_small():
    # With three weak workers, a rival's lucky guess at the best one can win by a little more.
    leads = np.array([lead_over_rivals(seed) for seed in range(60, 500)])
    assert (leads < -0.015).mean() < 0.005
    assert leads.min() > -0.03
    assert leads.mean() > 0.003


@pytest.mark.parametrize("seed", range(3))
def test_a_lone_expert_among_five_is_found(seed):
    frame, truth = crowd([0.98] + [0.65] * 4, 1500, seed=seed)
    answers = numbered(frame, 2)
    stopped_early = dawid_skene(answers, pooled=True).beliefs.argmax(axis=1)
    assert (stopped_early == truth["label"]).mean() < 0.94 < accuracies(frame, truth, 2)[0]


def test_experts_are_not_taken_for_spammers_when_one_class_is_common():
    frame, truth = crowd([0.98] * 2 + [0.65] * 5, 400, 3, prior=skewed(3, 0.88))
    result = pacwire.aggregate(frame, truth=truth)
    assert (result.workers["flag"] == "").all()
    assert result.accuracy > 0.985


def test_a_spammer_is_told_from_an_expert_who_gives_the_same_answer_as_often():
    frame, _ = crowd([0.98] + [0.65] * 6, 600, 3, prior=skewed(3, 0.8))
    is_spammer = frame["worker"] == 6
    frame.loc[is_spammer, "label"] = np.random.default_rng(1).choice(3, 600, p=skewed(3, 0.93))
    flagged = pacwire.aggregate(frame).workers.query("flag != ''")
    assert flagged["worker"].tolist() == ["6"]


def test_biased_workers_with_two_answers_a_task_do_not_pull_the_tasks_into_one_class():
    kept, drifted = [], []
    for seed in range(5):
        frame, truth = crowd([0.9] * 40, 120, seed=seed)
        rng = np.random.default_rng(seed)
        leans = rng.random(len(frame)) < rng.uniform(0, 0.9, 40)[frame["worker"]]
        frame = thinned(frame.assign(label=frame["label"].mask(leans, frame["worker"] % 5 // 4)), 2)
        converged = dawid_skene(numbered(frame, 2), pooled=True, iterations=MOST_ITERATIONS)
        drifted.append((converged.beliefs.argmax(axis=1) == truth["label"]).mean())
        kept.append(accuracies(frame, truth, 2)[0])
    assert np.mean(kept) > np.mean(drifted) + 0.03
