"""Dawid and Skene's (1979) model, fitted by EM, with or without pooling across workers.

Each worker has a confusion matrix: the chance of each answer for each true class. Only the
(worker, answer) pairs that occur are stored, so memory grows with classes and not their square.

Pooling gives each row of a matrix a Dirichlet prior. Its mean is the crowd's matrix, with the
odds of a right answer scaled to that worker's overall accuracy. Its weight is learned from the
answers, by maximising their Dirichlet-multinomial likelihood.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Weights

MOST_ITERATIONS = 100
POOLED_ITERATIONS = 25
ONE_COIN_ITERATIONS = 10
SETTLED = 1e-5  # the mean change in a task's beliefs at which EM stops
FLOOR = 1e-10
# Workers who err together look alike, and EM's soft counts vary less than true ones. Both make
# the likelihood overstate the case for pooling, so the crowd's pattern of mistakes is mixed
# evenly with a uniform one, and the learned weight is halved.
TRUST = 0.5
ITERATIONS_PER_WEIGHT = 5
WEIGHT_RANGE = (0.1, 1000.0)
MOST_CELLS_WEIGHED = 50_000


@dataclass(frozen=True, eq=False)
class Fit:
    """`beliefs` is tasks × classes, and `recall` the workers × classes chance of being right.

    `weight` is the prior's worth in answers, and 0 without pooling.
    """

    beliefs: Weights
    recall: Weights
    weight: float
    _log_chances: Weights  # of each (worker, answer) pair, for each true class
    _pair_of_row: Indices

    @property
    def accuracy(self) -> Weights:
        return np.asarray(self.recall @ self.beliefs.mean(axis=0))

    def right_by_others(self, answers: Answers) -> Weights:
        """For each answer, the belief that it is right, given only the task's other answers."""
        log_beliefs = np.log(self.beliefs.clip(1e-300))
        blocks = []
        for rows in np.array_split(np.arange(len(answers)), 1 + answers.classes // 4):
            others = log_beliefs[answers.task[rows]] - self._log_chances[self._pair_of_row[rows]]
            blocks.append(softmax(others)[np.arange(len(rows)), answers.label[rows]])
        return np.concatenate(blocks)


def dawid_skene(
    answers: Answers,
    *,
    pooled: bool,
    gold: Indices | None = None,
    iterations: int | None = None,
    settled: float = SETTLED,
) -> Fit:
    """EM from the vote shares. A task's `gold` label, if it has one, is fixed."""
    pairs = _Pairs(answers)
    certain = np.zeros(0, np.int64)
    if gold is not None:
        certain = np.flatnonzero(gold != NO_LABEL)
    answered = answers.votes.any(axis=1)
    prior = _Prior(pairs)

    def pin(beliefs: Weights) -> Weights:
        if gold is not None:
            beliefs[certain] = np.arange(answers.classes) == gold[certain, None]
        return beliefs

    beliefs = pin(shares(answers.votes + FLOOR))
    # Larger matrices have room to drift towards one school of workers. Starting EM from one
    # accuracy for each worker, and stopping it early, holds that back.
    for _ in range(ONE_COIN_ITERATIONS if pooled and answers.classes > 2 else 0):
        beliefs = pin(_one_coin(answers, beliefs))
    for iteration in range(iterations or (POOLED_ITERATIONS if pooled else MOST_ITERATIONS)):
        said = pairs.of_task.T @ beliefs
        seen = pairs.of_worker @ said
        if pooled:
            expected, diagonal = prior.fit(said, seen, iteration % ITERATIONS_PER_WEIGHT == 0)
        else:
            expected, diagonal = np.full((2, 1, 1), FLOOR)
        total = seen + (prior.weight or answers.classes * FLOOR)
        log_chances = np.log((said + expected) / total[pairs.worker])
        evidence = pairs.of_task @ log_chances
        evidence += np.log(answered @ beliefs + (1 if pooled else FLOOR))
        before = beliefs
        beliefs = pin(softmax(evidence))
        if np.abs(beliefs - before).sum() < settled * answered.sum():
            break
    recall = (pairs.diagonal(said) + diagonal) / total
    return Fit(beliefs, recall, prior.weight, log_chances, pairs.of_row)


def information(beliefs: Weights, recall: Weights) -> Weights:
    """For each row, the nats that one more answer is expected to tell, if mistakes fall evenly."""
    from scipy.special import entr

    others = beliefs.shape[1] - 1
    astray = (1 - recall).clip(0) / others
    says = beliefs * (recall - astray) + (beliefs * astray).sum(axis=1, keepdims=True)
    noise = beliefs * (entr(recall) + others * entr(astray))
    gain: Weights = (entr(says.clip(0)) - noise).sum(axis=1)
    return gain


def vote_weights(accuracy: Weights, classes: int) -> Weights:
    """The log-odds that an answer adds, from a worker who errs evenly."""
    return np.log(accuracy * max(classes - 1, 1) / (1 - accuracy))


def _one_coin(answers: Answers, beliefs: Weights) -> Weights:
    right = np.bincount(answers.worker, beliefs[answers.task, answers.label], answers.workers)
    mean = (right.sum() + 1) / (len(answers) + 2)
    accuracy = (right + 2 * mean) / (np.bincount(answers.worker, None, answers.workers) + 2)
    return softmax(answers.tally(vote_weights(accuracy, answers.classes)[answers.worker]))


def softmax(evidence: Weights) -> Weights:
    return shares(np.exp(evidence - _across_classes(np.maximum, evidence)))


def shares(amounts: NDArray[Any]) -> Weights:
    normalised: Weights = amounts / _across_classes(np.add, amounts)
    return normalised


def _across_classes(combine: np.ufunc, table: Weights) -> Weights:
    # numpy reduces short rows slowly, so the classes are put first.
    combined: Weights = combine.reduce(np.ascontiguousarray(table.T))[:, None]
    return combined


class _Pairs:
    """The (worker, answer) pairs that occur, and sparse maps to them from tasks and workers."""

    def __init__(self, answers: Answers) -> None:
        from scipy.sparse import csr_array

        codes = answers.worker.astype(np.int64) * answers.classes + answers.label
        distinct, self.of_row = np.unique(codes, return_inverse=True)
        self.worker, self.label = np.divmod(distinct, answers.classes)
        self.all = np.arange(len(distinct))
        self.of_task, self.of_worker, self.of_label = (
            csr_array((np.ones(len(rows)), (rows, columns)), (height, len(distinct)))
            for rows, columns, height in (
                (answers.task, self.of_row, answers.tasks),
                (self.worker, self.all, answers.workers),
                (self.label, self.all, answers.classes),
            )
        )

    def diagonal(self, said: Weights) -> Weights:
        """For each worker and class, the count of right answers."""
        right = np.zeros((self.of_worker.shape[0], said.shape[1]))
        right[self.worker, self.label] = said[self.all, self.label]
        return right


class _Prior:
    def __init__(self, pairs: _Pairs) -> None:
        self._pairs = pairs
        self._accuracy_weight = self.weight = 0.0

    def fit(self, said: Weights, seen: Weights, reweigh: bool) -> tuple[Weights, Weights]:
        """Prior counts for each pair and true class, and for each worker's right answers."""
        pairs = self._pairs
        classes = said.shape[1]
        right = pairs.diagonal(said).sum(axis=1)
        answered = seen.sum(axis=1)
        wrong = np.maximum(answered - right, 0)
        mean = (right.sum() + 1) / (answered.sum() + 2)
        if reweigh:
            outcomes = np.stack([right, wrong], axis=1)
            chances = np.array([mean, 1 - mean])
            self._accuracy_weight = _likeliest_weight(outcomes, chances, answered)
        k = self._accuracy_weight
        odds = (right + k * mean) / (wrong + k * (1 - mean)) * (1 - mean) / mean

        even = np.where(np.eye(classes), mean, (1 - mean) / max(classes - 1, 1))
        crowd = shares(TRUST * shares((pairs.of_label @ said).T + 1) + (1 - TRUST) * even)
        scale = 1 + np.outer(odds - 1, crowd.diagonal())
        expected = crowd.T[pairs.label] / scale[pairs.worker]
        expected[pairs.all, pairs.label] *= odds[pairs.worker]
        if reweigh:
            step = 1 + said.size // MOST_CELLS_WEIGHED
            own = pairs.worker % step == 0
            self.weight = TRUST * _likeliest_weight(said[own], expected[own], seen[::step])
        return self.weight * expected, self.weight * np.outer(odds, crowd.diagonal()) / scale


def _likeliest_weight(counts: Weights, means: Weights, totals: Weights) -> float:
    from scipy.optimize import minimize_scalar
    from scipy.special import gammaln

    def surprise(log_weight: float) -> float:
        weight = np.exp(log_weight)
        cells = gammaln(counts + weight * means) - gammaln(weight * means)
        return float((gammaln(totals + weight) - gammaln(weight)).sum() - cells.sum())

    best = minimize_scalar(surprise, bounds=np.log(WEIGHT_RANGE), options={"xatol": 0.01})
    return float(np.exp(best.x))
