"""Dawid and Skene's (1979) model, fitted by EM, with or without pooling across workers.

Each worker has a confusion matrix: the probability of each answer for each true class. Only the
(worker, answer) pairs that occur are stored, so memory grows with classes and not their square.

Pooling makes the model hierarchical, with a Dirichlet prior on each row of a matrix. The prior's
mean is the crowd's matrix, with the odds of a right answer scaled to that worker's overall
accuracy. Its weight is learned, by maximising the answers' Dirichlet-multinomial likelihood.
"""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.crowds.pairs import AnswerPairs, PairCounts
from pacwire.learning.sample import Indices, Weights

MOST_ITERATIONS = 100
POOLED_ITERATIONS = 25
ONE_COIN_ITERATIONS = 10
TOLERANCE = 1e-5  # the mean change in a task's beliefs at which EM stops
FLOOR = 1e-10
# Workers who err together look alike, and EM's soft counts vary less than true ones. Both make
# the likelihood overstate the case for pooling, so the crowd's pattern of mistakes is mixed
# evenly with a uniform one, and the learned weight is halved.
POOLING_DISCOUNT = 0.5
ITERATIONS_PER_WEIGHT = 5
WEIGHT_RANGE = (0.1, 1000.0)
MOST_CELLS_WEIGHED = 50_000


