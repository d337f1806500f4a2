"""Distributions over points. Those that can also give a classifier's exact error."""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Hypothesis, Points


class Distribution(Protocol):
    """Where one player's points come from."""

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        """`count` independent points, using no randomness but `rng`."""


@runtime_checkable
class Measurable(Protocol):
    def disagreement(self, a: Hypothesis, b: Hypothesis) -> float | None:
        """The exact mass on which two classifiers differ, or None if it cannot be had."""


@dataclass(frozen=True)
class Uniform:
    """Uniform on the grid points from `low` up to, and not including, `high`."""

    low: int
    high: int

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        return rng.integers(self.low, self.high, count)

    def disagreement(self, a: Hypothesis, b: Hypothesis) -> float | None:
        if not (isinstance(a, StepFunction) and isinstance(b, StepFunction)):
            return None
        cuts = np.concatenate([[self.low, self.high], a.cuts, b.cuts])
        edges = np.unique(cuts.clip(self.low, self.high))
        differ = a.predict(edges[:-1]) != b.predict(edges[:-1])
        return int(np.diff(edges)[differ].sum()) / (self.high - self.low)


@dataclass(frozen=True)
class Block:
    """`mass` spread evenly from `low` up to `high`, and the rest on the point `dummy`."""

    low: int
    high: int
    mass: float
    dummy: int

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        inside = rng.random(count) < self.mass
        points = np.full(count, self.dummy)
        points[inside] = rng.integers(self.low, self.high, np.count_nonzero(inside))
        return points

    def disagreement(self, a: Hypothesis, b: Hypothesis) -> float:
        points = np.append(np.arange(self.low, self.high), self.dummy)
        differ = a.predict(points) != b.predict(points)
        return float(self.mass * differ[:-1].mean() + (1 - self.mass) * differ[-1])


class LongServedio:
    """Long and Servedio's (2010) 21 bits, whose majority is the label. Flips defeat AdaBoost."""

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        kind = rng.integers(4, size=(count, 1))
        first = np.arange(21) < 11
        five_of_eleven = rng.permuted(np.tile(np.arange(11) < 5, (count, 1)), axis=1)
        six_of_ten = rng.permuted(np.tile(np.arange(10) < 6, (count, 1)), axis=1)
        agrees = np.where(kind < 2, first | (kind == 0), np.hstack([five_of_eleven, six_of_ten]))
        points: Points = agrees == rng.integers(2, size=(count, 1))
        return points.astype(np.float32)
