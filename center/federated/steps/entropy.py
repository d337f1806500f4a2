"""A range coder's bytes. Both ends must work out exactly the same chances for each symbol."""

from collections.abc import Callable, Sequence
from contextlib import suppress

import constriction
import numpy as np

from pacwire.learning.sample import Indices, Weights

WORD = np.dtype(">u4")
MOST_TRIMMED = 4  # bytes
Reader = Callable[[Weights], Indices]
_SYMBOLS = constriction.stream.model.Categorical(perfect=False)


def to_bytes(runs: Sequence[tuple[Indices, Weights]]) -> bytes:
    """Each run is some symbols, and a row of chances for each."""
    encoder = constriction.stream.queue.RangeEncoder()
    for symbols, chances in runs:
        encoder.encode(symbols.astype(np.int32), _SYMBOLS, np.ascontiguousarray(chances))
    whole = bytes(encoder.get_compressed().astype(WORD).tobytes())
    # The coder fills whole words. Any number a little higher decodes alike, so find a shorter one.
    for trimmed in range(min(MOST_TRIMMED, len(whole)), 0, -1):
        rounded_up = -(-int.from_bytes(whole) // 256**trimmed)
        with suppress(OverflowError, AssertionError):  # it is too large, or is no code at all
            code: bytes = rounded_up.to_bytes(len(whole) - trimmed)
            read = reader_of(code)
            if all(np.array_equal(read(chances), symbols) for symbols, chances in runs):
                return code
    return whole


def reader_of(code: bytes) -> Reader:
    """A function that takes the next run's chances, and gives its symbols."""
    words = np.frombuffer(code + bytes(-len(code) % WORD.itemsize), WORD).astype(np.uint32)
    decoder = constriction.stream.queue.RangeDecoder(words)
    return lambda chances: decoder.decode(_SYMBOLS, np.ascontiguousarray(chances))
