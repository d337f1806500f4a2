"""Symbols to bytes and back, with constriction's range coder.

The encoder and the decoder must give exactly the same probabilities for each symbol.
"""

from collections.abc import Sequence
from contextlib import suppress

import constriction
import numpy as np

from pacwire.learning.sample import Indices, Weights

WORD = np.dtype(">u4")
MOST_TRIMMED_BYTES = 4
LONGEST_TRIMMED_CODE = 2000  # bytes; trimming decodes everything, which a long code is not worth
_CATEGORICAL = constriction.stream.model.Categorical(perfect=False)

# Some symbols, and a row of probabilities for each. The rows need not sum to 1.
Run = tuple[Indices, Weights]


def encode(runs: Sequence[Run]) -> bytes:
    """The bytes for some runs of symbols, which a `Decoder` reads back in the same order."""
    encoder = constriction.stream.queue.RangeEncoder()
    for symbols, probabilities in runs:
        encoder.encode(symbols.astype(np.int32), _CATEGORICAL, np.ascontiguousarray(probabilities))
    code = bytes(encoder.get_compressed().astype(WORD).tobytes())
    return _trim(code, runs) if len(code) <= LONGEST_TRIMMED_CODE else code


def _trim(code: bytes, runs: Sequence[Run]) -> bytes:
    """The coder fills whole words. A slightly higher number decodes alike, and may be shorter."""
    for trimmed in range(min(MOST_TRIMMED_BYTES, len(code)), 0, -1):
        rounded_up = -(-int.from_bytes(code) // 256**trimmed)
        with suppress(OverflowError, AssertionError):  # it is too large, or is no code at all
            shorter: bytes = rounded_up.to_bytes(len(code) - trimmed)
            decoder = Decoder(shorter)
            if all(np.array_equal(decoder.decode(given), symbols) for symbols, given in runs):
                return shorter
    return code


class Decoder:
    def __init__(self, code: bytes) -> None:
        words = np.frombuffer(code + bytes(-len(code) % WORD.itemsize), WORD).astype(np.uint32)
        self._decoder = constriction.stream.queue.RangeDecoder(words)

    def decode(self, probabilities: Weights) -> Indices:
        """The next run of symbols."""
        symbols: Indices = self._decoder.decode(_CATEGORICAL, np.ascontiguousarray(probabilities))
        return symbols
