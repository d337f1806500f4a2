"""Three ways to send a change to P weights. `encode` rounds one, and `decode` is what arrives."""

import math
from typing import Annotated, ClassVar, TypeVar

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.sample import Weights
from pacwire.protocol.collaborative.fields import Signed, UpTo
from pacwire.protocol.collaborative.messages import message
from pacwire.protocol.compression import range_coder

TOP_LEVEL = 7  # four bits hold the levels from −7 to 7
KEPT_SHARE = 1 / 20  # of the entries, in a sparse update
SIGN_PROBABILITIES = np.array([KEPT_SHARE / 2, 1 - KEPT_SHARE, KEPT_SHARE / 2])


@message
class Float32Update:
    """The change as it is: 32P bits."""

    discloses: ClassVar[str] = "models"
    change: NDArray[np.float32]

    @staticmethod
    def encode(change: Floats) -> "Float32Update":
        return Float32Update(change)

    def decode(self, size: int) -> Floats:
        return self.change


@message
class FourBitUpdate:
    """One of 15 levels for each entry, and a scale: 4P + 32 bits."""

    discloses: ClassVar[str] = "models"
    levels: Annotated[NDArray[np.int64], UpTo(2 * TOP_LEVEL)]
    scale: Annotated[float, Signed(32)]

    @staticmethod
    def encode(change: Floats) -> "FourBitUpdate":
        scale = np.abs(change).max() / np.float32(TOP_LEVEL)
        levels = np.rint(change / (scale or 1)).clip(-TOP_LEVEL, TOP_LEVEL).astype(np.int64)
        return FourBitUpdate(levels + TOP_LEVEL, float(scale))

    def decode(self, size: int) -> Floats:
        return ((self.levels - TOP_LEVEL) * self.scale).astype(np.float32)


@message
class SparseUpdate:
    """The signs of the largest 5% of the entries, and their mean size (Sattler et al. 2019)."""

    discloses: ClassVar[str] = "models"
    signs: bytes
    mean: Annotated[float, Signed(32)]

    @staticmethod
    def encode(change: Floats) -> "SparseUpdate":
        largest = np.argsort(-np.abs(change), kind="stable")[: math.ceil(KEPT_SHARE * len(change))]
        signs = np.zeros(len(change), np.int64)
        signs[largest] = np.sign(change[largest])
        code = range_coder.encode([(signs + 1, _sign_probabilities(len(change)))])
        return SparseUpdate(code, float(np.abs(change[largest]).mean()))

    def decode(self, size: int) -> Floats:
        signs = range_coder.Decoder(self.signs).decode(_sign_probabilities(size)) - 1
        return (signs * self.mean).astype(np.float32)


def _sign_probabilities(size: int) -> Weights:
    return np.broadcast_to(SIGN_PROBABILITIES, (size, len(SIGN_PROBABILITIES)))


Update = TypeVar("Update", Float32Update, FourBitUpdate, SparseUpdate)


class ErrorFeedback:
    """Adds a sender's rounding error to its next change, so none is lost (Seide et al. 2014)."""

    def __init__(self) -> None:
        self._residual: Floats | None = None

    def encode(self, kind: type[Update], change: Floats) -> Update:
        wanted = change if self._residual is None else change + self._residual
        update = kind.encode(wanted)
        if (sent := update.decode(len(wanted))) is not wanted:
            self._residual = wanted - sent
        return update
