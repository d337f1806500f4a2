"""A crowd, as arrays. A worker's answer is a hash of (seed, worker, point), so it never changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.answers import Answers
from pacwire.learning.line import Steps
from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.players.distributions import Measurable
from pacwire.players.sources import Synthetic

ROWS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Gang:
    """Workers who give the wrong label wherever `lies` predicts 1, and the right one elsewhere."""

    members: Labels
    lies: Steps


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

    def answer(self, workers: Indices, points: Points) -> Labels:
        answers = np.empty(len(workers), np.bool_)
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
        distribution = self.task.distribution
        never = Steps(np.zeros(0, np.int64))
        assert isinstance(distribution, Measurable)
        errors = self.rates
        if self.rates_on_positives is not None:
            positives = distribution.disagreement(self.task.target, never) or 0
            errors = errors + positives * (self.rates_on_positives - errors)
        if self.gang is not None:
            lying = distribution.disagreement(self.gang.lies, never) or 0
            errors = np.where(self.gang.members, lying, errors)
        return errors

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
class RecordedCrowd:
    """Real workers, who give the answers on record. Those are sorted by task, then worker."""

    answers: Answers

    def answer(self, workers: Indices, tasks: Indices) -> Indices:
        return self.answers.label[self.answers.rows_of(tasks, workers)]


def chance(key: int, workers: Indices, points: Points) -> Weights:
    """A number in [0, 1) for each row, as good as independent between different rows."""
    hashed = _mix(_mix(workers.astype(np.uint64) + np.uint64(key)) + points.astype(np.uint64))
    return (hashed >> np.uint64(11)).astype(np.float64) * 2.0**-53


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output at position x."""
    x = x * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
