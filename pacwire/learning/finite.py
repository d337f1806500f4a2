"""Every labelling of a finite domain."""

import math
from dataclasses import dataclass

import numpy as np

from pacwire.learning.sample import Labels, Points, Sample, Weights, gains


@dataclass(frozen=True, eq=False)
class Lookup:
    """Labels point x with `table[x]`. The last entry serves every later point too."""

    table: Labels

    def predict(self, points: Points) -> Labels:
        return self.table.take(points, mode="clip")


@dataclass(frozen=True)
class Labelings:
    """All labellings of the first `dimension` grid points. Later points are labelled 0."""

    dimension: int
    exact = True

    @property
    def log_size(self) -> float:
        return self.dimension * math.log(2)

    def fit(self, sample: Sample, weights: Weights | None = None) -> Lookup:
        """Each point's weighted majority, with 0 for ties and unseen points."""
        votes = np.bincount(sample.points, gains(sample, weights), self.dimension)
        return Lookup(np.append(votes[: self.dimension] > 0, False))
