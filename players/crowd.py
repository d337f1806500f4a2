"""A crowd, as arrays. A worker's answer is a hash of (seed, worker, point), so it never changes."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning import Classes, Hypothesis
from pacwire.learning.answers import Answers
from pacwire.learning.hashing import chance
from pacwire.learning.labels import BINARY
from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.players.sources import Synthetic

ROWS_AT_ONCE = 2**16  # small enough to stay in the processor's cache
# Each is mixed into the crowd's key, to give random numbers that are independent of the others.
WAIT_STREAM, SHARED_MISTAKE_STREAM, WRONG_CLASS_STREAM = 1, 2, 3


@dataclass(frozen=True, eq=False)
class Gang:
    """Workers who give the wrong label wherever `lies` predicts 1, and the right one elsewhere."""

    members: Labels
    lies: Hypothesis


@dataclass(frozen=True, eq=False)
class Crowd:
    """Worker i flips a true 0 with probability `rates[i]`, and a 1 with `rates_on_positives[i]`.

    `difficulty` is the correlation between two workers' errors on a point, in a Gaussian copula,
    which leaves each worker's own rate as it was. Worker i turns up in a round with probability
    `availability[i]`.
    """

    task: Synthetic
    rates: Weights
    key: int
    rates_on_positives: Weights | None = None
    gang: Gang | None = None
    difficulty: float = 0.0
    availability: Weights | None = None
    labels: Classes = BINARY

    def answer(self, workers: Indices, points: Points) -> Labels:
        answers = self.labels.cast(np.empty(len(workers), np.uint8))
        for start in range(0, len(workers), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            answers[rows] = self._answer(workers[rows], points[rows])
        return answers

    def truth(self, points: Points) -> Labels:
        return self.task.target.predict(points)

    def waits(self, workers: Indices, turns: Indices) -> Indices:
        """Return the rounds until each worker next appears. Each turn has its own wait."""
        assert self.availability is not None
        with np.errstate(divide="ignore"):
            absence = np.log1p(-self.availability[workers])
        return 1 + (np.log1p(-chance(self.key ^ WAIT_STREAM, workers, ~turns)) / absence).astype(
            np.int64
        )

    def true_errors(self) -> Weights:
        """Each worker's chance of a wrong answer, which only the evaluator may see."""
        errors = self.rates
        if self.rates_on_positives is not None:
            errors = errors + self._positive_rate(self.task.target) * (
                self.rates_on_positives - errors
            )
        if self.gang is not None:
            errors = np.where(self.gang.members, self._positive_rate(self.gang.lies), errors)
        return errors

    def _positive_rate(self, h: Hypothesis) -> float:
        """Return the probability that h predicts 1, which is its error if every label is 0."""
        all_negative = Synthetic(self.task.distribution, StepFunction(np.zeros(0, np.int64)))
        return all_negative.score(h, 0.01, np.random.default_rng(0)).error

    def _answer(self, workers: Indices, points: Points) -> Labels:
        truth = self.task.target.predict(points)
        rates = self.rates[workers]
        if self.rates_on_positives is not None:
            rates = np.where(truth, self.rates_on_positives[workers], rates)
        flipped = self._uniforms(workers, points) < rates
        if self.gang is not None:
            flipped = np.where(self.gang.members[workers], self.gang.lies.predict(points), flipped)
        return truth ^ flipped

    def _uniforms(self, workers: Indices, points: Points) -> Weights:
        """Return a fixed uniform number for each pair. The worker errs if it is below its rate."""
        own = chance(self.key, workers, points)
        if not self.difficulty:
            return own
        from scipy.special import ndtr, ndtri

        shared = ndtri(chance(self.key, np.full(1, len(self.rates)), points))
        mixed: Weights = ndtr(
            self.difficulty**0.5 * shared + (1 - self.difficulty) ** 0.5 * ndtri(own)
        )
        return mixed


@dataclass(frozen=True, eq=False)
class ConfusionModel:
    """How a crowd errs among several classes.

    `confusions[c]` has the chances of each wrong answer to class c, and `shifts[c]` how much harder
    than the others that class is, in probits. Each row has one wrong answer that is the same for
    all workers. A worker who errs gives it with probability `error_correlation`.
    """

    confusions: Weights
    shifts: Weights
    error_correlation: float = 0.0

    @staticmethod
    def even(classes: int, error_correlation: float = 0.0) -> "ConfusionModel":
        """Return the model in which classes are equally hard, and mistakes equally likely."""
        return ConfusionModel(
            (1 - np.eye(classes)) / (classes - 1), np.zeros(classes), error_correlation
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class PoolCrowd(Crowd):
    """A crowd whose target is a table's labels. Where a gang lies, it gives the next class."""

    confusion_model: ConfusionModel

    def _answer(self, workers: Indices, points: Points) -> Labels:
        from scipy.special import ndtr, ndtri

        truth = self.truth(points).astype(np.int64)
        rates = self.rates[workers]
        if self.rates_on_positives is not None:
            rates = np.where(truth, self.rates_on_positives[workers], rates)
        if self.confusion_model.shifts.any():
            rates = ndtr(ndtri(rates) + self.confusion_model.shifts[truth])
        answers = truth.copy()
        errs = self._uniforms(workers, points) < rates
        answers[errs] = self._choose_wrong_class(workers[errs], points[errs], truth[errs])
        if self.gang is not None:
            agreed = (truth + self.gang.lies.predict(points)) % self.labels.count
            answers = np.where(self.gang.members[workers], agreed, answers)
        return answers

    def _choose_wrong_class(self, workers: Indices, points: Points, truth: Indices) -> Indices:
        is_shared = (
            chance(self.key ^ SHARED_MISTAKE_STREAM, workers, points)
            < self.confusion_model.error_correlation
        )
        drawn = chance(
            self.key ^ WRONG_CLASS_STREAM, np.where(is_shared, len(self.rates), workers), points
        )
        cumulative = self.confusion_model.confusions.cumsum(axis=1)
        wrong: Indices = (drawn[:, None] * cumulative[truth, -1:] >= cumulative[truth]).sum(axis=1)
        return wrong


@dataclass(frozen=True, eq=False)
class RecordedCrowd:
    """Real workers, who give the answers on record. Those are sorted by task, then worker."""

    answers: Answers
    true_labels: Indices | None = None

    def truth(self, tasks: Indices) -> Indices:
        assert self.true_labels is not None
        return self.true_labels[tasks]

    def answer(self, workers: Indices, tasks: Indices) -> Indices:
        return self.answers.label[self.answers.rows_of(tasks, workers)]
