"""Finite classes: every labelling of a finite domain, or a short list."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pacwire.learning.labels import BINARY
from pacwire.learning.packing import require_member
from pacwire.learning.sample import Hypothesis, Labels, Points, Sample, Weights, gains
from pacwire.learning.spaces import Grid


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
        """ln|H|, for proved sample sizes."""
        return self.dimension * math.log(2)

    def fit(self, sample: Sample, weights: Weights | None = None) -> Lookup:
        """Each point's weighted majority, with 0 for ties and unseen points."""
        votes = np.bincount(sample.points, gains(sample, weights), self.dimension)
        return Lookup(np.append(votes[: self.dimension] > 0, False))

    def pack(self, h: Hypothesis) -> bytes:
        """A member's labels."""
        require_member(h, Lookup, self)
        return BINARY.pack(h.predict(np.arange(self.dimension)))

    def unpack(self, packed: bytes) -> Lookup:
        """The member that `pack` was given."""
        return Lookup(np.append(BINARY.unpack(packed, self.dimension), False))

    def bits(self, packed: bytes) -> int:
        """The price of a packed member: a bit for each point."""
        return self.dimension


@dataclass(frozen=True, eq=False)
class Listed:
    """A class that is small enough to list. ERM tries every one of the `members`."""

    members: Sequence[Hypothesis]
    exact = True

    @property
    def dimension(self) -> int:
        """An upper bound: shattering d points takes 2^d members."""
        return max(1, len(self.members).bit_length() - 1)

    @property
    def log_size(self) -> float:
        """ln|H|, for proved sample sizes."""
        return math.log(len(self.members))

    def losses(self, sample: Sample) -> Labels:
        """A row for each example, saying which members label it wrongly."""
        return np.array([h.predict(sample.points) != sample.labels for h in self.members]).T

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """The first member with the least weighted error."""
        gain = gains(sample, weights)
        return max(self.members, key=lambda h: float(gain[h.predict(sample.points)].sum()))

    def pack(self, h: Hypothesis) -> bytes:
        """A member's place in the list."""
        places = [i for i, member in enumerate(self.members) if member is h]
        if not places:
            raise TypeError(f"this {type(h).__name__} is not one of the listed members")
        return Grid(len(self.members)).pack(np.array(places[:1]))

    def unpack(self, packed: bytes) -> Hypothesis:
        """The member that `pack` was given."""
        return self.members[int(Grid(len(self.members)).unpack(packed)[0])]

    def bits(self, packed: bytes) -> int:
        """The price of a packed member."""
        return Grid(len(self.members)).bits
