"""Three ways to send a change to P weights. `of` rounds one, and `values` is what arrives."""

import math
from typing import Annotated, TypeVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps import entropy
from pacwire.center.federated.steps.neural import Floats
from pacwire.learning.sample import Weights
from pacwire.protocol import Halt, Signed, UpTo, message

TOP_LEVEL = 7
KEPT = 1 / 20
_SIGN_CHANCES = np.array([KEPT / 2, 1 - KEPT, KEPT / 2])


@message
class Exact:
    """32P bits."""

    change: NDArray[np.float32]

    @staticmethod
    def of(change: Floats) -> "Exact":
        return Exact(change)

    def values(self, size: int) -> Floats:
        return self.change


@message
class FourBits:
    """15 levels and a scale: 4P + 32 bits."""

    levels: Annotated[NDArray[np.int64], UpTo(2 * TOP_LEVEL)]
    scale: Annotated[float, Signed(32)]

    @staticmethod
    def of(change: Floats) -> "FourBits":
        scale = np.abs(change).max() / np.float32(TOP_LEVEL)
        levels = np.rint(change / (scale or 1)).clip(-TOP_LEVEL, TOP_LEVEL).astype(np.int64)
        return FourBits(levels + TOP_LEVEL, float(scale))

    def values(self, size: int) -> Floats:
        return ((self.levels - TOP_LEVEL) * self.scale).astype(np.float32)


@message
class Sparse:
    """The signs of the largest twentieth, coded, and their mean size (Sattler et al. 2019)."""

    signs: bytes
    mean: Annotated[float, Signed(32)]

    @staticmethod
    def of(change: Floats) -> "Sparse":
        largest = np.argsort(-np.abs(change), kind="stable")[: math.ceil(KEPT * len(change))]
        signs = np.zeros(len(change), np.int64)
        signs[largest] = np.sign(change[largest])
        code = entropy.to_bytes([(signs + 1, _chances(len(change)))])
        return Sparse(code, float(np.abs(change[largest]).mean()))

    def values(self, size: int) -> Floats:
        signs = entropy.reader_of(self.signs)(_chances(size)) - 1
        return (signs * self.mean).astype(np.float32)


def _chances(size: int) -> Weights:
    return np.broadcast_to(_SIGN_CHANCES, (size, len(_SIGN_CHANCES)))


Update = TypeVar("Update", Exact, FourBits, Sparse)


class Carry:
    """A sender's rounding error, which is added to its next change (Seide et al. 2014)."""

    def __init__(self) -> None:
        self._owed: Floats | None = None

    def rounded(self, kind: type[Update], change: Floats) -> Update:
        if not np.isfinite(change).all():
            raise Halt("infeasible", "The weights grew without bound. Lower options.rate.")
        wanted = change if self._owed is None else change + self._owed
        update = kind.of(wanted)
        if (sent := update.values(len(wanted))) is not wanted:
            self._owed = wanted - sent
        return update
