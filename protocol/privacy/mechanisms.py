"""The way in which a value that depends on a site's rows may leave it under a privacy budget."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pacwire.errors import ProtocolError
from pacwire.learning.sample import Indices, Weights

# Rows are summed as whole numbers, in this many units to the clipping length. Sums are then
# exact, and floating-point rounding cannot reveal a row (Mironov 2012).
UNITS_PER_CLIP = 2**16
LARGEST_NOISE = 1e9
LARGEST_VALUE = 1e100  # whose square does not overflow


@dataclass(frozen=True, eq=False)
class Released:
    """Noisy sums from `me.release`. A reply may hold them, and `GaussianSum.sums` reads them.

    Attributes:
        steps: Each sum, as a whole number of the mechanism's steps.
    """

    steps: NDArray[np.int64]


@dataclass(frozen=True)
class GaussianSum:
    """Sums a vector for each row, by group, and adds Gaussian noise to every sum.

    The mechanism clips each row's vector itself, so adding or removing a row changes the sums by
    at most `clip`. Each vector, and its group, must depend only on its own row and on what the
    center has sent. The arguments below, and the vectors' length, must not depend on the rows.

    Args:
        clip: The longest that one row's vector may be. Longer ones are scaled down to it.
        noise: The noise's standard deviation, as a multiple of `clip`.
        groups: How many separate sums there are. Each row belongs to one.
        step: Sums are rounded to this many standard deviations, which saves bits.

    Example:
        >>> from pacwire.protocol import GaussianSum
        >>> GaussianSum(clip=0.5, noise=4.0).deviation
        2.0
    """

    clip: float
    noise: float
    groups: int = 1
    step: float = 0.25

    def __post_init__(self) -> None:
        if not (0 < self.clip < math.inf and 0.01 <= self.noise <= LARGEST_NOISE):
            raise ValueError("GaussianSum needs a clip above 0, and noise from 0.01 to 1e9")
        if self.groups < 1 or not 1e-3 <= self.step < math.inf:
            raise ValueError("GaussianSum needs at least one group, and a step of 0.001 or more")

    @property
    def deviation(self) -> float:
        """The standard deviation of the noise in each sum."""
        return self.clip * self.noise

    def sums(self, released: Released) -> Weights:
        """The noisy sums, with a row for each group and a column for each entry of the vectors."""
        return np.asarray(released.steps * (self.step * self.deviation), np.float64)


def exact_sums(mechanism: GaussianSum, vectors: ArrayLike, groups: ArrayLike | None) -> Indices:
    """The sums of the clipped vectors, in whole units. A row outside every group adds nothing."""
    rows = np.asarray(vectors, np.float64)
    rows = rows[:, None] if rows.ndim == 1 else rows
    group_of_row = np.zeros(rows.shape[:1], np.int64) if groups is None else np.asarray(groups)
    if rows.ndim != 2 or group_of_row.shape != rows.shape[:1]:
        raise ProtocolError(
            "me.release takes one number or vector for each row, and one group for each."
        )
    # Measured in clips, a vector whose square underflows is too short to matter.
    with np.errstate(over="ignore"):
        entries = np.divide(rows.T, mechanism.clip, order="C")
    entries[~(np.abs(entries) < LARGEST_VALUE)] = 0  # NaN counts as 0 too
    lengths = np.sqrt(np.square(entries).sum(axis=0))
    # Rounding towards zero can only shorten a vector.
    units = np.trunc(entries * ((UNITS_PER_CLIP - 1e-3) / np.maximum(lengths, 1)))
    inside = (group_of_row >= 0) & (group_of_row < mechanism.groups)
    bins = np.where(inside, group_of_row, mechanism.groups).astype(np.int64)
    sums = np.zeros((mechanism.groups, len(units)), np.int64)
    for entry, values in enumerate(units):  # a float64 adds these exactly, for up to 2³⁷ rows
        sums[:, entry] = np.bincount(bins, values, minlength=mechanism.groups + 1)[:-1]
    return sums


def rounded(mechanism: GaussianSum, noisy_sums: Indices) -> Released:
    """Rounding comes after the noise, so it costs no privacy."""
    steps = np.rint(noisy_sums / (mechanism.step * mechanism.noise * UNITS_PER_CLIP))
    whole = steps.astype(np.int64)
    whole.flags.writeable = False
    return Released(whole)
