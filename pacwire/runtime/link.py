"""How the calls and answers between the center and one host are written for Ray.

A small call is mostly the names of classes and functions, and they are the same each time. So all
small values on a link go through one compressed stream, in which a repeat costs a few bytes.
"""

import zlib
from pickle import PickleBuffer
from typing import Any

from pacwire.runtime.shipping import cloudpickle

LARGEST_TO_COMPRESS = 2**13
RAW_DEFLATE = -15

Encoded = bytes | tuple[bytes, list[PickleBuffer]]


class Link:
    """One end of a link. Both ends must see the same values, in the same order."""

    def __init__(self) -> None:
        self._deflate = zlib.compressobj(wbits=RAW_DEFLATE)
        self._inflate = zlib.decompressobj(RAW_DEFLATE)

    def encode(self, value: Any) -> Encoded:
        """Large buffers are left for Ray, which copies them straight into shared memory."""
        buffers: list[PickleBuffer] = []

        def is_kept_inside(buffer: PickleBuffer) -> bool:
            if buffer.raw().nbytes <= LARGEST_TO_COMPRESS:
                return True
            buffers.append(buffer)
            return False

        pickled = cloudpickle.dumps(value, protocol=5, buffer_callback=is_kept_inside)
        if buffers or len(pickled) > LARGEST_TO_COMPRESS:
            return pickled, buffers
        return self._deflate.compress(pickled) + self._deflate.flush(zlib.Z_SYNC_FLUSH)

    def decode(self, encoded: Encoded) -> Any:
        if isinstance(encoded, bytes):
            return cloudpickle.loads(self._inflate.decompress(encoded))
        pickled, buffers = encoded
        return cloudpickle.loads(pickled, buffers=buffers)
