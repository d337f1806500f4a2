"""A verdict on each worker: accuracy, warning flags and confusions."""

import shlex

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.labels.inference import LabelPosterior
from pacwire.labels.questions import Questions
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.buying import find_poor_workers, saw_only_hard_tasks
from pacwire.learning.crowds.confidence import RHO_RANGE
from pacwire.learning.crowds.pairs import AnswerPairs
from pacwire.learning.crowds.pooled import fit_pooled
from pacwire.learning.crowds.spammers import FEWEST_ANSWERS
from pacwire.learning.crowds.worker_accuracy import estimate_accuracies
from pacwire.learning.sample import Weights

# A worker's part in the mistakes that the crowd shares is unknown. Its standard deviation is taken
# to grow with the correlation rho at this rate, up to a limit.
SHARED_MISTAKES_PER_RHO = 0.3
MOST_SHARED_MISTAKES = 0.05
SMALLEST_COUNT = 0.005
Z_95 = 1.96


def judge_workers(
    questions: Questions, inferred: LabelPosterior, probabilities: Weights
) -> tuple[pd.DataFrame, list[str]]:
    """The table of workers, most accurate first and flagged last, and notes on them."""
    answers = questions.answers
    estimates = estimate_accuracies(answers, _right_by_others(answers, inferred))
    accuracy, low, high = np.where(answers.load, estimates, np.nan)
    flags = _flag_workers(answers, inferred)
    looks_poor = find_poor_workers(answers, inferred.pooled_model.beliefs) & ~inferred.trusted
    only_hard = saw_only_hard_tasks(answers)
    median = np.nanmedian(accuracy)
    is_above = (low > median) & (flags == "") & ~np.bool_(inferred.agreement.is_chance)
    is_below = (high < median) & ~only_hard & ~inferred.trusted
    wide_low, wide_high = _interval_by_labels(answers, inferred, probabilities)
    table = pd.DataFrame(
        {
            "worker": questions.file.workers,
            "answers": questions.file.answers.load,
            "accuracy": accuracy.round(3),
            "low": np.minimum(low, wide_low).clip(0).round(3),
            "high": np.maximum(high, wide_high).clip(max=1).round(3),
            "standing": np.select([is_above, is_below], ["above", "below"], ""),
            "flag": flags,
            "exclude": looks_poor & ~only_hard,
        }
    )
    notes = _describe_copiers(questions, inferred)
    if len(spared := questions.file.workers[looks_poor & only_hard]):
        notes.append(
            f"{some_of(spared)} mostly saw tasks on which the other workers disagree, so a low "
            "accuracy there says little. If that is an expert whose answers should stand, give "
            f"--trusted={shlex.quote(spared[0])}."
        )
    return table.iloc[np.lexsort((-table["accuracy"], flags != ""))].reset_index(drop=True), notes


def tabulate_confusions(questions: Questions, probabilities: Weights) -> pd.DataFrame:
    """For each worker and class, the expected `count` of each answer, and its `share` of them."""
    pairs = AnswerPairs(questions.answers)
    said = pairs.count(probabilities).said
    seen = pairs.sum_by_worker(said)
    pair, true = np.nonzero(said >= SMALLEST_COUNT)
    pair, true = (each[np.lexsort((true, pairs.worker[pair]))] for each in (pair, true))
    outcomes = np.array(questions.outcomes, object)
    return pd.DataFrame(
        {
            "worker": questions.file.workers[pairs.worker[pair]],
            "class": outcomes[true],
            "answer": outcomes[pairs.label[pair]],
            "count": said[pair, true].round(2),
            "share": (said[pair, true] / seen[pairs.worker[pair], true]).round(3),
        }
    )


def _interval_by_labels(
    answers: Answers, inferred: LabelPosterior, probabilities: Weights
) -> tuple[Weights, Weights]:
    """A second interval, from the labels' confidence, that allows for shared mistakes."""
    right = np.bincount(answers.worker, probabilities[answers.task, answers.label], answers.workers)
    accuracy = right / answers.load.clip(1)
    excess_rho = max(inferred.pooled_model.rho - RHO_RANGE[0], 0)
    shared = min(SHARED_MISTAKES_PER_RHO * excess_rho, MOST_SHARED_MISTAKES)
    margin = Z_95 * np.sqrt(accuracy * (1 - accuracy).clip(0) / (answers.load + 1) + shared**2)
    return accuracy - margin, accuracy + margin


def _describe_copiers(questions: Questions, inferred: LabelPosterior) -> list[str]:
    counted = " Each task counts them once." if inferred.method in ("pooled", "ebcc") else ""
    return [
        f"{some_of(questions.file.workers[members])} agree too well to be independent.{counted}"
        for members in inferred.screened.copiers
    ]


def _right_by_others(answers: Answers, inferred: LabelPosterior) -> Weights:
    """For each answer, the probability that it is right, judged without it or its copies."""
    counted = inferred.screened.counted
    model = inferred.pooled_model
    right = model.beliefs[answers.task, answers.label]
    right[answers.rows_of(counted.task, counted.worker)] = model.right_by_others()
    if groups := inferred.screened.copiers:
        copiers = np.concatenate(groups)
        by_the_rest = fit_pooled(counted[~np.isin(counted.worker, copiers)], inferred.gold).beliefs
        theirs = np.isin(answers.worker, copiers)
        right[theirs] = by_the_rest[answers.task[theirs], answers.label[theirs]]
    gold = inferred.gold[answers.task]
    return np.where(gold == NO_LABEL, right, answers.label == gold)


def _flag_workers(answers: Answers, inferred: LabelPosterior) -> np.ndarray:
    flags = np.where(inferred.screened.spammers, "mostly one answer", "").astype(object)
    for number, members in enumerate(inferred.screened.copiers, 1):
        flags[members] = f"copying group {number}"
    gave_one_answer = np.count_nonzero(answers.label_counts, axis=1) == 1
    flags[gave_one_answer & (answers.load >= FEWEST_ANSWERS) & ~inferred.trusted] = (
        "one answer only"
    )
    return flags
