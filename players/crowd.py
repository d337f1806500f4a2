"""A crowd, as arrays. A worker's answer is a hash of (seed, worker, point), so it never changes."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning import Classes, Hypothesis
from pacwire.learning.answers import Answers
from pacwire.learning.hashing import chance
from pacwire.learning.labels import BINARY
from pacwire.learning.line import Steps
from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.players.sources import Synthetic

ROWS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Gang:
    """Workers who give the wrong label wherever `lies` predicts 1, and the right one elsewhere."""

    members: Labels
    lies: Hypothesis


@dataclass(frozen=True, eq=False)
class Crowd:
    """Worker i flips a true 0 with probability `rates[i]`, and a 1 with `rates_on_positives[i]`.

    `difficulty` is the correlation between two workers' luck on one point, in a Gaussian copula,
    which leaves each one's own rate as it was. Worker i turns up in a round with probability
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
        """The rounds until a worker next turns up. Each of its `turns` is an independent wait."""
        assert self.availability is not None
        with np.errstate(divide="ignore"):
            absence = np.log1p(-self.availability[workers])
        return 1 + (np.log1p(-chance(self.key ^ 1, workers, ~turns)) / absence).astype(np.int64)

    def true_errors(self) -> Weights:
        """Each worker's chance of a wrong answer, for the referee alone."""
        errors = self.rates
        if self.rates_on_positives is not None:
            errors = errors + self._mass_of(self.task.target) * (self.rates_on_positives - errors)
        if self.gang is not None:
            errors = np.where(self.gang.members, self._mass_of(self.gang.lies), errors)
        return errors

    def _mass_of(self, h: Hypothesis) -> float:
        never = Synthetic(self.task.distribution, Steps(np.zeros(0, np.int64)))
        return never.score(h, 0.01, np.random.default_rng(0)).error

    def _answer(self, workers: Indices, points: Points) -> Labels:
        truth = self.task.target.predict(points)
        rates = self.rates[workers]
        if self.rates_on_positives is not None:
            rates = np.where(truth, self.rates_on_positives[workers], rates)
        flipped = self._luck(workers, points) < rates
        if self.gang is not None:
            flipped = np.where(self.gang.members[workers], self.gang.lies.predict(points), flipped)
        return truth ^ flipped

    def _luck(self, workers: Indices, points: Points) -> Weights:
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
    than the others that class is, in probits. A wrong answer is the row's own tempting one, which
    every worker shares, with probability `error_correlation`.
    """

    confusions: Weights
    shifts: Weights
    error_correlation: float = 0.0

    @staticmethod
    def even(classes: int, error_correlation: float = 0.0) -> "ConfusionModel":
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
        errs = self._luck(workers, points) < rates
        answers[errs] = self._wrong(workers[errs], points[errs], truth[errs])
        if self.gang is not None:
            agreed = (truth + self.gang.lies.predict(points)) % self.labels.count
            answers = np.where(self.gang.members[workers], agreed, answers)
        return answers

    def _wrong(self, workers: Indices, points: Points, truth: Indices) -> Indices:
        follows = chance(self.key ^ 2, workers, points) < self.confusion_model.error_correlation
        drawn = chance(self.key ^ 3, np.where(follows, len(self.rates), workers), points)
        ends = self.confusion_model.confusions.cumsum(axis=1)
        wrong: Indices = (drawn[:, None] * ends[truth, -1:] >= ends[truth]).sum(axis=1)
        return wrong


@dataclass(frozen=True, eq=False)
class RecordedCrowd:
    """Real workers, who give the answers on record. Those are sorted by task, then worker."""

    answers: Answers

    def answer(self, workers: Indices, tasks: Indices) -> Indices:
        return self.answers.label[self.answers.rows_of(tasks, workers)]
