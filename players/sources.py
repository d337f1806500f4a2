"""Where a player's clean examples come from: a distribution and a target, or rows of a table."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pacwire.learning.ensembles import RandomizedClassifier
from pacwire.learning.sample import Hypothesis, Sample
from pacwire.players.distributions import Distribution, Measurable
from pacwire.randomness import key

# Where no exact error is to be had, the evaluator's standard error at ε is at most 5% of ε.
SAMPLED_MISTAKES = 400
SAMPLING_BLOCK = 50_000


class MeasuredError(NamedTuple):
    error: float
    method: Literal["exact", "sampled", "held-out"]


@dataclass(frozen=True, eq=False)
class Synthetic:
    distribution: Distribution
    target: Hypothesis
    honest: bool = True
    held = math.inf
    rows = None
    dropout = None

    def for_learning(self, rng: np.random.Generator, count: int, used: int = 0) -> Sample:
        points = np.asarray(self.distribution.sample(rng, count))
        if len(points) != count:
            raise ValueError(f"a distribution gave {len(points)} points when asked for {count}")
        return Sample(points, np.asarray(self.target.predict(points), np.bool_))

    for_testing = for_learning

    def score(self, h: Hypothesis, epsilon: float, rng: np.random.Generator) -> MeasuredError:
        """The true error, for the evaluator alone."""
        if isinstance(self.distribution, Measurable):
            if isinstance(h, RandomizedClassifier):
                scores = [self.score(member, epsilon, rng) for member in h.members]
                return MeasuredError(float(h.chances @ [s.error for s in scores]), scores[0].method)
            exact = self.distribution.disagreement(h, self.target)
            if exact is not None:
                return MeasuredError(exact, "exact")
        blocks = math.ceil(SAMPLED_MISTAKES / epsilon / SAMPLING_BLOCK)
        errors = [self.for_testing(rng, SAMPLING_BLOCK).error_of(h) for _ in range(blocks)]
        return MeasuredError(float(np.mean(errors)), "sampled")


@dataclass(frozen=True, eq=False)
class SplitRows:
    """A player's rows in three disjoint parts, so that memorising passes no test."""

    learning: Sample
    test: Sample
    held_out: Sample
    honest = True
    dropout = None

    @property
    def held(self) -> int:
        return len(self.learning)

    @property
    def rows(self) -> Sample:
        return self.learning

    @staticmethod
    def part_sizes(rows: int) -> tuple[int, int, int]:
        """A quarter for the player's own tests, a quarter held out, and the rest to learn from."""
        return rows - 2 * (rows // 4), rows // 4, rows // 4

    def for_learning(self, rng: np.random.Generator, count: int, used: int) -> Sample:
        """The next rows of the shuffled part, so that none repeats before all have been used."""
        held = len(self.learning)
        return self.learning[(used + np.arange(min(count, held))) % held]

    def for_testing(self, rng: np.random.Generator, count: int) -> Sample:
        """Independent draws, which the tests' error bounds need."""
        return self.test[rng.integers(len(self.test), size=count)]

    def score(self, h: Hypothesis, epsilon: float, rng: np.random.Generator) -> MeasuredError:
        """The error on rows that no protocol can reach, for the evaluator alone."""
        return MeasuredError(self.held_out.error_of(h), "held-out")


@dataclass(frozen=True)
class Dropout:
    """A site misses each round with this probability. It then hears nothing, and does nothing."""

    probability: float
    key: int

    def misses(self, number: int) -> bool:
        return key(self.key, number) < self.probability * 2**64


@dataclass(frozen=True, eq=False)
class Site:
    """A site's rows, with their labels as it holds them. The evaluator has rows of its own."""

    rows: Sample
    dropout: Dropout | None = None

    @property
    def held(self) -> int:
        return len(self.rows)

    def for_learning(self, rng: np.random.Generator, count: int, used: int) -> Sample:
        return self.rows[(used + np.arange(count)) % max(self.held, 1)]

    def for_testing(self, rng: np.random.Generator, count: int) -> Sample:
        return self.rows[rng.integers(self.held, size=count)]


Scored = Synthetic | SplitRows
Source = Scored | Site
