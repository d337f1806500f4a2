"""A compressor at work on a link: the message that it fills, and error feedback.

`decode` is only ever given a code that has been through the message codec, and is called on a copy
of the compressor that has never encoded. So it gets what was charged, and nothing else.
"""

import copy
from typing import ClassVar

import msgpack
import numpy as np
from numpy.typing import NDArray

from pacwire.errors import ProtocolError
from pacwire.learning.models.preprocessing import Floats
from pacwire.protocol.collaborative.bulk import Encoded, encoded
from pacwire.protocol.collaborative.messages import message
from pacwire.protocol.compression import compressors
from pacwire.protocol.compression.compressors import Compressor, Float32

NO_BUFFERS = np.zeros(0, np.float32)
_CODEC = encoded()


@message
class Update:
    """A model's compressed parameters, or the change in them, and its buffers as they are."""

    discloses: ClassVar[str] = "models"
    parameters: Encoded
    buffers: NDArray[np.float32]


class Encoder:
    """One sender's compressor, which may keep state from round to round.

    Error feedback adds what was lost to the next values, so that it is only delayed (Seide et al.
    2014). By default a biased compressor has it, and an unbiased one does not.
    """

    def __init__(
        self, compressor: Compressor, rng: np.random.Generator, error_feedback: bool | None = None
    ) -> None:
        self._unused = compressor
        self._own = _own_copy(compressor)
        self._rng = rng
        self._has_feedback = uses_feedback(compressor, error_feedback)
        self._residual: Floats | None = None

    def encode(self, values: Floats) -> Encoded:
        wanted = values if self._residual is None else values + self._residual
        # A user's encode may work in place.
        given = wanted if is_bundled(self._own) else wanted.copy()
        code = Encoded(self._own.encode(given, self._rng))
        if not is_bundled(self._own):
            code = _as_received(code)  # and may later reuse the arrays that it returned
        if self._has_feedback:
            self._residual = wanted - decode(self._unused, code, len(wanted))
        return code


def uses_feedback(compressor: Compressor, chosen: bool | None) -> bool:
    if isinstance(compressor, Float32):
        return False
    return not getattr(compressor, "is_unbiased", False) if chosen is None else chosen


def decode(compressor: Compressor, code: Encoded, size: int) -> Floats:
    """The `size` numbers that a code stands for. Do not change the array."""
    if is_bundled(compressor):
        return compressor.decode(code.code, size)
    own_code = copy.deepcopy(code.code)
    values = np.array(_own_copy(compressor).decode(own_code, size), np.float32)
    if values.shape != (size,):
        raise ProtocolError(
            f"{type(compressor).__name__}.decode must return {size:,} numbers in a flat array, and "
            f"gave the shape {values.shape}"
        )
    return values


def fault_of(compressor: Compressor, size: int) -> str | None:
    """Try a user's compressor on random numbers, and say what is wrong with it, if anything.

    One code is decoded before and after another is encoded. That shows up a `decode` that is
    random, or that reads what `encode` left in a global variable or in its class.
    """
    if is_bundled(compressor):
        return None
    name, rng = type(compressor).__name__, np.random.default_rng(0)
    one, other = rng.standard_normal((2, size), np.float32)
    try:
        encoder = Encoder(compressor, rng, error_feedback=False)
        code = encoder.encode(one)
        before = decode(compressor, code, size)
        encoder.encode(other)
        after = decode(compressor, code, size)
    except Exception as error:
        return (
            f"The compressor {name} failed on {size:,} numbers, with {type(error).__name__}: "
            f"{error}. It needs encode(values, rng) and decode(code, size), and decode sees "
            "nothing that encode stored."
        )
    if not np.array_equal(before, after, equal_nan=True):
        return (
            f"{name}.decode gave two results for one code. It may use only the code and the size: "
            "return anything else that it needs from encode, such as a seed."
        )
    return None


def _as_received(code: Encoded) -> Encoded:
    try:
        [packed] = _CODEC.pack([code])
    except (TypeError, ValueError) as error:
        raise ProtocolError(str(error)) from None
    assert _CODEC.unpack
    received: Encoded = _CODEC.unpack(msgpack.unpackb(msgpack.packb(packed)))
    return received


def _own_copy(compressor: Compressor) -> Compressor:
    return compressor if is_bundled(compressor) else copy.deepcopy(compressor)


def is_bundled(compressor: Compressor) -> bool:
    return type(compressor).__module__ == compressors.__name__
