"""Ways to send P numbers in fewer bits. Each is an `encode` and a `decode`, as a user's own is."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.learning.exp_golomb import decode_integers, encode_integers
from pacwire.learning.models.preprocessing import Floats
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol.compression import range_coder

TOP_LEVEL = 7  # four bits hold the levels from −7 to 7
USUAL_KEPT = 0.05
USUAL_QSGD_LEVELS = 16


@runtime_checkable
class Compressor(Protocol):
    """Any object with these two methods. It is charged the size of what `encode` returns.

    Error feedback is used with it by default, unless it has the attribute `is_unbiased = True`.

    Example:
        >>> class Halves:
        ...     def encode(self, values, rng):
        ...         return values.astype("float16")
        ...     def decode(self, code, size):
        ...         return code
        >>> isinstance(Halves(), pacwire.compressors.Compressor)
        True
    """

    def encode(self, values: Floats, rng: np.random.Generator) -> Any:
        """Turn a flat float32 array into bytes, an array or a number, or a tuple of up to eight.

        A byte costs 8 bits, a Boolean 1, and any other number the width of its type.
        """

    def decode(self, code: Any, size: int) -> NDArray[Any]:
        """Turn what `encode` returned back into `size` numbers. It must not be random."""


@dataclass(frozen=True)
class Float32:
    """The numbers as they are: 32P bits.

    Example:
        >>> pacwire.compressors.Float32()
        Float32()
    """

    is_unbiased: ClassVar[bool] = True

    def encode(self, values: Floats, rng: np.random.Generator) -> Floats:
        """The values themselves."""
        return values

    def decode(self, code: Floats, size: int) -> Floats:
        """The values themselves."""
        return code


@dataclass(frozen=True)
class FourBit:
    """The nearest of 15 evenly spaced levels for each number, and a scale: 4P + 32 bits.

    Example:
        >>> pacwire.compressors.FourBit()
        FourBit()
    """

    def encode(self, values: Floats, rng: np.random.Generator) -> tuple[Mask, np.float32]:
        """The binary digits of each level, and the step between levels."""
        scale = np.abs(values).max() / np.float32(TOP_LEVEL)
        levels = np.rint(values / (scale or 1)).clip(-TOP_LEVEL, TOP_LEVEL).astype(np.int8)
        return _to_digits(levels + TOP_LEVEL, 4), scale

    def decode(self, code: tuple[Mask, np.float32], size: int) -> Floats:
        """Each level times the step."""
        digits, scale = code
        return (_from_digits(digits) - TOP_LEVEL).astype(np.float32) * scale


@dataclass(frozen=True)
class _Sparsifier:
    kept: float = USUAL_KEPT

    def __post_init__(self) -> None:
        if not 0 < self.kept <= 1:
            raise InputError(f"kept is a share, above 0 and at most 1, not {self.kept!r}.")

    def _largest(self, values: Floats) -> Indices:
        """Where the ⌈kept × P⌉ largest are. Ties go to the earliest, on every machine."""
        count = max(math.ceil(round(self.kept * len(values), 6)), 1)
        sizes = np.abs(values)
        least = np.partition(sizes, -count)[-count]
        above, tied = np.flatnonzero(sizes > least), np.flatnonzero(sizes == least)
        return np.concatenate([above, tied[: count - len(above)]])


@dataclass(frozen=True)
class TopK(_Sparsifier):
    """The k largest numbers and their positions (Stich et al. 2018): k(32 + ⌈log₂ P⌉) bits.

    Args:
        kept: The share of the numbers that is sent, so that k = ⌈kept × P⌉.

    Example:
        >>> pacwire.compressors.TopK(0.01)
        TopK(kept=0.01)
    """

    def encode(self, values: Floats, rng: np.random.Generator) -> tuple[Mask, Floats]:
        """The binary digits of each position, and the values there."""
        positions = self._largest(values)
        return _to_digits(positions, max((len(values) - 1).bit_length(), 1)), values[positions]

    def decode(self, code: tuple[Mask, Floats], size: int) -> Floats:
        """Those values, with zeros between them."""
        digits, largest = code
        values = np.zeros(size, np.float32)
        values[_from_digits(digits)] = largest
        return values


@dataclass(frozen=True)
class SparseSigns(_Sparsifier):
    """The signs of the largest numbers, range coded, and their mean size (Sattler et al. 2019).

    Args:
        kept: The share of the numbers whose signs are sent. At 5% it costs about 0.34P bits.

    Example:
        >>> pacwire.compressors.SparseSigns()
        SparseSigns(kept=0.05)
    """

    def encode(self, values: Floats, rng: np.random.Generator) -> tuple[bytes, np.float32]:
        """The coded signs, and the mean size."""
        positions = self._largest(values)
        signs = np.zeros(len(values), np.int64)
        signs[positions] = np.sign(values[positions])
        code = range_coder.encode([(signs + 1, self._probabilities(len(values)))])
        return code, np.float32(np.abs(values[positions]).mean())

    def decode(self, code: tuple[bytes, np.float32], size: int) -> Floats:
        """Each sign times the mean size."""
        coded_signs, mean = code
        signs = range_coder.Decoder(coded_signs).decode(self._probabilities(size)) - 1
        return signs.astype(np.float32) * mean

    def _probabilities(self, size: int) -> Weights:
        return np.broadcast_to([self.kept / 2, 1 - self.kept, self.kept / 2], (size, 3))


@dataclass(frozen=True)
class QSGD:
    """Unbiased random rounding, relative to the norm of a bucket (Alistarh et al. 2017).

    It costs 32 bits for each bucket, and an exponential Golomb code for each number.

    Args:
        levels: The number of steps from zero to the norm.
        bucket: How many consecutive numbers share one norm.

    Example:
        >>> pacwire.compressors.QSGD(levels=4)
        QSGD(levels=4, bucket=512)
    """

    levels: int = USUAL_QSGD_LEVELS
    bucket: int = 512
    is_unbiased: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if not all(number >= 1 and number % 1 == 0 for number in (self.levels, self.bucket)):
            raise InputError("QSGD's levels and bucket must be whole numbers of 1 or more.")

    def encode(self, values: Floats, rng: np.random.Generator) -> tuple[Mask, Floats]:
        """The coded levels, and each bucket's norm."""
        squares = np.add.reduceat(values.astype(np.float64) ** 2, self._starts(len(values)))
        norms = np.sqrt(squares).astype(np.float32)
        steps = self._steps(np.where(norms > 0, norms, 1), len(values))
        levels = np.floor(values / steps + rng.random(len(values))).astype(np.int64)
        return encode_integers(levels), norms

    def decode(self, code: tuple[Mask, Floats], size: int) -> Floats:
        """Each level times its bucket's step."""
        bits, norms = code
        return (decode_integers(bits, size) * self._steps(norms, size)).astype(np.float32)

    def _starts(self, size: int) -> Indices:
        return np.arange(0, size, int(self.bucket))

    def _steps(self, norms: Floats, size: int) -> Weights:
        return norms.astype(np.float64)[np.arange(size) // int(self.bucket)] / self.levels


def _to_digits(numbers: Indices, width: int) -> Mask:
    """A row for each binary place."""
    return np.array([(numbers >> place) & 1 for place in range(width)], np.bool_)


def _from_digits(digits: Mask) -> Indices:
    numbers = np.zeros(digits.shape[1], np.int64)
    for row in digits[::-1]:
        numbers = 2 * numbers + row
    return numbers
