"""A verdict on each worker: its accuracy, its habits and its confusions."""

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.labels.judging import Judgement
from pacwire.labels.questions import Questions
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.buying import poor_workers
from pacwire.learning.crowds.confidence import RHO_RANGE, Track
from pacwire.learning.crowds.pairs import Pairs
from pacwire.learning.crowds.pooled import pooled
from pacwire.learning.crowds.spammers import FEWEST_ANSWERS
from pacwire.learning.crowds.worker_accuracy import worker_accuracy
from pacwire.learning.sample import Weights

# A worker's share of the mistakes that the crowd has in common is unknown. Its standard deviation
# is taken to grow with rho, up to a limit.
SHARED_MISTAKES = 0.3
MOST_SHARED_MISTAKES = 0.05
SMALLEST_COUNT = 0.005


def workers_table(asked: Questions, judged: Judgement, chances: Weights) -> pd.DataFrame:
    """The most accurate first, and last those with a `flag`."""
    answers = asked.answers
    estimates = worker_accuracy(answers, _right_by_others(answers, judged))
    accuracy, low, high = np.where(answers.load, estimates, np.nan)
    flags = _flags(answers, judged)
    typical = np.nanmedian(accuracy)
    standing = np.select([(low > typical) & (flags == ""), high < typical], ["above", "below"], "")
    # That interval takes the others' answers at face value. This one takes the labels' confidence.
    matches = np.bincount(answers.worker, chances[answers.task, answers.label], answers.workers)
    matched = matches / answers.load.clip(1)
    shared = min(SHARED_MISTAKES * (judged.usual.rho - RHO_RANGE[0]), MOST_SHARED_MISTAKES)
    margin = 1.96 * np.sqrt(matched * (1 - matched).clip(0) / (answers.load + 1) + shared**2)
    table = pd.DataFrame(
        {
            "worker": asked.file.workers,
            "answers": asked.file.answers.load,
            "accuracy": accuracy.round(3),
            "low": np.minimum(low, matched - margin).clip(0).round(3),
            "high": np.maximum(high, matched + margin).clip(max=1).round(3),
            "standing": standing,
            "flag": flags,
            "exclude": poor_workers(Track(answers, judged.usual.beliefs, answers.each >= 2)),
        }
    )
    return table.iloc[np.lexsort((-table["accuracy"], flags != ""))].reset_index(drop=True)


def copier_notes(asked: Questions, judged: Judgement) -> list[str]:
    counted = " Each task counts them once." if judged.method in ("pooled", "ebcc") else ""
    return [
        f"{some_of(asked.file.workers[members])} agree too well to be independent.{counted}"
        for members in judged.screened.copiers
    ]


def confusions_table(asked: Questions, chances: Weights) -> pd.DataFrame:
    """For each worker and class, the expected `count` of each answer, and its `share` of them."""
    pairs = Pairs(asked.answers)
    said = pairs.counts(chances).said
    pair, true = np.nonzero(said >= SMALLEST_COUNT)
    pair, true = (each[np.lexsort((true, pairs.worker[pair]))] for each in (pair, true))
    outcomes = np.array(asked.outcomes, object)
    return pd.DataFrame(
        {
            "worker": asked.file.workers[pairs.worker[pair]],
            "class": outcomes[true],
            "answer": outcomes[pairs.label[pair]],
            "count": said[pair, true].round(2),
            "share": (said[pair, true] / pairs.of_worker(said)[pairs.worker[pair], true]).round(3),
        }
    )


def _right_by_others(answers: Answers, judged: Judgement) -> Weights:
    counted = judged.screened.counted
    right = judged.usual.beliefs[answers.task, answers.label]
    right[answers.rows_of(counted.task, counted.worker)] = judged.usual.right_by_others()
    if groups := judged.screened.copiers:
        members = np.concatenate(groups)
        by_strangers = pooled(counted[~np.isin(counted.worker, members)], judged.gold).beliefs
        theirs = np.isin(answers.worker, members)
        right[theirs] = by_strangers[answers.task[theirs], answers.label[theirs]]
    gold = judged.gold[answers.task]
    return np.where(gold == NO_LABEL, right, answers.label == gold)


def _flags(answers: Answers, judged: Judgement) -> np.ndarray:
    flags = np.where(judged.screened.same_click, "mostly one answer", "").astype(object)
    for number, members in enumerate(judged.screened.copiers, 1):
        flags[members] = f"copying group {number}"
    kinds = np.bincount(Pairs(answers).worker, minlength=answers.workers)
    flags[(kinds == 1) & (answers.load >= FEWEST_ANSWERS)] = "one answer only"
    return flags
