"""Helpers for sending classifiers as bytes. Each hypothesis class encodes its own members."""

import io
import pickle
import zlib
from typing import Any

import numpy as np


class WholeBytes:
    """A mixin for a hypothesis class whose members are charged by their length in bytes."""

    def bits(self, packed: bytes) -> int:
        """The bits charged for sending a member: eight for each byte."""
        return 8 * len(packed)


def require_member(h: Any, kind: type, owner: object) -> None:
    if not isinstance(h, kind):
        raise TypeError(f"{type(h).__name__} is not a member of {type(owner).__name__}")


def pack_fitted(model: Any) -> bytes:
    """Encode a fitted scikit-learn model so that equal models give equal bytes.

    This is a pickle, because scikit-learn has no other format. It is never stored, and is read
    only inside the trial that wrote it.
    """
    written = io.BytesIO()
    pickler = _CanonicalPickler(written, protocol=4)
    pickler.fast = True  # or the bytes would depend on which objects happen to be shared
    pickler.dump(model)
    return zlib.compress(written.getvalue(), 9)


def unpack_fitted(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


class _CanonicalPickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not (isinstance(value, np.ndarray) and value.dtype.names):
            return NotImplemented
        # The padding between a tree's fields holds whatever was in memory.
        clean = np.zeros(value.shape, value.dtype)
        for name in value.dtype.names:
            clean[name] = value[name]
        return clean.__reduce__()
