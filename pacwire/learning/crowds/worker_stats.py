"""Each worker's record of right and wrong answers, counted against the beliefs of a fit.

An answer has helped to shape the fit, so judging it by its worker's whole record counts it twice.
The estimates here leave it out, and use only the worker's answers to other tasks.
"""

from collections.abc import Iterator

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.pairs import AnswerPairs
from pacwire.learning.sample import Indices, Mask, Weights

ASSUMED_SKILL = 0.55  # of a crowd before any evidence, from 0 (guessing) to 1 (always right)
# The weight of each prior, in answers.
CROWD_PRIOR = 10
WORKER_PRIOR = 4
CONFUSION_PRIOR = 8
CELLS_AT_ONCE = 500_000


class WorkerStats:
    """Expected counts for each worker, over the `counted` tasks.

    A worker gave `right` correct answers out of `count`, and the same are kept by true class.
    `class_totals` is the number of tasks in
    each class, and `crowd_accuracy` the share of all answers that are right.
    """

    def __init__(self, answers: Answers, beliefs: Weights, counted: Mask) -> None:
        self.answers = answers
        self._beliefs = beliefs * counted[:, None]
        self._pairs = AnswerPairs(answers)
        self._said = self._pairs.count(self._beliefs).said
        self.seen_by_class = self._pairs.sum_by_worker(self._said)
        self.right_by_class = self._pairs.diagonal(self._said)
        self.right = self.right_by_class.sum(axis=1)
        self.count = self.seen_by_class.sum(axis=1)
        self.class_totals = self._beliefs.sum(axis=0)
        assumed = (1 + ASSUMED_SKILL * (answers.classes - 1)) / answers.classes
        self.crowd_accuracy = float(
            (self.right.sum() + CROWD_PRIOR * assumed) / (self.count.sum() + CROWD_PRIOR)
        )

    def crowd_confusions(self) -> Weights:
        """Counts over all workers, with a row for each true class and a column for each answer."""
        return self._pairs.sum_by_label(self._said).T

    def log_likelihoods(self, rows: Indices, *, with_own: bool = False) -> Weights:
        """For each of these answers and each true class, the log-probability of the answer."""
        worker = self.answers.worker[rows]
        own = self._beliefs[self.answers.task[rows]] * (not with_own)
        accuracy = self._accuracy_without(rows, own)
        expected = np.outer(1 - accuracy, np.ones(own.shape[1])) / (self.answers.classes - 1)
        expected[np.arange(len(rows)), self.answers.label[rows]] = accuracy
        said = self._said[self._pairs.of_row[rows]] - own + CONFUSION_PRIOR * expected
        return np.asarray(
            np.log(said.clip(1e-12) / (self.seen_by_class[worker] - own + CONFUSION_PRIOR))
        )

    def residuals(self, rows: Indices) -> Weights:
        """For each of these answers and each true class: 1 if right, else 0, minus the recall."""
        worker = self.answers.worker[rows]
        own = self._beliefs[self.answers.task[rows]]
        is_right = self.answers.label[rows, None] == np.arange(self.answers.classes)
        prior = CONFUSION_PRIOR * self._accuracy_without(rows, own)[:, None]
        right = self.right_by_class[worker] - own * is_right + prior
        return np.asarray(is_right - right / (self.seen_by_class[worker] - own + CONFUSION_PRIOR))

    def evidence(self, *, with_own: bool = False) -> Weights:
        """For each task and true class, the log-likelihood of all the task's answers."""
        total = np.zeros_like(self._beliefs)
        classes = np.arange(self.answers.classes)
        for rows in self.blocks():
            cells = self.answers.task[rows, None] * len(classes) + classes
            log_likelihoods = self.log_likelihoods(rows, with_own=with_own)
            np.add.at(total.ravel(), cells.ravel(), log_likelihoods.ravel())
        return total

    def blocks(self) -> Iterator[Indices]:
        """The answers' row numbers, in blocks small enough to bound the memory used."""
        count = 1 + len(self.answers) * self.answers.classes // CELLS_AT_ONCE
        yield from np.array_split(np.arange(len(self.answers)), count)

    def _accuracy_without(self, rows: Indices, own: Weights) -> Weights:
        """The accuracy of each answer's worker, with the beliefs `own` taken out of the counts."""
        worker = self.answers.worker[rows]
        own_right = own[np.arange(len(rows)), self.answers.label[rows]]
        right = self.right[worker] - own_right + WORKER_PRIOR * self.crowd_accuracy
        return np.asarray(right / (self.count[worker] - own.sum(axis=1) + WORKER_PRIOR))
