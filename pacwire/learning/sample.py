"""Labelled examples, and the classifiers that they judge."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Points = NDArray[Any]
Labels = NDArray[Any]  # Booleans for two classes, and class numbers for more
Mask = NDArray[np.bool_]
Weights = NDArray[np.float64]
Indices = NDArray[np.integer[Any]]


class Hypothesis(Protocol):
    """A classifier."""

    def predict(self, points: Points) -> Labels:
        """One label for each point."""


@dataclass(frozen=True, eq=False)
class Sample:
    """An array of points, and a label for each: a Boolean or, with more classes, a whole number."""

    points: Points
    labels: Labels

    def __post_init__(self) -> None:
        if self.labels.dtype.kind not in "biu" or self.labels.shape != self.points.shape[:1]:
            raise ValueError("a sample needs one Boolean label, or class number, for each point")

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Sample":
        return Sample(self.points[rows], self.labels[rows])

    def mistakes_of(self, h: Hypothesis) -> Labels:
        """Which examples `h` labels wrongly."""
        if not len(self):
            return np.zeros(0, np.bool_)
        predicted = np.asarray(h.predict(self.points))
        as_labels = predicted.astype(self.labels.dtype)
        if predicted.shape != self.labels.shape or not np.array_equal(predicted, as_labels):
            kind = "Boolean" if self.labels.dtype == np.bool_ else "class number"
            raise ValueError(f"{type(h).__name__}.predict must give one {kind} for each point")
        wrong: Labels = predicted != self.labels
        return wrong

    def error_of(self, h: Hypothesis) -> float:
        """The share of examples that `h` labels wrongly."""
        return float(self.mistakes_of(h).mean())

    @staticmethod
    def join(samples: Iterable["Sample"]) -> "Sample":
        """One or more samples, end to end."""
        parts = list(samples)
        return Sample(
            np.concatenate([part.points for part in parts]),
            np.concatenate([part.labels for part in parts]),
        )


def gains(sample: Sample, weights: Weights | None) -> Weights:
    """For each example, the loss saved by labelling its point 1 and not 0."""
    signs = np.where(sample.labels, 1.0, -1.0)
    return signs if weights is None else signs * weights


def gains_by_value(values: Points, example_gains: Weights) -> tuple[Points, Weights]:
    """The distinct values in order, with their summed gains. Values with no gain are left out."""
    distinct, which = np.unique(values, return_inverse=True)
    summed = np.bincount(which, example_gains, len(distinct)).astype(np.float64, copy=False)
    return distinct[summed != 0], summed[summed != 0]
