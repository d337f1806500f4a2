"""What a classifier and a class of classifiers must offer."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pacwire.learning.sample import Hypothesis, Labels, Points, Sample, Weights


class HypothesisClass(Protocol):
    """A set of classifiers, with a deterministic way to pick one for a sample.

    For its members to travel in a `Hypothesis` field it also needs `pack(h)`, which gives bytes,
    `unpack(packed)`, and `bits(packed)`, the price.
    """

    @property
    def dimension(self) -> int:
        """The VC dimension, or a stand-in. Practical sample sizes use it."""

    @property
    def log_size(self) -> float | None:
        """ln|H|, or None if unknown. Proved sample sizes use it."""

    @property
    def exact(self) -> bool:
        """Whether `fit` always finds the least weighted error. Otherwise it is a heuristic."""

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """A classifier with few weighted mistakes. Protocols pass weights only if `exact`."""


@dataclass(frozen=True)
class Constant:
    label: bool | int

    def predict(self, points: Points) -> Labels:
        return np.full(len(points), self.label)
