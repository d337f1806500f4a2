"""Do the workers err independently, or on the same tasks?

If their errors are independent, the fitted model's probabilities are right as they stand. If some
tasks mislead many workers, as in every public crowd that we measured, they are far too high.

The test is a score test for correlation between two workers' errors on one task, with the part
that the fit itself absorbs regressed out (Neyman's C(α) test). It needs tasks with four answers or
more. With fewer, a crowd that shares its errors looks just like a better, independent one, and the
only hint is whether its mistakes follow a pattern.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.worker_stats import WorkerStats
from pacwire.learning.sample import Indices, Mask, Weights

FEWEST_ANSWERS = 4  # to a task, for it to be tested
FEWEST_TASKS = 20
MOST_CELLS_TESTED = 200_000  # answers × classes
SIGNIFICANT_Z = 3.0
UNCLEAR_RANGE = (0.2, 0.85)  # of the probability of independence

# In public crowds with n answers a task, the estimated correlation is about this over √n.
USUAL_CORRELATION = 0.15
# Standard deviations of the correlation under each hypothesis, as shares of the usual one.
SPREAD_IF_CORRELATED = 1 / 3
SPREAD_IF_INDEPENDENT = 1 / 8

# The prior probability of independence, by whether the mistakes follow a pattern.
PRIOR_IF_RANDOM = 0.9
PRIOR_IF_UNKNOWN = 0.4
PRIOR_IF_PATTERNED = 0.1
PATTERN_THRESHOLD = 0.02  # χ² beyond chance, for each answer that it counts


@dataclass(frozen=True)
class Independence:
    """`probability` that errors are independent, and the test's `z`, or None if it cannot run."""

    probability: float
    z: float | None

    @property
    def weight(self) -> float:
        """How far estimates should assume independence: 0 or 1, unless the case is unclear."""
        return float(np.interp(self.probability, UNCLEAR_RANGE, [0, 1]))

    @property
    def is_rejected(self) -> bool:
        return self.z is not None and self.z > SIGNIFICANT_Z


def assess_independence(stats: WorkerStats, posterior: Weights) -> Independence:
    """Weigh independent errors against the usual correlation. `posterior` assumes independence."""
    answers = stats.answers
    prior = _prior_probability(stats)
    tested = _choose_tasks(answers)
    if tested.sum() < max(FEWEST_TASKS, 4 * answers.classes):
        return Independence(prior, None)
    scores = _efficient_scores(stats, posterior, tested)
    information = scores.var() * len(scores)
    if information < 1e-9:
        return Independence(prior, None)
    correlation = scores.sum() / information
    usual = USUAL_CORRELATION / np.sqrt(answers.each[tested].mean())

    def log_density(mean: float, spread: float) -> float:
        variance = 1 / information + (spread * usual) ** 2
        return float(-((correlation - mean) ** 2 / variance + np.log(variance)) / 2)

    log_bayes_factor = log_density(0, SPREAD_IF_INDEPENDENT)
    log_bayes_factor -= log_density(usual, SPREAD_IF_CORRELATED)
    z = float(correlation * np.sqrt(information))
    return Independence(float(expit(logit(prior) + log_bayes_factor)), z)


def was_bought_adaptively(answers: Answers) -> bool:
    """Whether the tasks with more answers are clearly those with less agreement."""
    paired = answers.each >= 2
    count = answers.each[paired]
    if not (len(count) and count.std()):
        return False
    agreement = answers.agreeing_pairs[paired] / (count * (count - 1))
    if agreement.std() < 1e-9:
        return False
    return bool(np.corrcoef(count, agreement)[0, 1] * np.sqrt(len(count)) < -SIGNIFICANT_Z)


def _choose_tasks(answers: Answers) -> Mask:
    """The tasks to test, or a random sample of them if there are very many."""
    tested: Mask = answers.each >= FEWEST_ANSWERS
    if tested.sum() >= FEWEST_TASKS and was_bought_adaptively(answers):
        tested = answers.each >= 2  # the tasks with many answers are no fair sample
    share = MOST_CELLS_TESTED / max(answers.each[tested].sum() * answers.classes, 1)
    return tested & (np.random.default_rng(0).random(answers.tasks) < share)


def _efficient_scores(stats: WorkerStats, posterior: Weights, tested: Mask) -> Weights:
    """Each tested task's evidence for correlation, beyond what other parameters could explain."""
    answers = stats.answers
    rows = np.flatnonzero(tested[answers.task])
    place: Indices = (tested.cumsum() - 1)[answers.task[rows]]
    posterior = posterior[tested]
    residuals = stats.residuals(rows)
    sums, squares = np.zeros((2, *posterior.shape))
    np.add.at(sums, place, residuals)
    np.add.at(squares, place, residuals**2)

    products_of_pairs = (sums**2 - squares) / 2
    variance = stats.crowd_accuracy * (1 - stats.crowd_accuracy)
    scores = (posterior * products_of_pairs).sum(axis=1) / variance

    # The scores for the crowd's recall of each class, and for each class's share of the tasks.
    nuisance = np.hstack([posterior * sums, posterior - posterior.mean(axis=0)])
    centred = nuisance - nuisance.mean(axis=0)
    slopes = np.linalg.lstsq(centred, scores - scores.mean(), rcond=1e-6)[0]
    return np.asarray(scores - nuisance @ slopes)


def _prior_probability(stats: WorkerStats) -> float:
    """Mistakes that follow a pattern point to borderline tasks, which mislead many workers."""
    measure = _measure_leanings if stats.answers.classes == 2 else _measure_uneven_mistakes
    chi_square, freedom, count = measure(stats)
    if chi_square - freedom > PATTERN_THRESHOLD * count:
        return PRIOR_IF_PATTERNED
    could_have_shown = PATTERN_THRESHOLD * count >= np.sqrt(2 * freedom)  # the spread of χ²
    return PRIOR_IF_RANDOM if could_have_shown else PRIOR_IF_UNKNOWN


def _measure_leanings(stats: WorkerStats) -> tuple[float, float, float]:
    """For two classes: χ² for workers who lean to one answer, its freedom, and the answers used."""
    seen = stats.seen_by_class
    recall = stats.right_by_class / seen.clip(1e-9)
    variance = stats.crowd_accuracy * (1 - stats.crowd_accuracy)
    precision = seen.prod(axis=1) / stats.count.clip(1e-9) / variance
    chi_square = precision @ (recall[:, 0] - recall[:, 1]) ** 2
    return float(chi_square), float(np.count_nonzero(stats.count)), float(stats.count.sum())


def _measure_uneven_mistakes(stats: WorkerStats) -> tuple[float, float, float]:
    """χ² for wrong answers that favour some classes, its freedom, and the wrong answers used."""
    classes = stats.answers.classes
    mistakes = stats.crowd_confusions()[~np.eye(classes, dtype=bool)].reshape(classes, -1)
    even = mistakes.mean(axis=1, keepdims=True)
    chi_square = ((mistakes - even) ** 2 / even.clip(1e-9)).sum()
    return float(chi_square), classes * (classes - 2), float(mistakes.sum())
