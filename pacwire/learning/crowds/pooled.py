"""The default method: pooled Dawid-Skene, guarded against the workers who mislead it."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.beliefs import shares, softmax, vote_weights
from pacwire.learning.crowds.copiers import copiers, once_each
from pacwire.learning.crowds.dawid_skene import FLOOR, dawid_skene, pinned
from pacwire.learning.crowds.spammers import drop_workers, find_spammers
from pacwire.learning.sample import Indices, Mask, Weights

# In standard deviations: how far the ranking of workers runs against their record on the gold.
SUSPECT = 1.65
CONDEMNED = 3.1


@dataclass(frozen=True, eq=False)
class Screened:
    """`counted` are the answers that a fit may use."""

    counted: Answers
    same_click: Mask
    copiers: list[Indices]


@dataclass(frozen=True, eq=False)
class Pooled:
    beliefs: Weights
    led_by_gold: bool = False


def screen(answers: Answers) -> Screened:
    same_click = find_spammers(answers)
    varied = drop_workers(answers, same_click)
    groups = copiers(varied)
    # With two classes, a confusion matrix already gives a same-click worker no weight.
    return Screened(
        once_each(varied if answers.classes > 2 else answers, groups), same_click, groups
    )


def pooled(answers: Answers, gold: Indices) -> Pooled:
    """Of screened answers. If the best-ranked workers fail the gold, the gold is trusted."""
    tested = answers[gold[answers.task] != NO_LABEL]
    if answers.each.max(initial=0) <= 1 and not len(tested):
        return Pooled(pinned(shares(answers.votes + FLOOR), gold))
    fit = dawid_skene(answers, pooled=True, gold=gold)
    conflict = _conflict(fit.accuracy, tested, gold)
    if conflict < SUSPECT:
        return Pooled(fit.beliefs)
    by_gold = _vote_by_gold(answers, tested, gold)
    refit = dawid_skene(answers, pooled=True, gold=gold, start=by_gold)
    if _conflict(refit.accuracy, tested, gold) < 0:
        return Pooled(refit.beliefs, led_by_gold=True)
    return Pooled(by_gold, led_by_gold=True) if conflict > CONDEMNED else Pooled(fit.beliefs)


def decide(answers: Answers, gold: Indices) -> Indices:
    return answers.decide(pooled(screen(answers).counted, gold).beliefs, gold)


def _conflict(accuracy: Weights, tested: Answers, gold: Indices) -> float:
    wrong = tested.label != gold[tested.task]
    trusted = accuracy[tested.worker]
    if not (len(tested) and wrong.std() and trusted.std() > 1e-9):
        return 0
    return float(np.corrcoef(trusted, wrong)[0, 1] * np.sqrt(len(tested)))


def _vote_by_gold(answers: Answers, tested: Answers, gold: Indices) -> Weights:
    right = np.bincount(tested.worker, tested.label == gold[tested.task], answers.workers)
    accuracy = (right + 2 * (1 / answers.classes + 0.05)) / (tested.load + 2)
    weights = vote_weights(accuracy, answers.classes)
    return pinned(softmax(answers.tally(weights[answers.worker])), gold)
