"""The choices that a user has on a table, and whether one is clearly better than another."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Literal, NamedTuple

import numpy as np

# With 20 jackknife blocks, chance passes this about once in a hundred comparisons.
STANDARD_ERRORS = 2.5


Kind = Literal["sends_rows", "no_rows", "private"]


class SeedLoss(NamedTuple):
    """A model's loss on one seed's test rows, and again with each block of those rows left out."""

    loss: float
    jackknife: Sequence[float]


@dataclass(frozen=True)
class Candidate:
    """A protocol, judged where it stopped by itself. Lower `losses` are better.

    Its `kind` says whether it sent rows, sent none, or was differentially private.
    """

    name: str
    cost: float
    losses: Mapping[int, SeedLoss]
    met_target: bool
    kind: Kind = "no_rows"

    @property
    def loss(self) -> float:
        return fmean(each.loss for each in self.losses.values())


class Advantage(NamedTuple):
    """How much lower one candidate's loss is than another's, give or take `margin`."""

    gain: float
    margin: float

    @property
    def is_clear(self) -> bool:
        return self.gain > self.margin


def advantage(one: Candidate, other: Candidate, test_share: float) -> Advantage:
    """The mean gain of `one` over `other`, compared in pairs on the same seeds and rows.

    Two seeds have a share `test_share` of their test rows in common. More seeds cannot average
    away that part of the rows' noise (Nadeau and Bengio 2003).
    """
    pairs = [(one.losses[seed], other.losses[seed]) for seed in one.losses if seed in other.losses]
    if not pairs:
        return Advantage(0.0, math.inf)
    gains = [theirs.loss - own.loss for own, theirs in pairs]
    row_noise = fmean(_jackknife_variance(*pair) for pair in pairs)
    if math.isinf(row_noise):
        return Advantage(fmean(gains), math.inf)
    shared_noise = test_share * row_noise
    seed_noise = max(row_noise - shared_noise, variance(gains) if len(gains) > 1 else 0)
    standard_error = math.sqrt(shared_noise + seed_noise / len(gains))
    return Advantage(fmean(gains), STANDARD_ERRORS * standard_error)


def _jackknife_variance(one: SeedLoss, other: SeedLoss) -> float:
    """The variance of the difference between two losses, or infinity if it cannot be estimated."""
    blocks = len(one.jackknife)
    if blocks < 2 or blocks != len(other.jackknife):
        return math.inf
    differences = np.subtract(one.jackknife, other.jackknife)
    return math.inf if np.isnan(differences).any() else (blocks - 1) * float(differences.var())