@dataclass(frozen=True, eq=False)
class DawidSkeneFit:
    """`beliefs` is tasks × classes, and `recall` the workers × classes probability of being right.

    `weight` is the prior's weight in answers, and 0 without pooling.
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
    tolerance: float = TOLERANCE,
    start: Weights | None = None,
    class_prior: Weights | float = 1.0,
) -> DawidSkeneFit:
    """Run EM from the beliefs `start`. A task's `gold` label, if it has one, is held fixed.

    By default the plain model starts from the vote shares and runs to convergence. The pooled one
    starts from `fit_one_coin` and stops early, after as many iterations as a task has answers.
    It adds `class_prior` to the count of tasks in each class.
    """
    pairs = AnswerPairs(answers)
    prior = _HierarchicalPrior(pairs)
    answered = int(np.count_nonzero(answers.each))
    if start is None:
        start = fit_one_coin(answers, gold) if pooled else vote_shares(answers)
    if iterations is None:
        answers_per_task = max(round(len(answers) / max(answered, 1)), 1)
        iterations = min(POOLED_ITERATIONS, answers_per_task) if pooled else MOST_ITERATIONS
    beliefs = pin_gold(start.copy(), gold)
    counts = pairs.count(beliefs)
    for iteration in range(iterations):
        said = counts.said
        seen = pairs.sum_by_worker(said)
        if pooled:
            prior_said, prior_right = prior.fit(said, seen, iteration % ITERATIONS_PER_WEIGHT == 0)
        else:
            prior_said, prior_right = np.full((2, 1, 1), FLOOR)
        total = seen + (prior.weight or answers.classes * FLOOR)
        recall = (pairs.diagonal(said) + prior_right) / total
        likelihoods = (said + prior_said) / total[pairs.worker]
        class_totals = counts.totals + (class_prior if pooled else FLOOR)
        counts = pairs.update_beliefs(beliefs, likelihoods, class_totals, gold)
        if counts.change < tolerance * answered:
            break
    return DawidSkeneFit(beliefs, recall, prior.weight)


def fit_one_coin(answers: Answers, gold: Indices | None, *, balanced: bool = True) -> Weights:
    """Beliefs to start EM from, by the model in which each worker has a single accuracy.

    Large confusion matrices have many poor local optima, and this start avoids most of them. Two
    classes need only the vote shares. `balanced` takes the classes to be equally common.
    """
    beliefs = pin_gold(vote_shares(answers), gold)
    if answers.classes <= 2:
        return beliefs
    pairs = AnswerPairs(answers)
    counts = pairs.count(beliefs)
    for _ in range(ONE_COIN_ITERATIONS):
        class_totals = np.ones(answers.classes) if balanced else counts.totals + 1
        likelihoods = _one_coin_likelihoods(pairs, counts)
        counts = pairs.update_beliefs(beliefs, likelihoods, class_totals, gold)
    return beliefs


def vote_shares(answers: Answers) -> Weights:
    return shares(answers.votes + FLOOR)


def pin_gold(beliefs: Weights, gold: Indices | None) -> Weights:
    """Make the beliefs certain of each gold label, in place, and return them."""
    if gold is not None:
        known = gold != NO_LABEL
        beliefs[known] = np.arange(beliefs.shape[1]) == gold[known, None]
    return beliefs


def _one_coin_likelihoods(pairs: AnswerPairs, counts: PairCounts) -> Weights:
    answers = pairs.answers
    right = pairs.diagonal(counts.said).sum(axis=1)
    mean = (right.sum() + 1) / (len(answers) + 2)
    accuracy = (right + 2 * mean) / (answers.load + 2)
    own = accuracy[pairs.worker, None]
    is_right = pairs.label[:, None] == np.arange(answers.classes)
    return np.asarray(np.where(is_right, own, (1 - own) / (answers.classes - 1)))


class _HierarchicalPrior:
    def __init__(self, pairs: AnswerPairs) -> None:
        self._pairs = pairs
        self._accuracy_weight = self.weight = 0.0

    def fit(self, said: Weights, seen: Weights, refit_weights: bool) -> tuple[Weights, Weights]:
        """Prior counts for each pair and true class, and for each worker's right answers."""
        pairs = self._pairs
        classes = said.shape[1]

        # Each worker's odds of a right answer, shrunk towards the crowd's and relative to them.
        right = pairs.diagonal(said).sum(axis=1)
        answered = seen.sum(axis=1)
        wrong = np.maximum(answered - right, 0)
        mean = (right.sum() + 1) / (answered.sum() + 2)
        if refit_weights:
            outcomes = np.stack([right, wrong], axis=1)
            self._accuracy_weight = fit_concentration(
                outcomes, np.array([mean, 1 - mean]), answered
            )
        weight = self._accuracy_weight
        odds = (right + weight * mean) / (wrong + weight * (1 - mean)) * (1 - mean) / mean

        # The crowd's confusion matrix, with its diagonal scaled by those odds.
        observed = shares(pairs.sum_by_label(said).T + 1)
        even = np.where(np.eye(classes), mean, (1 - mean) / max(classes - 1, 1))
        crowd = shares(POOLING_DISCOUNT * observed + (1 - POOLING_DISCOUNT) * even)
        row_totals = 1 + np.outer(odds - 1, crowd.diagonal())
        expected = crowd.T[pairs.label] / row_totals[pairs.worker]
        expected[pairs.all, pairs.label] *= odds[pairs.worker]
        if refit_weights:
            step = 1 + said.size // MOST_CELLS_WEIGHED
            sampled = pairs.worker % step == 0
            concentration = fit_concentration(said[sampled], expected[sampled], seen[::step])
            # Pooling makes workers look more alike, which must not then justify more pooling.
            self.weight = min(POOLING_DISCOUNT * concentration, self.weight or np.inf)
        return self.weight * expected, self.weight * np.outer(odds, crowd.diagonal()) / row_totals


def fit_concentration(counts: Weights, means: Weights, totals: Weights) -> float:
    """The maximum-likelihood concentration of a Dirichlet-multinomial with these means."""
    from scipy.optimize import minimize_scalar
    from scipy.special import gammaln

    def loss(log_weight: float) -> float:
        weight = np.exp(log_weight)
        cells = gammaln(counts + weight * means) - gammaln(weight * means)
        return float((gammaln(totals + weight) - gammaln(weight)).sum() - cells.sum())

    best = minimize_scalar(loss, bounds=np.log(WEIGHT_RANGE), options={"xatol": 0.01})
    return float(np.exp(best.x))
