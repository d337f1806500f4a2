"""Dawid and Skene's (1979) model, fitted by EM, with or without pooling across workers.

Each worker has a confusion matrix: the chance of each answer for each true class. Only the
(worker, answer) pairs that occur are stored, so memory grows with classes and not their square.

Pooling gives each row of a matrix a Dirichlet prior. Its mean is the crowd's matrix, with the
odds of a right answer scaled to that worker's overall accuracy. Its weight is learned from the
answers, by maximising their Dirichlet-multinomial likelihood.
"""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.crowds.pairs import Counts, Pairs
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

    @property
    def accuracy(self) -> Weights:
        return np.asarray(self.recall @ self.beliefs.mean(axis=0))


def dawid_skene(
    answers: Answers,
    *,
    pooled: bool,
    gold: Indices | None = None,
    iterations: int | None = None,
    settled: float = SETTLED,
    start: Weights | None = None,
) -> Fit:
    """EM from `start`, or else the vote shares. A task's `gold` label, if it has one, is fixed."""
    pairs = Pairs(answers)
    prior = _Prior(pairs)
    answered = int(np.count_nonzero(answers.each))
    beliefs = pinned(shares(answers.votes + FLOOR) if start is None else start.copy(), gold)
    counts = pairs.counts(beliefs)
    # Larger matrices have room to drift towards one school of workers. Starting EM from one
    # accuracy for each worker, and stopping it early, holds that back.
    for _ in range(ONE_COIN_ITERATIONS if pooled and answers.classes > 2 else 0):
        counts = pairs.sweep(beliefs, _one_coin(pairs, counts), np.ones(answers.classes), gold)
    # As many as a task has answers: on thin data, more would drift towards one class.
    thin = round(len(answers) / max(answered, 1))
    usual = min(POOLED_ITERATIONS, max(thin, 1)) if pooled else MOST_ITERATIONS
    for iteration in range(iterations or usual):
        said = counts.said
        seen = pairs.of_worker(said)
        if pooled:
            expected, diagonal = prior.fit(said, seen, iteration % ITERATIONS_PER_WEIGHT == 0)
        else:
            expected, diagonal = np.full((2, 1, 1), FLOOR)
        total = seen + (prior.weight or answers.classes * FLOOR)
        recall = (pairs.diagonal(said) + diagonal) / total
        said += expected
        said /= total[pairs.worker]
        counts = pairs.sweep(beliefs, said, counts.totals + (1 if pooled else FLOOR), gold)
        if counts.moved < settled * answered:
            break
    return Fit(beliefs, recall, prior.weight)


def pinned(beliefs: Weights, gold: Indices | None) -> Weights:
    """The same array, made certain of the gold."""
    if gold is not None:
        known = gold != NO_LABEL
        beliefs[known] = np.arange(beliefs.shape[1]) == gold[known, None]
    return beliefs


def _one_coin(pairs: Pairs, counts: Counts) -> Weights:
    """The chances, if each worker has one accuracy and errs evenly."""
    answers = pairs.answers
    right = pairs.diagonal(counts.said).sum(axis=1)
    mean = (right.sum() + 1) / (len(answers) + 2)
    accuracy = (right + 2 * mean) / (answers.load + 2)
    own = accuracy[pairs.worker, None]
    is_right = pairs.label[:, None] == np.arange(answers.classes)
    return np.asarray(np.where(is_right, own, (1 - own) / (answers.classes - 1)))


class _Prior:
    def __init__(self, pairs: Pairs) -> None:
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
        crowd = shares(TRUST * shares(pairs.of_label(said).T + 1) + (1 - TRUST) * even)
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
