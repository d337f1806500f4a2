"""Finite hypothesis classes: every labelling of a finite set, or a short list of classifiers."""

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
    """Labels point x with `table[x]`. Points beyond the table get its last entry."""

    table: Labels

    def predict(self, points: Points) -> Labels:
        return self.table.take(points, mode="clip")


@dataclass(frozen=True)
class Labelings:
    """The class of all binary labellings of the first `dimension` points of a grid.

    Later points are labelled 0.

    Attributes:
        dimension: The number of points that can be labelled freely, which is the VC dimension.
    """

    dimension: int
    exact = True

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of members, which proved sample sizes use."""
        return self.dimension * math.log(2)

    def fit(self, sample: Sample, weights: Weights | None = None) -> Lookup:
        """Give each point its weighted majority label. Ties and unseen points get 0."""
        votes = np.bincount(sample.points, gains(sample, weights), self.dimension)
        return Lookup(np.append(votes[: self.dimension] > 0, False))

    def pack(self, h: Hypothesis) -> bytes:
        """Encode a member as its label for each point."""
        require_member(h, Lookup, self)
        return BINARY.pack(h.predict(np.arange(self.dimension)))

    def unpack(self, packed: bytes) -> Lookup:
        """Decode a member from the bytes that `pack` returned."""
        return Lookup(np.append(BINARY.unpack(packed, self.dimension), False))

    def bits(self, packed: bytes) -> int:
        """The bits charged for sending a member: one for each point."""
        return self.dimension


@dataclass(frozen=True, eq=False)
class Listed:
    """A hypothesis class that is small enough to list. `fit` tries every member.

    Attributes:
        members: The classifiers.
    """

    members: Sequence[Hypothesis]
    exact = True

    @property
    def dimension(self) -> int:
        """An upper bound on the VC dimension, since shattering d points takes 2^d members."""
        return max(1, len(self.members).bit_length() - 1)

    @property
    def log_size(self) -> float:
        """The natural logarithm of the number of members, which proved sample sizes use."""
        return math.log(len(self.members))

    def losses(self, sample: Sample) -> Labels:
        """A Boolean matrix of mistakes: a row for each example and a column for each member."""
        return np.array([h.predict(sample.points) != sample.labels for h in self.members]).T

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """Return the first member that has the least weighted error on the sample."""
        gain = gains(sample, weights)
        return max(self.members, key=lambda h: float(gain[h.predict(sample.points)].sum()))

    def pack(self, h: Hypothesis) -> bytes:
        """Encode a member as its index in the list."""
        places = [i for i, member in enumerate(self.members) if member is h]
        if not places:
            raise TypeError(f"this {type(h).__name__} is not one of the listed members")
        return Grid(len(self.members)).pack(np.array(places[:1]))

    def unpack(self, packed: bytes) -> Hypothesis:
        """Decode a member from the bytes that `pack` returned."""
        return self.members[int(Grid(len(self.members)).unpack(packed)[0])]

    def bits(self, packed: bytes) -> int:
        """The bits charged for sending a member: those of an index into the list."""
        return Grid(len(self.members)).bits
