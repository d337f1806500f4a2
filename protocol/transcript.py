"""The SHA-256 hash of everything that was sent and drawn, as one stream of msgpack arrays."""

import hashlib
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import msgpack

BIN_32, SHORTEST_BIN_32 = b"\xc6", 2**16  # how msgpack marks long bytes


class Transcript:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._background = ThreadPoolExecutor(1)
        self._queued: list[Future[None]] = []

    def add(self, *event: Any, large: bool = False) -> None:
        """A `large` event is hashed on another core, while the center decodes it."""
        if large or (self._queued and self._queued[-1].done()):
            self._catch_up()
        pieces = list(_pieces(event)) if large else [msgpack.packb(event)]
        if large or self._queued:
            self._queued.append(self._background.submit(self._update, pieces))
        else:
            self._update(pieces)

    def hexdigest(self) -> str:
        self._catch_up()
        return self._hash.hexdigest()

    def _catch_up(self) -> None:
        while self._queued:
            self._queued.pop().result()

    def _update(self, pieces: list[bytes]) -> None:
        for piece in pieces:
            self._hash.update(piece)


def _pieces(value: Any) -> Iterator[bytes]:
    """The bytes that msgpack would give, without copying the long ones."""
    if isinstance(value, bytes) and len(value) >= SHORTEST_BIN_32:
        yield from (BIN_32 + len(value).to_bytes(4), value)
    elif isinstance(value, list | tuple) and not all(isinstance(each, int) for each in value):
        yield msgpack.Packer().pack_array_header(len(value))
        for each in value:
            yield from _pieces(each)
    else:
        yield msgpack.packb(value)
